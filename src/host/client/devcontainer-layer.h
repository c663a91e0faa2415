/* The layer that fits an image to a devcontainer.json: its features, its user, its folder's name.
 */
#pragma once

#include "image/image.h"
#include "policy/policy.h"

/*
 * Stacks that layer on @image, if one is needed, and adds the variables of @features, which are
 * described and in order. @user is whom commands will run as; NULL for cordon's own.
 */
gboolean cordon_devcontainer_add_layer(CordonImage *image, const CordonPolicy *policy,
                                       const GPtrArray *features, const char *user, GError **error);

/* Returns: what ${PATH} and the like stand for in @image. */
GStrv cordon_devcontainer_image_variables(const CordonImage *image, const char *user);
