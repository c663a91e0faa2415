/* Showing a change set to a person: escaped, coloured and paged. */
#pragma once

#include "review/patch.h"

/* Text on its way to the descriptor @fd. */
typedef struct {
    int fd;
    gboolean color;
    GString *text;
    GHashTable *only; /* (nullable) the paths to show; any other is left out */
    gboolean is_diff; /* the text is what `git diff` would hand to its pager, however short */
} CordonScreen;

CordonScreen cordon_screen_new(int fd);
void cordon_screen_clear(CordonScreen *screen);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonScreen, cordon_screen_clear)
/* Writes what was gathered, through the user's pager if it would not fit on their terminal. */
void cordon_screen_flush(CordonScreen *screen);

gboolean cordon_screen_shows(const CordonScreen *screen, const char *path);

/* Returns: (nullable): the rename that @change is shown as half of. */
const CordonRename *cordon_show_rename(const CordonScreen *screen, const CordonChange *change);
/* Returns: the pending CordonChange, held ones first. Of a rename it has only the new path's. */
GPtrArray *cordon_show_order(const CordonScreen *screen, const CordonChanges *changes);

/* One file, headed by why it is held or marked. */
gboolean cordon_show_change(CordonScreen *screen, const CordonPatch *patch,
                            const CordonChanges *changes, const CordonChange *change,
                            GError **error);
/* One hunk of @change, under its path. */
void cordon_show_hunk(CordonScreen *screen, const CordonChange *change, const char *text,
                      gsize size);
/* What the commits do to the file @path; with NULL, all that they do. */
gboolean cordon_show_commits(CordonScreen *screen, const CordonChanges *changes, const char *path,
                             GError **error);
/* The branches to be made, and a line for each commit. */
gboolean cordon_show_branches(CordonScreen *screen, const CordonChanges *changes, GError **error);
/* Every pending file, then the commits and the held files in them. */
gboolean cordon_show_all(CordonScreen *screen, const CordonChanges *changes, GError **error);
/* One file's line of the next, with its name padded to @width. */
void cordon_show_line(CordonScreen *screen, const CordonChange *change, int width);
void cordon_show_stat(CordonScreen *screen, const CordonChanges *changes);
/* A line for each pending held file. */
void cordon_show_each_held(CordonScreen *screen, const CordonChanges *changes);
/* A line for each reason that pending files are held for, up to @limit. */
void cordon_show_held(CordonScreen *screen, const CordonChanges *changes, guint limit);

/* The paths that the commits change and the files do not. */
gboolean cordon_show_only_in_commits(CordonScreen *screen, const CordonChanges *changes,
                                     GError **error);

/* Any text that has patches in it. */
void cordon_show_text(CordonScreen *screen, GBytes *text);
