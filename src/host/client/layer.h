/* Layers: what some steps left behind in a VM, kept as a read-only disk and cached by content. */
#pragma once

#include "client/session.h"
#include "image/image.h"
#include "policy/policy.h"

typedef struct {
    const char *title;        /* names the layer in progress lines and `image ls`: "claude" */
    const char *const *steps; /* each is run by `sh -c`, in order */
    const char *const *allow; /* the only grants that the steps have, as for --allow; or NULL */
    const char *const *env;   /* NAME=VALUE for the steps; or NULL */
    const char *const *aids;  /* more of those, which are no part of the cache key; or NULL */
    const char *check;        /* run as the user, with @title as $0: must succeed; or NULL */
    /*
     * Without a project the steps run as root. With one they run as the user, in the project,
     * and @inputs, a digest of the files that they depend on, is part of the cache key.
     */
    const char *project;
    const char *inputs;
    gboolean afresh; /* build even if cached; success replaces every layer of this title */

    const char *grant_hint; /* says how to grant the steps more, if `allow:` does not; or NULL */
    /* Gives the guest files before the first step, which @inputs must cover; or NULL. */
    gboolean (*furnish)(const CordonSession *session, const void *data, GError **error);
    const void *data;
    /* For cordon_layer_build(): fills @fd with something other than the layer; or NULL. */
    gboolean (*harvest)(const CordonSession *session, int fd, GError **error);
} CordonLayerRecipe;

/*
 * Runs @recipe on @base and writes the result to @fd. Of @policy only the machine's size and the
 * routes (--resolve, --upstream-ca) apply: no grants, no secrets.
 */
gboolean cordon_layer_build(const CordonImage *base, const CordonPolicy *policy,
                            const CordonLayerRecipe *recipe, int fd, GError **error);
/* Stacks the layer for @recipe on @image, building it first unless it is cached. */
gboolean cordon_layer_add(CordonImage *image, const CordonPolicy *policy,
                          const CordonLayerRecipe *recipe, GError **error);

/*
 * Returns: (transfer full): the image @bare with the layers for
 * `setup:`, for @agent (may be NULL) and for `prepare:` in @project (may be NULL). The last is
 * built without the agent's, so that every agent shares what was prepared.
 */
CordonImage *cordon_layer_stack(const CordonImage *bare, const CordonPolicy *policy,
                                const CordonLayerRecipe *agent, const char *project,
                                GError **error);
