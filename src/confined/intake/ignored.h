/* The files that exist on the host and that its git ignores: secrets, often, with no other copy. */
#pragma once

#include "git/project.h"
#include "intake/survey.h"

typedef struct {
    CordonProject *project;
    int root;
    GPtrArray *tops; /* sorted: each such file, or a folder that has no other kind in it */
} CordonIgnored;

/* Looks at the work tree @folder of the project. All paths below are relative to that folder. */
CordonIgnored *cordon_ignored_find(const CordonSurvey *survey, const char *folder, GError **error);
void cordon_ignored_free(CordonIgnored *ignored);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonIgnored, cordon_ignored_free)

/* Returns: those tops that lie at or beneath @path, or @path itself if it exists beneath one. */
GPtrArray *cordon_ignored_within(const CordonIgnored *ignored, const char *path);
/* Adds the files at or beneath @path, nearest first. Returns: FALSE on passing @limit names. */
gboolean cordon_ignored_list(const CordonIgnored *ignored, const char *path, guint limit,
                             GPtrArray *files);
/* Returns: "a, b, c and 5 more" for @paths, each from the project's top if @folder is not. */
char *cordon_ignored_describe(const GPtrArray *paths, const char *folder);
