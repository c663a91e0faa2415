/* Splits mmdebstrap's tar into the root tree and the kernel that data/bootstrap.sh put in it. */
#include "unpack/unpack.h"

#include "base/error.h"
#include "base/json.h"

#define KERNEL ".cordon/"
#define MODULES KERNEL "modules/"

typedef struct {
    CordonArchive *tar;
    CordonErofs *root, *modules;
    CordonSlice *spool;
    json_t *files;
} Split;

static gboolean route(const Split *split, struct archive_entry *entry, GError **error)
{
    g_autofree char *path = cordon_flatten_path(archive_entry_pathname(entry), error);
    CordonSlice slice;

    if (path == NULL)
        return FALSE;
    if (g_str_has_prefix(path, MODULES))
        return cordon_flatten_entry(split->modules, split->tar, entry, path + strlen(MODULES),
                                    error);
    if (!g_str_has_prefix(path, KERNEL))
        return g_str_equal(path, ".cordon") ||
               cordon_flatten_entry(split->root, split->tar, entry, path, error);
    if (archive_entry_filetype(entry) != AE_IFREG)
        return TRUE;
    if (!cordon_spool_entry(split->spool, split->tar, &slice, error))
        return FALSE;

    g_autofree char *name = g_strconcat("kernel/", path + strlen(KERNEL), NULL);
    json_object_set_new(split->files, name, cordon_slice_to_json(&slice));
    return TRUE;
}

json_t *cordon_bootstrap_split(int tar_fd, CordonSlice *spool, int disk_fd, int modules_fd,
                               GError **error)
{
    g_autoptr(CordonArchive) tar = cordon_tar_open_stream(tar_fd, error);
    g_autoptr(CordonErofs) root = cordon_erofs_new(disk_fd);
    g_autoptr(CordonErofs) modules = cordon_erofs_new(modules_fd);
    g_autoptr(json_t) files = json_object();
    const Split split = { tar, root, modules, spool, files };
    struct archive_entry *entry;

    if (tar == NULL)
        return NULL;
    do {
        if (!cordon_tar_next(tar, &entry, error) || (entry != NULL && !route(&split, entry, error)))
            return NULL;
    } while (entry != NULL);
    if (!cordon_erofs_finish(root, error) || !cordon_erofs_finish(modules, error))
        return NULL;
    return json_pack("{s:O}", "files", files);
}
