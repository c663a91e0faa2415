/*
 * The wildcards of gitignore, for every path pattern. Here a pattern starts where the path does;
 * base/globs.h adds lists, exceptions and patterns that match at any depth.
 */
#pragma once

#include <glib.h>

#define CORDON_WILDCARD_SPECIALS "*?[\\"

gboolean cordon_wildcard_match(const char *pattern, const char *path);
/* Whether @path matches, or any folder above it. A final slash asks for such a folder. */
gboolean cordon_wildcard_cover(const char *pattern, const char *path);

/* A cheap first test: a path cannot match unless it has every bit that the pattern needs. */
guint64 cordon_wildcard_needs(const char *pattern);
guint64 cordon_wildcard_has(const char *path);

/* Returns: the pattern that matches just @path. */
char *cordon_wildcard_quote(const char *path);
