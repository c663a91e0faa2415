/* The layout: items, names, notes (JSON), zeros, and a footer that ends on a block boundary. */
#include "changes/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "changes/worktree.h"
#include "erofs/erofs.h"

#define MAGIC "cordonpk"
#define VERSION 1

typedef struct {
    guint64 start, count, names_size, notes_size, version;
    char magic[8];
} Footer;

struct CordonCatalogWriter {
    GArray *items;
    GString *names;
};

CordonCatalogWriter *cordon_catalog_writer_new(void)
{
    CordonCatalogWriter *writer = g_new0(CordonCatalogWriter, 1);

    writer->items = g_array_new(FALSE, FALSE, sizeof(CordonItem));
    writer->names = g_string_new(NULL);
    return writer;
}

void cordon_catalog_writer_free(CordonCatalogWriter *writer)
{
    g_array_unref(writer->items);
    g_string_free(writer->names, TRUE);
    g_free(writer);
}

void cordon_catalog_add(CordonCatalogWriter *writer, const char *name, const CordonStamp *stamp,
                        guint64 offset)
{
    CordonItem item = { *stamp, offset, writer->names->len };

    if (!S_ISREG(stamp->mode) && !S_ISLNK(stamp->mode))
        item.stamp.size = 0;
    g_string_append_len(writer->names, name, (gssize)strlen(name) + 1);
    g_array_append_val(writer->items, item);
}

static int compare_items(gconstpointer a, gconstpointer b, gpointer names)
{
    return strcmp((const char *)names + ((const CordonItem *)a)->name,
                  (const char *)names + ((const CordonItem *)b)->name);
}

gboolean cordon_catalog_write(CordonCatalogWriter *writer, int fd, guint64 position,
                              const json_t *notes, GError **error)
{
    static const char zeros[CORDON_EROFS_BLOCK];
    g_autofree char *text = json_dumps(notes, JSON_COMPACT);
    gsize items_size = writer->items->len * sizeof(CordonItem);
    Footer footer = { position, writer->items->len, writer->names->len, strlen(text), VERSION, "" };
    gsize size = items_size + footer.names_size + footer.notes_size + sizeof footer;

    memcpy(footer.magic, MAGIC, sizeof footer.magic);
    g_array_sort_with_data(writer->items, compare_items, writer->names->str);
    if (!cordon_write_all(fd, writer->items->data, items_size) ||
        !cordon_write_all(fd, writer->names->str, footer.names_size) ||
        !cordon_write_all(fd, text, footer.notes_size) ||
        !cordon_write_all(fd, zeros, sizeof zeros - 1 - (size - 1) % sizeof zeros) ||
        !cordon_write_all(fd, &footer, sizeof footer))
        return cordon_fail_errno(error, "cannot write a disk");
    return TRUE;
}

static gboolean parse(CordonCatalog *catalog)
{
    gsize size;
    const char *disk = g_bytes_get_data(catalog->disk, &size);
    Footer footer;

    if (size < sizeof footer)
        return FALSE;
    memcpy(&footer, disk + size - sizeof footer, sizeof footer);
    if (memcmp(footer.magic, MAGIC, sizeof footer.magic) != 0 || footer.version != VERSION ||
        footer.start % CORDON_EROFS_BLOCK != 0 ||
        MAX(MAX(footer.start, footer.count), MAX(footer.names_size, footer.notes_size)) > size ||
        footer.start + footer.count * sizeof(CordonItem) + footer.names_size + footer.notes_size >
            size)
        return FALSE;
    catalog->items = (const void *)(disk + footer.start);
    catalog->count = footer.count;
    catalog->names = (const char *)(catalog->items + footer.count);
    if (footer.names_size > 0 && catalog->names[footer.names_size - 1] != '\0')
        return FALSE;
    for (gsize i = 0; i < catalog->count; i++) {
        const CordonItem *item = &catalog->items[i];

        if (item->name >= footer.names_size || item->offset > footer.start ||
            item->stamp.size > footer.start - item->offset)
            return FALSE;
    }
    catalog->notes = json_loadb(catalog->names + footer.names_size, footer.notes_size, 0, NULL);
    return catalog->notes != NULL;
}

CordonCatalog *cordon_catalog_open(const char *pack, GError **error)
{
    GBytes *disk = cordon_content_map(pack, error);

    if (disk == NULL)
        return NULL;
    g_autoptr(CordonCatalog) catalog = g_new0(CordonCatalog, 1);

    catalog->disk = disk;
    if (!parse(catalog)) {
        cordon_fail(error, "%s is damaged, or from a newer cordon", pack);
        return NULL;
    }
    return g_steal_pointer(&catalog);
}

void cordon_catalog_free(CordonCatalog *catalog)
{
    json_decref(catalog->notes);
    g_bytes_unref(catalog->disk);
    g_free(catalog);
}

const char *cordon_catalog_name(const CordonCatalog *catalog, const CordonItem *item)
{
    return catalog->names + item->name;
}

gsize cordon_catalog_seek(const CordonCatalog *catalog, const char *name)
{
    gsize low = 0, high = catalog->count;

    while (low < high) {
        gsize middle = low + (high - low) / 2;

        if (strcmp(cordon_catalog_name(catalog, &catalog->items[middle]), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const CordonItem *cordon_catalog_find(const CordonCatalog *catalog, const char *name)
{
    gsize position = cordon_catalog_seek(catalog, name);
    const CordonItem *item = catalog->items + position;

    return position < catalog->count && g_str_equal(cordon_catalog_name(catalog, item), name)
               ? item
               : NULL;
}

GBytes *cordon_catalog_read(const CordonCatalog *catalog, const CordonItem *item)
{
    return g_bytes_new_from_bytes(catalog->disk, item->offset, item->stamp.size);
}
