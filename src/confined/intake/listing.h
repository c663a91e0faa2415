/* The guest's account of how its project differs from the packs: read, bounded and checked. */
#pragma once

#include "changes/base.h"
#include "decode/packet.h"

#define CORDON_LISTING_RECORDS_MAX 1000000
#define CORDON_LISTING_BYTES_MAX (128 * 1024 * 1024)
#define CORDON_FILE_SIZE_MAX (G_GUINT64_CONSTANT(4) << 30)
#define CORDON_TOTAL_SIZE_MAX (G_GUINT64_CONSTANT(32) << 30)

typedef struct {
    guint32 mode; /* one of git's, or 0 if the path was removed; a folder is an empty one */
    guint64 size;
    guint64 changed; /* of a file, in a live collection: when, by the guest's clock; or 0 */
    char target[];   /* of a link */
} CordonListed;

typedef struct {
    GHashTable *paths;   /* path -> CordonListed, wherever the guest may differ from the original */
    GHashTable *skipped; /* dependency folders, special files, and the .git of new repositories */
    GHashTable *opened;  /* dependency folders that an earlier listing skipped, and this one has */
    GHashTable *repositories; /* the folders whose .git was written to, or removed */
} CordonListing;

CordonListing *cordon_listing_receive(int stream, const CordonBase *base, GError **error);
void cordon_listing_free(CordonListing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonListing, cordon_listing_free)

/* Receives any one record, turning a broken stream or an ERROR record into @error. */
gboolean cordon_listing_next(int stream, CordonBuffer *storage, CordonWireRecord *record,
                             GError **error);
