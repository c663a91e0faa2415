/*
 * The run pack hides what is out of date in the cached pack, but root in the guest can read the
 * raw disk. So a cached pack is used again only if each out-of-date file in it is harmless:
 *
 *   - it has the same bytes as the file has now, or as a commit of this run's history has; or
 *   - the file was edited, no workspace has the pack, and its old bytes can be wiped in place.
 *
 * Anything else, such as a file that was deleted or newly ignored without having been committed,
 * means a new pack. To make that rare, the files changed most recently are never cached.
 */
#include "project/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "project/history.h"
#include "project/shadow.h"

#define FRESH_FILES 256
#define FRESH_SIZE (32 * 1024)
#define FREE_DRIFT (16 << 20) /* what may be out of date before a new pack is worth its cost... */
#define DRIFT_SHARE 16        /* ...plus one part in this many of the pack */
#define KEPT_PACKS 3

typedef struct {
    const CordonItem *item;
    const CordonEntry *entry; /* what is at its path now, or NULL */
} Stale;

static GPtrArray *all_entries(const CordonContents *contents)
{
    g_autoptr(GPtrArray) inventories = cordon_contents_inventories(contents);
    GPtrArray *entries = g_ptr_array_new();

    for (guint i = 0; i < inventories->len; i++)
        g_ptr_array_extend(entries, ((CordonInventory *)inventories->pdata[i])->entries, NULL,
                           NULL);
    return entries;
}

static gboolean is_current(const CordonItem *item, const CordonEntry *entry)
{
    if (S_ISDIR(item->stamp.mode))
        return item->stamp.mode == entry->stamp.mode;
    return cordon_stamp_equal(&item->stamp, &entry->stamp);
}

/* Sets each entry's `cached`. Returns: the Stale; @drift gets the size of the uncached. */
static GArray *compare(const CordonCatalog *cached, const GPtrArray *entries, guint64 *drift)
{
    g_autofree const CordonEntry **now = g_new0(const CordonEntry *, cached->count + 1);
    GArray *stale = g_array_new(FALSE, FALSE, sizeof(Stale));

    *drift = 0;
    for (guint i = 0; i < entries->len; i++) {
        CordonEntry *entry = entries->pdata[i];
        const CordonItem *item = cordon_catalog_find(cached, entry->name);

        entry->cached = item != NULL && is_current(item, entry);
        if (item != NULL)
            now[item - cached->items] = entry;
        if (!entry->cached && !S_ISDIR(entry->stamp.mode))
            *drift += entry->stamp.size + CORDON_EROFS_BLOCK;
    }
    for (gsize i = 0; i < cached->count; i++) {
        if (now[i] == NULL || !now[i]->cached)
            g_array_append_vals(stale, &(Stale){ &cached->items[i], now[i] }, 1);
    }
    return stale;
}

static gboolean is_unchanged(const Stale *stale, GBytes *old)
{
    if (stale->entry == NULL || stale->entry->stamp.size != g_bytes_get_size(old))
        return FALSE;
    g_autoptr(GBytes) now =
        cordon_read_beneath(stale->entry->root, stale->entry->path, g_bytes_get_size(old));

    return now != NULL && g_bytes_equal(now, old);
}

