/* What a cold boot needs made. */
#pragma once

#include "vm/shape.h"

/* Writes an initramfs of cordon-init and the kernel folder's boot modules. */
gboolean cordon_boot_write_initramfs(const CordonMachine *machine, const char *path,
                                     GError **error);

/* Makes a sparse, empty scratch disk, unless there is one already. */
gboolean cordon_boot_make_scratch(const CordonMachine *machine, const char *path, GError **error);

/* Makes or replaces a file that is one hole. */
gboolean cordon_boot_make_empty(const char *path, guint64 size, GError **error);
