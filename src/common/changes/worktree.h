/* The host's copy of a project, reached from a descriptor of its root and never through a link. */
#pragma once

#include <glib.h>

/* Git's modes are all that survives of a guest's; 0 means that the path does not exist. */
enum {
    CORDON_MODE_FILE = 0100644,
    CORDON_MODE_PROGRAM = 0100755,
    CORDON_MODE_LINK = 0120000,
    CORDON_MODE_FOLDER = 0040000 /* a new, empty one; its side has no bytes */
};

typedef struct {
    guint32 mode;  /* as stat() gives it; 0 if nothing is there, or a parent is no real folder */
    GBytes *bytes; /* of a file, or a link's target; else NULL */
} CordonContent;

void cordon_content_clear(CordonContent *content);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonContent, cordon_content_clear)

/* One of git's three modes for a file or link; any other @mode is returned as it is. */
guint32 cordon_mode_simplify(guint32 mode);
/* Whether git would see no difference. */
gboolean cordon_content_equal(const CordonContent *a, const CordonContent *b);
/* Returns: the mapped bytes of one of cordon's own files. */
GBytes *cordon_content_map(const char *file, GError **error);

/* Creates one of cordon's own files, without syncing it. */
gboolean cordon_content_store(const char *file, GBytes *bytes, GError **error);

int cordon_worktree_open(const char *project, GError **error);
/* Returns: a descriptor of the folder @path ("" for the root), or -1 with errno set. */
int cordon_worktree_folder(int root, const char *path);
/* Returns: the mode of @path, as in CordonContent. */
guint32 cordon_worktree_mode(int root, const char *path);
/* The bytes are a copy, so the user may go on writing or truncating the file. */
gboolean cordon_worktree_read(int root, const char *path, CordonContent *content, GError **error);
/* Whether a program has the file @path open for writing, so that it may be half written. */
gboolean cordon_worktree_is_busy(int root, const char *path);
/* Returns: (nullable): the names in the folder @path, each with its file type (S_IFMT) as value. */
GHashTable *cordon_worktree_list(int root, const char *path);
/* Whether a file can be put at @path once the set of files @vanishing is gone. */
gboolean cordon_worktree_has_room(int root, const char *path, GHashTable *vanishing);

/* Fails with "cannot VERB PATH: reason", from errno. */
gboolean cordon_worktree_fail(GError **error, const char *verb, const char *path);
