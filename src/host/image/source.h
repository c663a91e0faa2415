/* The ways by which an image gets into the catalog, and out of it. */
#pragma once

#include "image/catalog.h"

/* Builds the default image and its kernel. Unless @again, one that exists is left alone. */
gboolean cordon_image_bootstrap(gboolean again, GError **error);

/*
 * Both return the new image's name. With a NULL @name it is the one that the source suggests.
 * @path is a folder, an archive, or "-" for standard input.
 */
char *cordon_image_import(const char *path, const char *name, GError **error);
char *cordon_image_pull(const char *reference, const char *name, GError **error);

/* Writes @image with its kernel to @fd, for cordon_image_import() on another host. */
gboolean cordon_image_export(const CordonImage *image, int fd, GError **error);

/* For the functions above. */

/* Runs `cordon-unpack MODE` on @input, leaving disks and any kernel in @stage. Returns: its report.
 */
json_t *cordon_image_unpack(const CordonStage *stage, const char *mode, int input, GError **error);
/* Enters what was unpacked into the catalog. */
gboolean cordon_image_adopt(const CordonStage *stage, const json_t *report, const char *name,
                            const char *source, GError **error);
