/* Turning what a guest reports into a change set. */
#pragma once

#include "project/base.h"
#include "review/changes.h"

/*
 * Runs `git ARGS...` in the guest's project as the guest's user, with @input (nullable) on its
 * stdin and its stdout copied to the file @output. Fails if git does, or prints more than @limit.
 */
typedef gboolean (*CordonGuestGit)(const char *const *args, GBytes *input, int output,
                                   guint64 limit, gpointer data, GError **error);

typedef struct {
    const char *name; /* of the workspace */
    const char *project;
    CordonBase *base;
    const char *const *out; /* (nullable) the --out paths, relative to the project */
    gboolean last;          /* kill every process in the guest first */
    CordonGuestGit git;
    gpointer git_data;
} CordonCollection;

/*
 * Speaks the whole COLLECT exchange on @stream, request included, and stores the result. The
 * workspace's earlier change set is replaced only on success. An empty set is returned, not stored.
 */
CordonChanges *cordon_collect(const CordonCollection *collection, int stream, GError **error);
