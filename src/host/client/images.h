/* Making and updating images. Each function tells of an image that is ready. */
#pragma once

#include "image/image.h"
#include "policy/policy.h"

/* As cordon_image_import() and cordon_image_pull(). */
gboolean cordon_images_import(const char *path, int piped, const char *name, CordonArch arch,
                              GError **error);
gboolean cordon_images_pull(const char *reference, const char *name, CordonArch arch,
                            GError **error);

/* Fails unless what is built may be called @name. */
gboolean cordon_images_check_name(const char *name, GError **error);
/* Runs the `setup:` steps of @policy. With a @name, so checked, the result becomes an image. */
gboolean cordon_images_build(const CordonPolicy *policy, const char *name, GError **error);

/*
 * Gets each image among the catalog's @entries anew from its source, or only the one called @name.
 * All are of the architecture of @policy.
 */
gboolean cordon_images_update(const CordonPolicy *policy, const json_t *entries, const char *name,
                              GError **error);

/* Writes @image to the file @path, whole or not at all. */
gboolean cordon_images_export(const CordonImage *image, const char *path, GError **error);
