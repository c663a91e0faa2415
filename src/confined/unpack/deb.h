/* Debian's packages, and what is made of them. None of their scripts is run. */
#pragma once

#include "unpack/catalog.h"
#include "unpack/unpack.h"

/* deb.c */

/* The two archives in a package, decompressed. */
typedef struct {
    CordonSlice control, data;
} CordonDeb;

/* Appends both to @spool. */
gboolean cordon_deb_open(const CordonSlice *file, CordonSlice *spool, CordonDeb *deb,
                         GError **error);

typedef gboolean (*CordonDebVisit)(CordonArchive *tar, struct archive_entry *entry,
                                   const char *path, void *data, GError **error);
/* Calls @visit for each of its files, with the @path from cordon_flatten_path(). */
gboolean cordon_deb_walk(const CordonDeb *deb, CordonDebVisit visit, void *data, GError **error);

/* Appends the package, uncompressed, to the last entry of @disk, and to @sum. */
gboolean cordon_deb_write(const CordonDeb *deb, CordonErofs *disk, GChecksum *sum, GError **error);

/* kernel.c: writes the disk of modules, and adds the rest of a kernel's folder to @files. */
gboolean cordon_kernel_unpack(const CordonDeb *deb, CordonSlice *spool, int modules_fd,
                              json_t *files, GError **error);

/* registries.c: adds to @files what corepack's package, or Maven's, says of them. */
gboolean cordon_registries_note(const CordonDeb *deb, CordonSlice *spool, json_t *files,
                                GError **error);

/* seed.c */

typedef struct {
    CordonErofs *disk;
    GString *index; /* of the pool */
} CordonSeed;

gboolean cordon_seed_add_tool(const CordonSeed *seed, const CordonDeb *deb, GError **error);
gboolean cordon_seed_add_to_pool(const CordonSeed *seed, const CordonPackage *package,
                                 const CordonDeb *deb, GError **error);
gboolean cordon_seed_finish(const CordonSeed *seed, GError **error);
