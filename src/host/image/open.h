/* Getting an image ready to boot. */
#pragma once

#include "image/image.h"

/*
 * Opens the image @name; NULL means the default one. The default image, and with it the kernel,
 * is built first if it is missing, with progress on stderr.
 */
CordonImage *cordon_image_open(const char *name, GError **error);
