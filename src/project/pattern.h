/* Lists of path patterns, in the syntax of .gitignore. */
#pragma once

#include <glib.h>

typedef struct CordonPatterns CordonPatterns;

CordonPatterns *cordon_patterns_new(void);
CordonPatterns *cordon_patterns_ref(CordonPatterns *patterns);
void cordon_patterns_unref(CordonPatterns *patterns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonPatterns, cordon_patterns_unref)

/* An @exception takes back what the other patterns match. */
void cordon_patterns_add(CordonPatterns *patterns, const char *text, gboolean exception);
/* Reads a pattern a line, with "#" for comments and "!" for exceptions. */
CordonPatterns *cordon_patterns_load(const char *file, GError **error);

gboolean cordon_patterns_empty(const CordonPatterns *patterns);
/* Whether @path itself matches, as a walk asks of each entry. */
gboolean cordon_patterns_match(const CordonPatterns *patterns, const char *path, gboolean folder);
/* Whether @path matches, or any folder above it. */
gboolean cordon_patterns_cover(const CordonPatterns *patterns, const char *path, gboolean folder);

/* Whether @path is @folder or lies beneath it. Everything lies beneath "". */
gboolean cordon_path_is_within(const char *path, const char *folder);
/* Compares two elements of an array of strings, for sorting. */
int cordon_path_compare(gconstpointer a, gconstpointer b);
