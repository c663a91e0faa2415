/* The parts of cordon-unpack; main.c has its design. */
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <jansson.h>

#include "base/arch.h"
#include "erofs/erofs.h"

typedef struct archive CordonArchive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonArchive, archive_read_free)

/* slice.c */

/* No file, however well it compresses, may fill more of the disk than this. */
#define CORDON_UNPACK_MAX ((guint64)64 << 30)

typedef struct {
    int fd;
    guint64 offset, size;
} CordonSlice;

/* Both open tar, plain or compressed with gzip, zstd or xz. */
CordonArchive *cordon_tar_open_stream(int fd, GError **error);
CordonArchive *cordon_tar_open_slice(const CordonSlice *slice, GError **error);
/* The same for another format, such as archive_read_support_format_ar(). */
CordonArchive *cordon_slice_open(const CordonSlice *slice, int (*support_format)(CordonArchive *),
                                 GError **error);
/* Sets @entry to NULL at the end of the archive. */
gboolean cordon_tar_next(CordonArchive *tar, struct archive_entry **entry, GError **error);
gboolean cordon_tar_fail(CordonArchive *tar, GError **error);

/* Each appends to @spool, and sets @copy to the part that it added. */
gboolean cordon_spool_text(CordonSlice *spool, const char *text, CordonSlice *copy, GError **error);
gboolean cordon_spool_entry(CordonSlice *spool, CordonArchive *tar, CordonSlice *copy,
                            GError **error);
gboolean cordon_spool_decompress(CordonSlice *spool, const CordonSlice *slice, CordonSlice *copy,
                                 GError **error);

/* @digest is "sha256:HEX" or "sha512:HEX". */
gboolean cordon_slice_verify(const CordonSlice *slice, const char *digest, GError **error);
/* Returns: its bytes and a NUL. */
char *cordon_slice_read(const CordonSlice *slice, GError **error);
json_t *cordon_slice_parse_json(const CordonSlice *slice, GError **error);
json_t *cordon_slice_to_json(const CordonSlice *slice);

/* bundle.c: the files of an image archive or folder, as a table from name to CordonSlice */

GHashTable *cordon_bundle_from_folder(int fd, GError **error);
GHashTable *cordon_bundle_from_archive(int fd, CordonSlice *spool, GError **error);
const CordonSlice *cordon_bundle_find(GHashTable *bundle, const char *name, GError **error);

/* flatten.c */

/* Returns: @name without empty and "." parts, or NULL if it has a ".." part. */
char *cordon_flatten_path(const char *name, GError **error);
/* Adds the entry that @tar is at, as @path. A hard link leads to the path that @entry names. */
gboolean cordon_flatten_entry(CordonErofs *disk, CordonArchive *tar, struct archive_entry *entry,
                              const char *path, GError **error);
/* Applies one OCI layer to what @disk holds so far. */
gboolean cordon_flatten_layer(CordonErofs *disk, const CordonSlice *layer, GError **error);

/* Each of these returns the report that messages/unpack.h defines. */

json_t *cordon_oci_unpack(GHashTable *bundle, const CordonSlice *spool, int disk_fd,
                          CordonArch arch, GError **error);
json_t *cordon_bootstrap_split(int tar_fd, CordonSlice *spool, int disk_fd, int modules_fd,
                               GError **error);

json_t *cordon_debian_unpack(GHashTable *bundle, CordonSlice *spool, CordonArch arch, gboolean seed,
                             GError **error);

#define CORDON_EXPORT_MANIFEST "cordon-image.json"
json_t *cordon_export_unpack(GHashTable *bundle, CordonArch arch, GError **error);
/* Archives @files, pairs of a name and a path whose @contents are mapped, with @manifest and their
 * digests. */
gboolean cordon_export_write(int fd, json_t *manifest, char **files, const GPtrArray *contents,
                             GError **error);
