/*
 * The host's own table of what a pack holds and where. It follows the filesystem in the same file,
 * so the two cannot get out of step, and is searched in place however many entries it has.
 */
#pragma once

#include <jansson.h>

#include "changes/stamp.h"

typedef struct {
    CordonStamp stamp; /* a mode of 0: the cached pack's entry of this name is gone */
    guint64 offset;    /* of its bytes */
    guint64 name;      /* for cordon_catalog_name() */
} CordonItem;

typedef struct CordonCatalogWriter CordonCatalogWriter;

CordonCatalogWriter *cordon_catalog_writer_new(void);
void cordon_catalog_writer_free(CordonCatalogWriter *writer);

void cordon_catalog_add(CordonCatalogWriter *writer, const char *name, const CordonStamp *stamp,
                        guint64 offset);
/* Appends the table to @fd, which stands at @position, with @notes for whoever reuses the pack. */
gboolean cordon_catalog_write(CordonCatalogWriter *writer, int fd, guint64 position,
                              const json_t *notes, GError **error);

typedef struct {
    GBytes *disk;
    const CordonItem *items; /* sorted by name */
    gsize count;
    const char *names;
    json_t *notes;
} CordonCatalog;

CordonCatalog *cordon_catalog_open(const char *pack, GError **error);
void cordon_catalog_free(CordonCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonCatalog, cordon_catalog_free)

const char *cordon_catalog_name(const CordonCatalog *catalog, const CordonItem *item);
/* Returns: the position of the first item whose name is not before @name. */
gsize cordon_catalog_seek(const CordonCatalog *catalog, const char *name);
/* Returns: (nullable). */
const CordonItem *cordon_catalog_find(const CordonCatalog *catalog, const char *name);
GBytes *cordon_catalog_read(const CordonCatalog *catalog, const CordonItem *item);
