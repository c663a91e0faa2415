/* Dev container features: scripts that add a tool to an image, with options and an order. */
#pragma once

#include "base/json.h"

#define CORDON_FEATURE_FILE "devcontainer-feature.json"

typedef struct {
    char *path; /* in the project */
    guint32 mode;
    GBytes *bytes; /* of a file, or a link's target; NULL for a folder */
} CordonFeatureFile;

typedef struct {
    char *id;        /* a registry's reference, or "./" and a path from the file's folder */
    json_t *options; /* an object */
    json_t *about;   /* its own file; for a registry's, NULL until it is fetched */
    GArray *files;   /* CordonFeatureFile of a local one, its folder first; else NULL */
    char *archive;   /* where a registry's lies, once it is fetched */
} CordonFeature;

GPtrArray *cordon_features_new(void);
/* Returns: a list that can be filled in and added to without changing @features. */
GPtrArray *cordon_features_copy(const GPtrArray *features);

/* Whether @id names a folder or a registry's feature, rather than a URL or an old short name. */
gboolean cordon_feature_is_known(const char *id);
gboolean cordon_feature_is_local(const char *id);

/* Adds the feature @id with the options @value, unless it is there with the same ones. */
gboolean cordon_features_add(GPtrArray *features, const char *id, json_t *value, GError **error);
/* Gives @feature the file that describes it. */
gboolean cordon_feature_describe(CordonFeature *feature, GBytes *bytes, GError **error);
/* Adds what @feature depends on. */
gboolean cordon_features_add_needs(GPtrArray *features, const CordonFeature *feature,
                                   GError **error);
/* Reads each local feature, and each local one that those depend on. Paths start at @folder. */
gboolean cordon_features_read_local(GPtrArray *features, const char *project, const char *folder,
                                    GError **error);

/* Puts described features in the order of installing. @first lists those that are wanted early. */
gboolean cordon_features_sort(GPtrArray *features, const json_t *first, GError **error);

/* Returns: its options, with their defaults, as NAME=VALUE for its script. */
GStrv cordon_feature_variables(const CordonFeature *feature);
/* Adds all that decides what it installs, but for its archive. */
void cordon_feature_hash(const CordonFeature *feature, GChecksum *sum);
