/* The project's files in a build: never more than a run under the same policy would see. */
#pragma once

#include "policy/dockerfile.h"
#include "project/contents.h"

typedef struct {
    CordonContents *contents;
    char *folder;       /* in the project; "" for its root */
    GPtrArray *entries; /* CordonEntry: those in @folder that the Dockerfile can take */
} CordonBuildContext;

CordonBuildContext *cordon_build_context_new(const CordonPolicy *policy,
                                             const CordonDockerfile *file, GError **error);
void cordon_build_context_free(CordonBuildContext *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBuildContext, cordon_build_context_free)

/* Returns: a digest of the entries, which go into context/ on the PUT @stream unless it is -1. */
char *cordon_build_context_read(const CordonBuildContext *context, int stream, GError **error);
/* Tells of what the Dockerfile names and the guest may not see. */
void cordon_build_context_tell(const CordonBuildContext *context, const CordonDockerfile *file);

/*
 * Whether a guest may get @path, a part of the Dockerfile or feature @top that the user has
 * trusted. Git may ignore @top as a whole; what it ignores within stays out. @bytes is NULL for a
 * folder.
 */
gboolean cordon_build_may_see(const CordonContents *contents, const char *top, const char *path,
                              GBytes *bytes);