static char *blob_id(const CordonHistory *history, GBytes *bytes)
{
    g_autoptr(GChecksum) sum =
        g_checksum_new(history->sha256 ? G_CHECKSUM_SHA256 : G_CHECKSUM_SHA1);
    g_autofree char *header = g_strdup_printf("blob %zu", g_bytes_get_size(bytes));

    g_checksum_update(sum, (const guchar *)header, (gssize)strlen(header) + 1);
    if (g_bytes_get_size(bytes) > 0)
        g_checksum_update(sum, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    return g_strdup(g_checksum_get_string(sum));
}

/* Returns: (nullable): the item's path within the work tree of @history. */
static const char *path_in(const CordonHistory *history, const CordonCatalog *cached,
                           const CordonItem *item)
{
    const char *name = cordon_catalog_name(cached, item);
    gsize length = strlen(history->folder) - strlen(".git");

    return strncmp(name, history->folder, length) == 0 && strchr(name, '\n') == NULL ? name + length
                                                                                     : NULL;
}

/* Drops from @doubtful each file that has those bytes at that path in @commit. */
static void clear_committed(const CordonHistory *history, const char *commit,
                            const CordonCatalog *cached, GArray *doubtful)
{
    g_autoptr(GString) question = g_string_new(NULL);

    for (guint i = doubtful->len; commit != NULL && i-- > 0;) {
        const char *path = path_in(history, cached, g_array_index(doubtful, Stale, i).item);

        if (path != NULL)
            g_string_append_printf(question, "%s:%s\n", commit, path);
    }
    if (question->len == 0)
        return;
    g_autoptr(GBytes) answer = cordon_packing_ask(
        history->shadow, CORDON_STRV("cat-file", "--batch-check=%(objectname)", "--buffer"),
        question, NULL);
    g_autoptr(GPtrArray) lines = answer != NULL ? cordon_git_lines(answer) : NULL;

    for (guint i = doubtful->len, next = 0; lines != NULL && next < lines->len && i-- > 0;) {
        const CordonItem *item = g_array_index(doubtful, Stale, i).item;

        if (path_in(history, cached, item) == NULL)
            continue;
        g_autoptr(GBytes) old = cordon_catalog_read(cached, item);
        g_autofree char *id = blob_id(history, old);

        if (g_strcmp0(lines->pdata[next++], id) == 0)
            g_array_remove_index_fast(doubtful, i);
    }
}

static gboolean is_blank(GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);

    return size == 0 || (data[0] == '\0' && memcmp(data, data + 1, size - 1) == 0);
}

static gboolean wipe_item(int fd, const CordonItem *item)
{
    static const char zeros[16 * CORDON_EROFS_BLOCK];
    gboolean ok = lseek(fd, (off_t)item->offset, SEEK_SET) >= 0;

    for (guint64 done = 0; ok && done < item->stamp.size; done += sizeof zeros)
        ok = cordon_write_all(fd, zeros, MIN(sizeof zeros, item->stamp.size - done));
    return ok;
}

static gboolean wipe(const char *pack, const GArray *doubtful)
{
    cordon_autofd int fd = open(pack, O_WRONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0 || status.st_nlink != 1)
        return FALSE;
    for (guint i = 0; i < doubtful->len; i++) {
        const Stale *stale = &g_array_index(doubtful, Stale, i);

        /* Of a file that no longer goes in, even the name must not stay. */
        if (stale->entry == NULL || !wipe_item(fd, stale->item))
            return FALSE;
    }
    return TRUE;
}

static gboolean make_harmless(const CordonContents *contents, const GArray *stale)
{
    g_autoptr(GArray) doubtful = g_array_new(FALSE, FALSE, sizeof(Stale));
    const CordonCatalog *cached = contents->cached;

    for (guint i = 0; i < stale->len; i++) {
        const Stale *one = &g_array_index(stale, Stale, i);
        g_autoptr(GBytes) old = cordon_catalog_read(cached, one->item);

        if (!S_ISDIR(one->item->stamp.mode) &&
            !(one->entry != NULL && (is_blank(old) || is_unchanged(one, old))))
            g_array_append_vals(doubtful, one, 1);
    }
    for (guint i = 0; i < contents->histories->len; i++) {
        const CordonHistory *history = contents->histories->pdata[i];

        clear_committed(history, cordon_history_noted_head(history, cached->notes), cached,
                        doubtful);
        clear_committed(history, history->head, cached, doubtful);
    }
    return doubtful->len == 0 || wipe(contents->pack, doubtful);
}

static gboolean covers_histories(const CordonContents *contents)
{
    for (guint i = 0; i < contents->histories->len; i++) {
        if (!cordon_history_covers(contents->histories->pdata[i], contents->cached->notes))
            return FALSE;
    }
    return json_object_size(contents->cached->notes) == contents->histories->len;
}

/* Returns: (nullable): the Stale, if the cached pack will do. */
static GArray *try_reuse(const CordonContents *contents, const GPtrArray *entries)
{
    guint64 drift;

    if (contents->cached == NULL || !covers_histories(contents))
        return NULL;
    g_autoptr(GArray) stale = compare(contents->cached, entries, &drift);

    if (drift > FREE_DRIFT + g_bytes_get_size(contents->cached->disk) / DRIFT_SHARE ||
        !make_harmless(contents, stale))
        return NULL;
    return g_steal_pointer(&stale);
}

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    const struct timespec *one = &(*(CordonEntry *const *)a)->stamp.ctime;
    const struct timespec *other = &(*(CordonEntry *const *)b)->stamp.ctime;

    if (one->tv_sec != other->tv_sec)
        return one->tv_sec < other->tv_sec ? 1 : -1;
    return (int)(other->tv_nsec - one->tv_nsec);
}

