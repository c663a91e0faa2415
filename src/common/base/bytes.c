#include "base/bytes.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Giving back pages of the heap would zero them, so the large mappings are listed. */
static GMutex lock;
static GSList *mappings; /* GMappedFile */

static void unmap(gpointer file)
{
    g_mutex_lock(&lock);
    mappings = g_slist_remove(mappings, file);
    g_mutex_unlock(&lock);
    g_mapped_file_unref(file);
}

GBytes *cordon_bytes_map(int fd, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, error);

    if (file == NULL)
        return NULL;

    gsize size = g_mapped_file_get_length(file);
    /* An empty mapping has no address, which memcmp() and its kin may not be given. */
    if (size == 0)
        return g_bytes_new_static("", 0);
    if (size < CORDON_PIECE_SIZE)
        return g_mapped_file_get_bytes(file);
    g_mutex_lock(&lock);
    mappings = g_slist_prepend(mappings, file);
    g_mutex_unlock(&lock);
    return g_bytes_new_with_free_func(g_mapped_file_get_contents(file), size, unmap,
                                      g_mapped_file_ref(file));
}

void cordon_bytes_release(const void *start, gsize size)
{
    if (size < CORDON_PIECE_SIZE)
        return;
    g_mutex_lock(&lock);
    for (const GSList *item = mappings; item != NULL; item = item->next) {
        char *mapped = g_mapped_file_get_contents(item->data);
        gsize offset = (guintptr)start - (guintptr)mapped,
              into_page = offset % (gsize)getpagesize();

        if (offset < g_mapped_file_get_length(item->data))
            madvise(mapped + offset - into_page, size + into_page, MADV_DONTNEED);
    }
    g_mutex_unlock(&lock);
}

gboolean cordon_bytes_walk(const void *start, gsize size, CordonPieceFunc func, gpointer data)
{
    for (gsize done = 0; done < size; done += CORDON_PIECE_SIZE) {
        const char *piece = (const char *)start + done;
        gsize count = MIN(size - done, CORDON_PIECE_SIZE);

        if (!func(piece, count, data))
            return FALSE;
        cordon_bytes_release(piece, count);
    }
    return TRUE;
}

static gboolean matches(const void *piece, gsize size, gpointer data)
{
    const char **other = data;
    gboolean same = memcmp(piece, *other, size) == 0;

    cordon_bytes_release(*other, size);
    *other += size;
    return same;
}

gboolean cordon_bytes_start_with(GBytes *bytes, GBytes *start)
{
    const char *other = g_bytes_get_data(bytes, NULL);

    return g_bytes_get_size(start) <= g_bytes_get_size(bytes) &&
           cordon_bytes_walk(g_bytes_get_data(start, NULL), g_bytes_get_size(start), matches,
                             &other);
}

gboolean cordon_bytes_equal(GBytes *one, GBytes *other)
{
    return g_bytes_get_size(one) == g_bytes_get_size(other) && cordon_bytes_start_with(one, other);
}

static gboolean feed(const void *piece, gsize size, gpointer sum)
{
    g_checksum_update(sum, piece, (gssize)size);
    return TRUE;
}

void cordon_bytes_feed(GChecksum *sum, GBytes *bytes)
{
    cordon_bytes_walk(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), feed, sum);
}

char *cordon_bytes_sha256(GBytes *bytes)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    cordon_bytes_feed(sum, bytes);
    return g_strdup(g_checksum_get_string(sum));
}
