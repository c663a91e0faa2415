/*
 * A strict YAML loader: one document, bounded size and depth, no tags or repeated keys.
 * Aliases and merge keys are expanded, within bounds of their own, so the result is a plain tree.
 * Scalars stay text, so `no` and `1.10` mean what the reader of the key decides.
 */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_YAML_NULL,
    CORDON_YAML_TEXT,
    CORDON_YAML_LIST,
    CORDON_YAML_MAP
} CordonYamlKind;

typedef struct CordonYaml CordonYaml;
struct CordonYaml {
    CordonYamlKind kind;
    char *text;       /* TEXT */
    GPtrArray *items; /* CordonYaml: a LIST's items, a MAP's values in order; else empty */
    CordonYaml *key;  /* for a value in a MAP, its key (TEXT) */
    char *file;       /* a GRefString */
    guint line, column;
    gboolean block;   /* TEXT that was written under | or > */
    gboolean joined;  /* TEXT that YAML ran together from several lines */
    gboolean aliased; /* it has an anchor that is used */
};

/* @file names the source in errors. An empty document gives a NULL node. */
CordonYaml *cordon_yaml_parse(const char *file, const char *bytes, gsize size, GError **error);

/* Reads a regular file of bounded size. A missing one is G_FILE_ERROR_NOENT. */
GBytes *cordon_yaml_read(const char *path, gboolean follow_link, GError **error);
CordonYaml *cordon_yaml_load(const char *path, GError **error);
void cordon_yaml_free(CordonYaml *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonYaml, cordon_yaml_free)

/* Returns: (transfer none): the value of @key, or NULL. @map may be NULL. */
const CordonYaml *cordon_yaml_get(const CordonYaml *map, const char *key);

/* Returns: (transfer none): the text under @key, or NULL if it is absent or not text. */
const char *cordon_yaml_get_text(const CordonYaml *map, const char *key);

/* Returns: (transfer full): a list of text, or one text, as a vector; empty for NULL. */
char **cordon_yaml_to_strv(const CordonYaml *node, GError **error);

/*
 * Checks that @map is a map (or empty) with only @known keys, suggesting the nearest. Keys that
 * are there to carry anchors pass too.
 */
gboolean cordon_yaml_check_keys(const CordonYaml *map, const char *const *known, GError **error);

/* Returns: "FILE:LINE:COLUMN", escaped. */
char *cordon_yaml_place(const CordonYaml *node);

/* Both put "FILE:LINE:COLUMN: " before the message and return FALSE. */
gboolean cordon_yaml_fail(const CordonYaml *node, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
gboolean cordon_yaml_locate(const CordonYaml *node, GError **error);
