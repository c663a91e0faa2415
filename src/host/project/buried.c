#include "project/buried.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/process.h"

/* These are huge, and full of files that a pattern such as "*.pem" was not written for. */
static gboolean is_made_by_a_tool(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);

    return g_strv_contains(CORDON_STRV(".git", "node_modules", ".venv", "venv", "site-packages",
                                       "__pycache__", ".tox", "vendor", "target", "build", "dist",
                                       ".next", ".gradle", ".cache"),
                           name);
}

static gboolean is_folder(DIR *dir, const struct dirent *child)
{
    struct stat status;

    if (child->d_type != DT_UNKNOWN)
        return child->d_type == DT_DIR;
    return fstatat(dirfd(dir), child->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

static void search_folder(CordonInventory *inventory, const char *path, GPtrArray *queue)
{
    if (is_made_by_a_tool(path) && !cordon_globs_lead_into(inventory->hide, path))
        return;
    int fd = cordon_open_beneath(inventory->root, path, O_RDONLY | O_DIRECTORY, 0);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    const struct dirent *child;

    if (dir == NULL) {
        cordon_close(&fd);
        return;
    }
    while ((child = readdir(dir)) != NULL) {
        if (g_str_equal(child->d_name, ".") || g_str_equal(child->d_name, ".."))
            continue;
        g_autofree char *inner = g_build_filename(path, child->d_name, NULL);
        gboolean folder = is_folder(dir, child);

        if (cordon_globs_match(inventory->hide, inner, folder))
            g_ptr_array_add(inventory->buried, g_steal_pointer(&inner));
        else if (folder)
            g_ptr_array_add(queue, g_steal_pointer(&inner));
    }
    closedir(dir);
}

void cordon_buried_find(CordonInventory *inventory)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; !cordon_globs_empty(inventory->hide) && i < inventory->left_out->len; i++) {
        const CordonLeftOut *out = inventory->left_out->pdata[i];

        if (out->folder && (out->reason == CORDON_OUT_IGNORED || cordon_left_out_is_secret(out)))
            g_ptr_array_add(queue, g_strdup(out->path));
    }
    while (queue->len > 0) {
        g_autofree char *path = g_ptr_array_steal_index(queue, queue->len - 1);

        search_folder(inventory, path, queue);
    }
}
