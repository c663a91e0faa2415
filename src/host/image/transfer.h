/* Images from files and registries, and to files. */
#pragma once

#include "image/image.h"

/*
 * Both return the new image's name. With a NULL @name it is the one that the source suggests.
 * @path is a folder, an archive, or "-" for the archive on the descriptor @piped.
 */
char *cordon_image_import(const char *path, int piped, const char *name, CordonArch arch,
                          GError **error);
char *cordon_image_pull(const char *reference, const char *name, CordonArch arch, GError **error);

/* Has skopeo copy @reference to @destination, such as "dir:NAME", in @folder. */
gboolean cordon_image_download(const char *reference, CordonArch arch, const char *destination,
                               const char *folder, GError **error);

/* Writes @image with its kernel to @fd, for cordon_image_import() on another host. */
gboolean cordon_image_export(const CordonImage *image, int fd, GError **error);
