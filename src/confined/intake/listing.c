#include "intake/listing.h"

#include "base/error.h"
#include "base/text.h"
#include "changes/changes.h"
#include "changes/worktree.h"

#include <string.h>
#include <sys/stat.h>

void cordon_listing_free(CordonListing *listing)
{
    g_hash_table_unref(listing->paths);
    g_hash_table_unref(listing->skipped);
    g_hash_table_unref(listing->opened);
    g_hash_table_unref(listing->repositories);
    g_free(listing);
}

static gboolean refuse(GError **error, const char *text, const char *problem)
{
    g_autofree char *start = g_strndup(text, 200);
    g_autofree char *shown = cordon_text_escape(start);

    return cordon_fail(error, "the guest %s: %s", problem, shown);
}

gboolean cordon_listing_next(int stream, CordonBuffer *storage, CordonWireRecord *record,
                             GError **error)
{
    if (!cordon_wire_record_receive(stream, storage, record))
        return cordon_fail_errno(error, "cannot read the guest's changes");
    if (record->kind == CORDON_WIRE_ERROR)
        return refuse(error, record->target, "could not collect its changes");
    return TRUE;
}

static CordonListed *set(CordonListing *listing, const char *path, guint32 mode, guint64 size,
                         const char *target)
{
    CordonListed *listed = g_malloc(sizeof *listed + strlen(target) + 1);

    listed->mode = mode;
    listed->size = size;
    listed->changed = 0;
    memcpy(listed->target, target, strlen(target) + 1);
    g_hash_table_replace(listing->paths, g_strdup(path), listed);
    return listed;
}

static void set_file(CordonListing *listing, const CordonWireRecord *record)
{
    CordonListed *listed =
        set(listing, record->path, cordon_mode_simplify(S_IFREG | record->mode), record->size, "");

    listed->changed = (guint64)record->mtime * 1000000000 + record->mtime_ns;
}

/* What is listed later, or was already, takes the place of the removal. */
static void remove_original(CordonListing *listing, const CordonBase *base, const char *path)
{
    g_autoptr(GPtrArray) beneath = cordon_base_list(base, CORDON_BASE_ORIGINAL, path);

    for (guint i = 0; i < beneath->len; i++) {
        if (!g_hash_table_contains(listing->paths, beneath->pdata[i]))
            set(listing, beneath->pdata[i], 0, 0, "");
    }
}

static gboolean add_record(CordonListing *listing, const CordonBase *base, GHashTable *removed,
                           const CordonWireRecord *record, GError **error)
{
    const CordonListed *earlier = g_hash_table_lookup(listing->paths, record->path);

    if (!cordon_change_path_is_plain(record->path) &&
        (record->kind != CORDON_WIRE_COMMITS || *record->path != '\0'))
        return refuse(error, record->path, "named a path that is not plainly in the project");

    switch (record->kind) {
    case CORDON_WIRE_SKIPPED:
        g_hash_table_add(listing->skipped, g_strdup(record->path));
        return TRUE;
    case CORDON_WIRE_COMMITS:
        g_hash_table_add(listing->repositories, g_strdup(record->path));
        return TRUE;
    case CORDON_WIRE_REMOVE:
        break;
    case CORDON_WIRE_FOLDER:
    case CORDON_WIRE_FILE:
    case CORDON_WIRE_LINK:
        if (earlier != NULL && earlier->mode != 0)
            return refuse(error, record->path, "listed a path twice");
        if (record->kind == CORDON_WIRE_FILE)
            set_file(listing, record);
        else if (record->kind == CORDON_WIRE_FOLDER)
            set(listing, record->path, CORDON_MODE_FOLDER, 0, "");
        else if (*record->target != '\0')
            set(listing, record->path, CORDON_MODE_LINK, strlen(record->target), record->target);
        else
            return refuse(error, record->path, "listed a link to nothing");
        break;
    default:
        return refuse(error, record->path, "listed something that is no file, link or folder");
    }
    /* A file also replaces a folder of its name. Once is enough, however often it is asked. */
    if (g_hash_table_add(removed, g_strdup(record->path)))
        remove_original(listing, base, record->path);
    return TRUE;
}

/* No real tree has a path beneath a file or link; it would be a write through that link. */
static gboolean check_is_tree(const CordonListing *listing, const CordonBase *base, GError **error)
{
    GHashTableIter iter;
    gpointer path, value;

    g_hash_table_iter_init(&iter, listing->paths);
    while (g_hash_table_iter_next(&iter, &path, &value)) {
        g_autofree char *above = g_strdup(path);

        /* A path that is too deep is left behind later, and would be slow to check. */
        if (((CordonListed *)value)->mode == 0 || !cordon_change_path_check(path, NULL))
            continue;
        while (cordon_change_path_ascend(above) && *above != '\0') {
            const CordonListed *listed = g_hash_table_lookup(listing->paths, above);

            if (listed != NULL ? listed->mode != 0
                               : cordon_base_lookup(base, CORDON_BASE_ORIGINAL, above, NULL))
                return refuse(error, path, "listed a path beneath a file or link");
        }
    }
    return TRUE;
}

/* When git removes a submodule's folder, it keeps the repository elsewhere. */
static void add_removed_repositories(CordonListing *listing, const CordonBase *base,
                                     GHashTable *removed)
{
    g_autoptr(GPtrArray) given = cordon_base_list_repositories(base);

    for (guint i = 0; i < given->len; i++) {
        g_autofree char *above = g_strdup(given->pdata[i]);

        while (*above != '\0' && !g_hash_table_contains(removed, above))
            cordon_change_path_ascend(above);
        if (*above != '\0')
            g_hash_table_add(listing->repositories, g_strdup(given->pdata[i]));
    }
}

CordonListing *cordon_listing_receive(int stream, const CordonBase *base, GError **error)
{
    g_autoptr(CordonListing) listing = g_new0(CordonListing, 1);
    g_autoptr(GHashTable) removed = cordon_change_path_table(NULL);
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;
    gsize bytes = 0;

    listing->paths = cordon_change_path_table(g_free);
    listing->skipped = cordon_change_path_table(NULL);
    listing->opened = cordon_change_path_table(NULL);
    listing->repositories = cordon_change_path_table(NULL);
    for (guint count = 0; count <= CORDON_LISTING_RECORDS_MAX && bytes <= CORDON_LISTING_BYTES_MAX;
         count++) {
        if (!cordon_listing_next(stream, &storage, &record, error))
            return NULL;
        if (record.kind == CORDON_WIRE_END) {
            add_removed_repositories(listing, base, removed);
            return check_is_tree(listing, base, error) ? g_steal_pointer(&listing) : NULL;
        }

        bytes += strlen(record.path) + strlen(record.target);
        if (!add_record(listing, base, removed, &record, error))
            return NULL;
    }
    cordon_fail(error,
                "the guest listed too many changes: the limit is %d paths and %d MiB of names",
                CORDON_LISTING_RECORDS_MAX, CORDON_LISTING_BYTES_MAX >> 20);
    return NULL;
}
