/* A list of writes to a project that can be played in either direction, any number of times. */
#pragma once

#include "changes/changes.h"
#include "changes/worktree.h"

/* In the folder of an undo journal. Its "steps" are such a list. */
#define CORDON_JOURNAL "journal.json"
#define CORDON_JOURNAL_VERSION 2

typedef struct {
    char *path;
    guint32 mode[2];           /* before and after, as in CordonContent */
    guint64 place[2], size[2]; /* as in CordonSpot */
} CordonWrite;

typedef struct {
    char *folder; /* holds the contents of step N, as old/N and new/N or in its bundle */
    CordonBundle *bundle;
    char *temporary;     /* the name under which a file is written before it is renamed */
    GArray *steps;       /* CordonWrite */
    GHashTable *parents; /* the folders above them that existed before -> mode */
} CordonWrites;

CordonWrites *cordon_writes_new(const char *folder);
void cordon_writes_free(CordonWrites *steps);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonWrites, cordon_writes_free)

gboolean cordon_writes_add(CordonWrites *steps, int root, const char *path,
                           const CordonContent *before, const CordonContent *after, GError **error);

/* The same without a look at the project, so the caller sees to the parents. */
gboolean cordon_writes_append(CordonWrites *steps, const char *path, const CordonContent *before,
                              const CordonContent *after, GError **error);
/* Likewise adds step @i of @from, sharing the files of large contents. */
gboolean cordon_writes_share(CordonWrites *steps, const CordonWrites *from, guint i,
                             GError **error);

gboolean cordon_writes_read(const CordonWrites *steps, guint i, CordonSide side,
                            CordonContent *content, GError **error);

json_t *cordon_writes_to_json(const CordonWrites *steps);
CordonWrites *cordon_writes_from_json(const json_t *json, const char *folder, GError **error);
