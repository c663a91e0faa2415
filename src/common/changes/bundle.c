#include "changes/bundle.h"

#include "base/error.h"
#include "base/file.h"
#include "changes/worktree.h"

#include <fcntl.h>
#include <unistd.h>

struct CordonBundle {
    int reader, writer;
};

CordonBundle *cordon_bundle_new(void)
{
    return g_memdup2(&(CordonBundle){ -1, -1 }, sizeof(CordonBundle));
}

void cordon_bundle_free(CordonBundle *bundle)
{
    cordon_close(&bundle->reader);
    cordon_close(&bundle->writer);
    g_free(bundle);
}

char *cordon_spot_file(const CordonSpot *spot)
{
    return g_strdup_printf("%s/%s/%u", spot->folder, spot->kind, spot->number);
}

static gboolean have_open(int *fd, const char *folder, int flags)
{
    if (*fd < 0) {
        g_autofree char *file = g_build_filename(folder, CORDON_BUNDLE, NULL);

        *fd = open(file, flags | O_CLOEXEC, 0600);
    }
    return *fd >= 0;
}

gboolean cordon_bundle_put(CordonBundle *bundle, CordonSpot *spot, GBytes *bytes, GError **error)
{
    spot->place = 0;
    spot->size = g_bytes_get_size(bytes);
    if (spot->size > CORDON_BUNDLED_MAX) {
        g_autofree char *file = cordon_spot_file(spot);

        return cordon_content_store(file, bytes, error);
    }

    off_t end = have_open(&bundle->writer, spot->folder, O_WRONLY | O_CREAT | O_APPEND) &&
                        cordon_write_all(bundle->writer, g_bytes_get_data(bytes, NULL), spot->size)
                    ? lseek(bundle->writer, 0, SEEK_CUR)
                    : -1;
    if (end < 0)
        return cordon_worktree_fail(error, "write to", spot->folder);
    spot->place = (guint64)end - spot->size + 1;
    return TRUE;
}

GBytes *cordon_bundle_map_file(const char *file, guint64 size, GError **error)
{
    g_autoptr(GBytes) bytes = cordon_content_map(file, error);

    /* A journal of version 1 has no sizes. */
    if (bytes == NULL || size == 0 || g_bytes_get_size(bytes) == size)
        return g_steal_pointer(&bytes);
    cordon_fail(error, "%s is damaged", file);
    return NULL;
}

GBytes *cordon_bundle_get(CordonBundle *bundle, const CordonSpot *spot, GError **error)
{
    if (spot->place == 0) {
        g_autofree char *file = cordon_spot_file(spot);

        return cordon_bundle_map_file(file, spot->size, error);
    }

    gsize size = MIN(spot->size, CORDON_BUNDLED_MAX);
    g_autofree char *bytes = g_malloc0(size + 1);
    ssize_t count = have_open(&bundle->reader, spot->folder, O_RDONLY)
                        ? pread(bundle->reader, bytes, size, (off_t)(spot->place - 1))
                        : -1;

    if (count < 0)
        cordon_worktree_fail(error, "read from", spot->folder);
    else if ((guint64)count != spot->size)
        cordon_fail(error, "%s/%s is damaged", spot->folder, CORDON_BUNDLE);
    else
        return g_bytes_new_take(g_steal_pointer(&bytes), size);
    return NULL;
}
