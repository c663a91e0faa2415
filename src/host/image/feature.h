/* Dev container features from registries, kept in the data folder's features/. */
#pragma once

#include <glib.h>

/* Returns: the path of the archive of @reference, if it has been fetched; else NULL. */
char *cordon_feature_find(const char *reference);
gboolean cordon_feature_fetch(const char *reference, GError **error);
/* Returns: the devcontainer-feature.json of a feature that has been fetched. */
GBytes *cordon_feature_read_about(const char *reference, GError **error);

/* So that each is fetched again when it is next needed. */
gboolean cordon_feature_forget_all(GError **error);
