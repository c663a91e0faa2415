/* One pack being written: its filesystem and its catalog. Private to this module. */
#pragma once

#include "changes/catalog.h"
#include "erofs/erofs.h"
#include "project/inventory.h"

typedef struct CordonDisk CordonDisk;

/* Replaces @file, leaving other links to it alone. */
CordonDisk *cordon_disk_new(const char *file, GError **error);
void cordon_disk_free(CordonDisk *disk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonDisk, cordon_disk_free)

/* Adds @entry as it is now, and catalogs it. One that has vanished is passed over. */
gboolean cordon_disk_add_entry(CordonDisk *disk, const CordonEntry *entry, GError **error);
/* Catalogs @name as gone, and hides it from the guest if @whiteout. */
gboolean cordon_disk_add_removal(CordonDisk *disk, const char *name, gboolean whiteout,
                                 GError **error);

/* These write @name beneath @folder for the guest's user, with its parents, and catalog nothing. */
gboolean cordon_disk_add_folder(CordonDisk *disk, const char *folder, const char *name,
                                GError **error);
gboolean cordon_disk_add_bytes(CordonDisk *disk, const char *folder, const char *name,
                               const void *bytes, gsize size, GError **error);
gboolean cordon_disk_add_text(CordonDisk *disk, const char *folder, const char *name,
                              const char *text, GError **error);
/* A program, or a link to @bytes, as @mode says. */
gboolean cordon_disk_add_as(CordonDisk *disk, const char *folder, const char *name, guint32 mode,
                            const void *bytes, gsize size, GError **error);
gboolean cordon_disk_add_file(CordonDisk *disk, const char *folder, const char *name, int fd,
                              GError **error);

gboolean cordon_disk_finish(CordonDisk *disk, const json_t *notes, GError **error);
