/* What the user's git would do on merging or checking out a commit, and apply never does. */
#pragma once

#include "git/project.h"
#include "intake/survey.h"

/* Holds those of @candidates that git would write over an ignored file, or through a filter. */
gboolean cordon_checkout_judge(const CordonSurvey *survey, const GPtrArray *candidates,
                               GError **error);

/* Returns: path -> filter, for those of @paths that have one. */
GHashTable *cordon_checkout_find_filters(const CordonProject *project, const GPtrArray *paths,
                                         gboolean with_lfs, GError **error);

/* Returns: the set of the files in @changes that `git add` would put through a filter but LFS. */
GHashTable *cordon_checkout_find_filtered(const CordonChanges *changes, GError **error);
