/* Describing files. */
#pragma once

#include "sandbox-order.h"

#define METADATA "user.e2b."

/* Calls @visit with the whole name of each piece of metadata. */
void each_metadata(const char *path, void (*visit)(const char *, const char *, void *), void *data);
/* Leaves the object open. */
void add_identity(CordonBuffer *json, const char *path, const char *type);
/* A link has the type and mode of what it leads to. Adds nothing if there is no such file. */
bool add_entry(CordonBuffer *json, const char *before, const char *path);
void answer_entry(const char *path);
void stat_file(void);
char *join_path(const char *folder, const char *name);
/* In order, and through no link. @visit learns whether it has a folder that is entered next. */
void walk_folder(const char *folder, uint64_t depth, void (*visit)(const char *, bool, void *),
                 void *data);
void need_folder(void);
void list_entries(void);
