/* Many files into or out of a running guest. */
#pragma once

#include "changes/worktree.h"
#include "client/session.h"
#include "wire/service.h"

/* In both directions @base is a folder of the guest: absolute, or "" for the project. */

/* Returns: a stream for the calls below, or -1. */
int cordon_put_begin(const CordonSession *session, const char *base, GError **error);
/* Makes @path a file, link or folder as @content says; with a mode of 0, removes it. */
gboolean cordon_put(int stream, const char *path, const CordonContent *content, GError **error);
/* Waits until the guest has written everything. */
gboolean cordon_put_end(int stream, GError **error);

/* @record is a FILE, LINK or FOLDER with a plain path. A FILE's bytes must be read from @stream. */
typedef gboolean (*CordonGetFunc)(const CordonWireRecord *record, int stream, gpointer data,
                                  GError **error);

/* Calls @func for everything at or beneath @paths, and refuses anything else that comes. */
gboolean cordon_get(const CordonSession *session, const char *base, const char *const *paths,
                    CordonGetFunc func, gpointer data, GError **error);
/* Reads the @size bytes of a FILE into @fd, or past them if it is -1. */
gboolean cordon_get_bytes(int stream, guint64 size, int fd, GError **error);

/* Returns: what the guest has written in the project: path -> S_IFREG, or S_IFDIR if unlisted. */
GHashTable *cordon_get_written(const CordonSession *session, GError **error);
