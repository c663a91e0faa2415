/*
 * Images as they lie in the data folder:
 *
 *   disks/ID.erofs     root trees and layers
 *   kernels/ID/        vmlinuz, boot/, modules.erofs, and facts about the default image
 *   images/NAME.json   a named image: its disks, ENV and, if it brought one, its kernel
 *   layers/KEY.json    the disk that a recipe gave; touched whenever it is used
 *   incoming/          what is being made
 *
 * Disks and kernels are finished in incoming/, moved into place under a fresh ID and only then
 * named by a record. So an interruption leaves nothing but files that no record names.
 */
#pragma once

#include <jansson.h>

#include "image/image.h"

/* A folder in incoming/. While one exists nothing is pruned. Freeing it deletes what is left. */
typedef struct {
    char *folder;
    int lock;
} CordonStage;

CordonStage *cordon_stage_new(GError **error);
void cordon_stage_free(CordonStage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonStage, cordon_stage_free)

/* If no stage exists, clears incoming/ and returns a lock that keeps it so. Else -1. */
int cordon_stage_exclude(void);

/* Returns: a descriptor for a new file, made with its parent folders, or -1. */
int cordon_stage_create(const CordonStage *stage, const char *name, GError **error);
/* Both return the permanent path: of the disk @name, and of the folder "kernel". */
char *cordon_stage_keep_disk(const CordonStage *stage, const char *name, GError **error);
char *cordon_stage_keep_kernel(const CordonStage *stage, GError **error);

/* Waits, with a line about @title, until no other process is making @key. Returns: the lock. */
int cordon_catalog_claim(const char *key, const char *title, GError **error);

gboolean cordon_catalog_check_name(const char *name, GError **error);

/* An image as its record holds it. */
json_t *cordon_image_to_json(const CordonImage *image);
CordonImage *cordon_image_from_json(const json_t *json, GError **error);

/* Returns: the record of the image @name; the code is NOT_FOUND if there is none. */
json_t *cordon_catalog_load(const char *name, GError **error);
/* @image may lack a kernel. @source is "bootstrap", "import", "build" or "pull REFERENCE". */
gboolean cordon_catalog_save(const CordonImage *image, const char *source, GError **error);

/* Returns: the path of the layer cached under @key, or NULL. */
char *cordon_catalog_find_layer(const char *key);
gboolean cordon_catalog_save_layer(const char *key, const char *title, const CordonImage *base,
                                   const char *disk, GError **error);

/* Returns: an array of { "kind": "image" or "layer", "name", "source", "created", "size" }. */
json_t *cordon_catalog_list(void);
/* Forgets the layers of @title but the one under @kept_key (may be NULL). Returns: whether any. */
gboolean cordon_catalog_remove_layers(const char *title, const char *kept_key);

/* Forgets the image called @name, or else the layers of that title. */
gboolean cordon_catalog_remove(const char *name, GError **error);
