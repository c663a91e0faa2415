/*
 * Images as they lie in the data folder:
 *
 *   disks/ID.erofs     root trees and layers
 *   kernels/ID/        vmlinuz, boot/, modules.erofs, and facts about the default image
 *   images/NAME.json   a named image: its disks, ENV and, if it brought one, its kernel
 *                      NAME~ARCH.json, if it is not for amd64
 *   lone-kernels/      a record, named in the same way, of a kernel that came with no image
 *   layers/KEY.json    the disk that a recipe gave; touched whenever it is used
 *   incoming/          what is being made
 *
 * Disks and kernels are finished in incoming/, moved into place under a fresh ID and only then
 * named by a record. So an interruption leaves nothing but files that no record names.
 */
#pragma once

#include "image/image.h"

/* The source of an image that is only a cache, and so is pruned as layers are. */
#define CORDON_IMAGE_FROM_DOCKERFILE "Dockerfile"

gboolean cordon_image_catalog_check_name(const char *name, GError **error);

/* Returns: the record of the image @name; the code is NOT_FOUND if there is none. */
json_t *cordon_image_catalog_load(const char *name, CordonArch arch, GError **error);
/* Returns: that image, which may lack a kernel. */
CordonImage *cordon_image_load(const char *name, CordonArch arch, GError **error);
/* Whether that image is there, with all that its record names. */
gboolean cordon_image_exists(const char *name, CordonArch arch);
/* @image may lack a kernel. @source is "bootstrap", "import", "build" or "pull REFERENCE". */
gboolean cordon_image_catalog_save(const CordonImage *image, const char *source, GError **error);

/* Notes that the image @name is in use. */
void cordon_image_catalog_touch(const char *name, CordonArch arch);

/* Returns: the folder of the default image's kernel, or else of a lone one; or NULL. */
char *cordon_image_catalog_find_kernel(CordonArch arch);
/* Records a lone kernel, which is forgotten once there is a default image. */
gboolean cordon_image_catalog_save_kernel(const char *folder, CordonArch arch, GError **error);

/* Returns: the path of the layer cached under @key, or NULL. */
char *cordon_image_catalog_find_layer(const char *key);
gboolean cordon_image_catalog_save_layer(const char *key, const char *title,
                                         const CordonImage *base, const char *disk, GError **error);

/* Returns: an array of { "kind": "image", "kernel" or "layer", "name", "arch", "source", "created",
 * "size" }. */
json_t *cordon_image_catalog_list(void);
/* Forgets the layers of @title but the one under @kept_key (may be NULL). Returns: whether any. */
gboolean cordon_image_catalog_remove_layers(const char *title, CordonArch arch,
                                            const char *kept_key);

/* Forgets the image or lone kernel called @name, or else the layers of that title. */
gboolean cordon_image_catalog_remove(const char *name, CordonArch arch, GError **error);

/*
 * Deletes the disks and kernels that nothing uses: no named image, no layer used in the last 30
 * days, and no path in @pinned. Returns: the bytes freed.
 */
guint64 cordon_image_prune(const char *const *pinned);