/* Marks as `cached` all but the freshest small files, and the folders that those are in. */
static void choose(const GPtrArray *entries)
{
    g_autoptr(GPtrArray) small = g_ptr_array_new();
    g_autoptr(GHashTable) needed =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);

    for (guint i = 0; i < entries->len; i++) {
        CordonEntry *entry = entries->pdata[i];

        entry->cached = !S_ISDIR(entry->stamp.mode);
        if (entry->cached && entry->stamp.size <= FRESH_SIZE)
            g_ptr_array_add(small, entry);
    }
    g_ptr_array_sort(small, compare_newest_first);
    for (guint i = 0; i < MIN(small->len, FRESH_FILES); i++)
        ((CordonEntry *)small->pdata[i])->cached = FALSE;
    for (guint i = entries->len; i-- > 0;) {
        CordonEntry *entry = entries->pdata[i];

        if (entry->path[0] == '\0' || g_hash_table_contains(needed, entry->name))
            entry->cached = TRUE;
        if (entry->cached)
            g_hash_table_add(needed, g_path_get_dirname(entry->name));
    }
}

static gboolean write_pack(const CordonContents *contents, const GPtrArray *entries,
                           const char *file, GError **error)
{
    g_autoptr(CordonDisk) disk = cordon_disk_new(file, error);
    g_autoptr(json_t) notes = json_object();

    if (disk == NULL)
        return FALSE;
    choose(entries);
    for (guint i = 0; i < entries->len; i++) {
        const CordonEntry *entry = entries->pdata[i];

        if (entry->cached && !cordon_disk_add_entry(disk, entry, error))
            return FALSE;
    }
    for (guint i = 0; i < contents->histories->len; i++) {
        cordon_history_note(contents->histories->pdata[i], notes);
        if (!cordon_history_add_objects(contents->histories->pdata[i], NULL, disk, error))
            return FALSE;
    }
    return cordon_disk_finish(disk, notes, error);
}

/* Removes the oldest of the project's packs, if it has too many to gain another. */
static void evict(const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    g_autofree char *oldest = NULL;
    time_t oldest_time = 0;
    const char *name;
    guint count = 0;

    while (dir != NULL && (name = g_dir_read_name(dir)) != NULL) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;

        if (!g_str_has_suffix(name, ".pack") || stat(path, &status) < 0)
            continue;
        /* Each use makes a link, which moves ctime. */
        if (count++ == 0 || status.st_ctime < oldest_time) {
            g_free(oldest);
            oldest = g_steal_pointer(&path);
            oldest_time = status.st_ctime;
        }
    }
    if (count >= KEPT_PACKS)
        unlink(oldest);
}

static GArray *rebuild(CordonContents *contents, const GPtrArray *entries, GError **error)
{
    g_autofree char *file = g_build_filename(contents->folder, "scratch", "new", NULL);
    guint64 drift;

    g_clear_pointer(&contents->cached, cordon_catalog_free);
    unlink(contents->pack);
    evict(contents->folder);
    if (!write_pack(contents, entries, file, error))
        return NULL;
    if (rename(file, contents->pack) < 0) {
        cordon_fail_errno(error, "cannot create %s", contents->pack);
        return NULL;
    }
    contents->cached = cordon_catalog_open(contents->pack, error);
    return contents->cached ? compare(contents->cached, entries, &drift) : NULL;
}

GPtrArray *cordon_cache_update(CordonContents *contents, GError **error)
{
    g_autoptr(GPtrArray) entries = all_entries(contents);
    g_autoptr(GArray) stale = try_reuse(contents, entries);

    if (stale == NULL && (stale = rebuild(contents, entries, error)) == NULL)
        return NULL;
    GPtrArray *gone = g_ptr_array_new();

    for (guint i = 0; i < stale->len; i++) {
        if (g_array_index(stale, Stale, i).entry == NULL)
            g_ptr_array_add(gone, (gpointer)g_array_index(stale, Stale, i).item);
    }
    return gone;
}
