/* A project's devcontainer.json, read and checked. Nothing here asks whether it is trusted. */
#pragma once

#include "base/json.h"
#include "policy/dockerfile.h"

typedef struct {
    char *path;          /* in the project */
    char *digest;        /* of it, its Dockerfile and its local features */
    json_t *settings;    /* the keys that are obeyed, with all but ${containerEnv:} filled in */
    const char *image;   /* nullable */
    CordonBuild build;   /* without .allow */
    const char *user;    /* nullable: whom commands run as */
    GArray *ports;       /* guint16 */
    GPtrArray *features; /* CordonFeature */
    GPtrArray *ignored;  /* what it asks for and does not get; ends with NULL */
    /* What stronger settings leave to it; see policy/environment.h. */
    gboolean gives_image, creates;
} CordonDevcontainer;

/* Returns: the paths of the project's files. The two usual places come first. */
GStrv cordon_devcontainer_list(const char *project);
/* Returns: (nullable): the one of those @paths that applies unless the user chooses. */
const char *cordon_devcontainer_usual(char **paths);

CordonDevcontainer *cordon_devcontainer_read(const char *project, const char *path, GError **error);
void cordon_devcontainer_free(CordonDevcontainer *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonDevcontainer, cordon_devcontainer_free)
