/* Lists of path patterns, in the syntax of .gitignore. */
#pragma once

#include <glib.h>

typedef struct CordonGlobs CordonGlobs;

CordonGlobs *cordon_globs_new(void);
/* A list that ignores letter case, and how an accent is encoded. */
CordonGlobs *cordon_globs_new_any_case(void);
CordonGlobs *cordon_globs_ref(CordonGlobs *globs);
void cordon_globs_unref(CordonGlobs *globs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonGlobs, cordon_globs_unref)

/* An @exception takes back what the patterns before it match. */
void cordon_globs_add(CordonGlobs *globs, const char *text, gboolean exception);
/* The absolute path @root (nullable), as a shell completes it, anchors a pattern as "/" does. */
void cordon_globs_add_typed(CordonGlobs *globs, const char *text, const char *root);
void cordon_globs_add_all(CordonGlobs *globs, const GPtrArray *patterns, const char *root);
/* Reads a pattern a line, with "#" for comments and "!" for exceptions. */
CordonGlobs *cordon_globs_load(const char *file, GError **error);

/* From now on, the paths that are asked about start at @folder. */
void cordon_globs_descend(CordonGlobs *globs, const char *folder);

/* Whether the pattern @text starts at the root, rather than matching a name at any depth. */
gboolean cordon_globs_is_anchored(const char *text);

gboolean cordon_globs_empty(const CordonGlobs *globs);
/* Whether @path itself matches, as a walk asks of each entry. */
gboolean cordon_globs_match(const CordonGlobs *globs, const char *path, gboolean folder);
/* Whether @path matches, or any folder above it. */
gboolean cordon_globs_cover(const CordonGlobs *globs, const char *path, gboolean folder);
/* Whether a pattern spells out the way to something beneath the folder @path. */
gboolean cordon_globs_lead_into(const CordonGlobs *globs, const char *path);
