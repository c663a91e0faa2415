/* Images: what a VM boots. An image is a kernel, a root tree and the layers stacked on it. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "base/arch.h"

#define CORDON_IMAGE_DEFAULT "default"

/* A disk never changes once made, so its path identifies its content. */
typedef struct {
    char *name;
    CordonArch arch;
    char *kernel; /* the kernel's folder, laid out as vm/machine.h describes */
    GPtrArray
        *disks; /* paths of EROFS files: the root tree, then layers bottom up; ends with NULL */
    GStrv env;  /* the image's ENV as NAME=VALUE; may be empty, never NULL */
    /* What else a container image says: "user", "folder", "remote_user". NULL for any other. */
    json_t *config;
    /* How a devcontainer.json wants commands run: "user", "env" and more. Not stored; or NULL. */
    json_t *manner;
} CordonImage;

/* Returns: an image with no kernel and no disks yet. */
CordonImage *cordon_image_new(const char *name, CordonArch arch);
CordonImage *cordon_image_copy(const CordonImage *image);
void cordon_image_free(CordonImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonImage, cordon_image_free)

/* An image as its record holds it. */
json_t *cordon_image_to_json(const CordonImage *image);
CordonImage *cordon_image_from_json(const json_t *json, GError **error);
