/* What a Dockerfile needs from outside. Building it is buildah's job, in a guest. */
#pragma once

#include "base/arch.h"

/* An image to build. Paths start at the project's root, or are absolute. */
typedef struct {
    char *dockerfile; /* NULL: there is nothing to build */
    GBytes *text;     /* its bytes: read once, so that those which were trusted are built */
    char *context, *target;
    GPtrArray *args;  /* NAME=VALUE; the last of a name wins */
    GPtrArray *allow; /* rules as written, for the build and for features */
} CordonBuild;

typedef struct {
    GString *text;      /* with plain line ends and no byte order mark */
    GArray *stages;     /* gsize: where in @text each FROM ends */
    GPtrArray *words;   /* the images that it starts or copies from, as written... */
    GPtrArray *images;  /* ...and with arguments filled in */
    GPtrArray *sources; /* wildcards for what it takes from the context; "" for all */
    GString *commands;  /* all that RUN runs */
} CordonDockerfile;

/* Returns: the @path of a build as seen from @project, "" for the root; NULL if it lies outside. */
char *cordon_build_path(const char *project, const char *path, GError **error);
/* Returns: the bytes of the file @path in @project, following no link. */
GBytes *cordon_build_read(const char *project, const char *path, GError **error);

/* Reads @bytes as far as the target of @build, which is for a guest of @arch. */
CordonDockerfile *cordon_dockerfile_parse(GBytes *bytes, const CordonBuild *build, CordonArch arch,
                                          GError **error);

void cordon_dockerfile_free(CordonDockerfile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonDockerfile, cordon_dockerfile_free)

/* Fills in $NAME, ${NAME}, ${NAME:-TEXT} and ${NAME:+TEXT} from @env, as ENV and FROM do. */
char *cordon_dockerfile_expand(const char *text, char **env);
