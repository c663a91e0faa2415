/* The services that move trees of files. They block, and run in worker threads. */
#pragma once

#include "init.h"

/* Records on their way to the host. After a failure nothing more is sent. */
typedef struct {
    int fd;
    CordonBuffer batch;
    bool failed;
    bool with_attributes;
} Sender;

void send_mark(Sender *sender, CordonWireRecordKind kind, const char *path);
void send_entry(Sender *sender, CordonWireRecordKind kind, const char *path,
                const struct stat *info, const char *target);
void send_link(Sender *sender, int folder, const char *name, const char *path,
               const struct stat *info);
/* Sends the extended attributes of @fd, if the sender is to. */
void send_attributes(Sender *sender, int fd, const char *path);
/* Sends FILE and the bytes. Returns false, having sent nothing, if @name is no longer a file. */
bool send_file(Sender *sender, int folder, const char *name, const char *path);
/* Sends ERROR with errno's text. */
void send_error(Sender *sender, const char *path);
/* Sends END and everything before it. */
void send_end(Sender *sender);

/* "a/b", or "b" when @folder is empty. */
char *join(const char *folder, const char *name);
int open_folder(int parent, const char *name);
/* Lists @fd, which stays the caller's. */
DIR *list_folder(int fd);
bool is_whiteout(const struct stat *info);
bool is_opaque(int fd);
/* Where the folder was before it was renamed, in overlayfs's notation, or NULL. */
char *redirect_of(int fd);
/* The type of @path in the packs, or 0. */
mode_t packed_type(const char *path);
bool is_named_to_skip(const CordonTreeRequest *request, const char *name);
/* Whether some process has the file open for writing. */
bool is_being_written(int folder, const char *name);

int64_t nanoseconds(struct timespec time);
/* Files are stamped by a coarse clock. One that is written from now on gets a later time. */
int64_t a_moment_ago(void);

/* Gives the root's upper folder every name of each file that was written under one of them. */
void links_copy_up(void);

/* Returns when the host closes @stream. */
void watch_project(int stream, const CordonTreeRequest *request);

void serve_collect(Sender *sender, const CordonTreeRequest *request);
void serve_put(Sender *sender, const CordonTreeRequest *request);
void serve_get(Sender *sender, const CordonTreeRequest *request);
void serve_layer(Sender *sender, const CordonTreeRequest *request);
/* The absolute path that the request's base stands for. */
char *base_of(const CordonTreeRequest *request);
