/* Getting an image ready to boot, for which the default one, or a kernel, may have to be made. */
#pragma once

#include "image/image.h"
#include "policy/policy.h"

/* Opens the image @name for the architecture of @policy; NULL means the default one. */
CordonImage *cordon_image_open(const CordonPolicy *policy, const char *name, GError **error);

/* Whether this host can build the default image. If not, @error says what to do. */
gboolean cordon_default_image_can_build(const CordonPolicy *policy, GError **error);

/* Builds the default image and its kernel. Unless @again, one that exists is left alone. */
gboolean cordon_default_image_build(const CordonPolicy *policy, gboolean again, GError **error);
