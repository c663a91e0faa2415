/* Images: what a VM boots. An image is a kernel, a root tree and the layers stacked on it. */
#pragma once

#include <glib.h>

#define CORDON_IMAGE_DEFAULT "default"

/* A disk never changes once made, so its path identifies its content. */
typedef struct {
    char *name;
    char *kernel; /* the kernel's folder, laid out as vm/machine.h describes */
    GPtrArray
        *disks; /* paths of EROFS files: the root tree, then layers bottom up; ends with NULL */
    GStrv env;  /* the image's ENV as NAME=VALUE; may be empty, never NULL */
} CordonImage;

/*
 * Opens the image @name; NULL means the default one. The default image, and with it the kernel,
 * is built first if it is missing, with progress on stderr.
 */
CordonImage *cordon_image_open(const char *name, GError **error);

/* Whether cordon_image_open() would succeed without building anything. */
gboolean cordon_image_exists(const char *name);

/* Returns: an image with no kernel and no disks yet. */
CordonImage *cordon_image_new(const char *name);
CordonImage *cordon_image_copy(const CordonImage *image);
void cordon_image_free(CordonImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonImage, cordon_image_free)

/* Whether this host can build the default image. If not, @error says what to do. */
gboolean cordon_image_can_bootstrap(GError **error);

/*
 * Deletes the disks and kernels that nothing uses: no named image, no layer used in the last 30
 * days, and no path in @pinned. Returns: the bytes freed.
 */
guint64 cordon_image_prune(const char *const *pinned);
