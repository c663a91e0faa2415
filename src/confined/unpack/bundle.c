/* Random access to the files of an image, whether they came in a folder or in an archive. */
#include "unpack/unpack.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"

enum {
    FILES_MAX = 4096,
    LAYOUT_DEPTH = 2 /* blobs/sha256/ */
};

static GHashTable *bundle_new(void)
{
    return g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
}

static gboolean add(GHashTable *bundle, const char *name, const CordonSlice *slice, GError **error)
{
    if (g_hash_table_size(bundle) >= FILES_MAX)
        return cordon_fail(error, "more than %d files: this is not an image", FILES_MAX);
    g_hash_table_replace(bundle, g_strdup(name), g_memdup2(slice, sizeof *slice));
    return TRUE;
}

/* Takes @fd. The files stay open, as nothing can be opened once the process is confined. */
static gboolean add_folder(GHashTable *bundle, int fd, const char *prefix, int depth,
                           GError **error)
{
    DIR *folder = fdopendir(fd);
    gboolean ok = TRUE;

    if (folder == NULL)
        return cordon_fail_errno(error, "cannot list the folder");
    for (struct dirent *entry; ok && (entry = readdir(folder)) != NULL;) {
        struct stat info;
        if (entry->d_name[0] == '.' || fstatat(fd, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (!S_ISREG(info.st_mode) && !(S_ISDIR(info.st_mode) && depth > 0))
            continue;

        g_autofree char *name = g_build_filename(prefix, entry->d_name, NULL);
        int child = openat(fd, entry->d_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (child < 0)
            ok = cordon_fail_errno(error, "cannot open %s", name);
        else if (S_ISDIR(info.st_mode))
            ok = add_folder(bundle, child, name, depth - 1, error);
        else
            ok = add(bundle, name, &(CordonSlice){ child, 0, (guint64)info.st_size }, error);
    }
    closedir(folder);
    return ok;
}

GHashTable *cordon_bundle_from_folder(int fd, GError **error)
{
    g_autoptr(GHashTable) bundle = bundle_new();

    return add_folder(bundle, dup(fd), "", LAYOUT_DEPTH, error) ? g_steal_pointer(&bundle) : NULL;
}

/* Names are only keys here. Seen from a root, "./a", "a" and "b/../a" are the same key. */
static char *key_of(const char *folder, const char *name)
{
    g_autofree char *joined = g_build_filename("/", folder, name, NULL);
    g_autofree char *absolute = g_canonicalize_filename(joined, "/");

    return g_strdup(absolute + 1);
}

/* `docker save` stores a repeated layer once, and links to it. */
static gboolean add_links(GHashTable *bundle, const GPtrArray *links, GError **error)
{
    for (guint i = 0; i < links->len; i += 2) {
        const CordonSlice *slice = g_hash_table_lookup(bundle, links->pdata[i + 1]);
        if (slice != NULL && !add(bundle, links->pdata[i], slice, error))
            return FALSE;
    }
    return TRUE;
}

static void note_link(GPtrArray *links, const char *name, const char *folder, const char *target)
{
    if (target == NULL || links->len >= 2 * FILES_MAX)
        return;
    g_ptr_array_add(links, g_strdup(name));
    g_ptr_array_add(links, key_of(folder, target));
}

GHashTable *cordon_bundle_from_archive(int fd, CordonSlice *spool, GError **error)
{
    g_autoptr(GHashTable) bundle = bundle_new();
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(CordonArchive) tar = cordon_tar_open_stream(fd, error);
    struct archive_entry *entry;

    while (tar != NULL && cordon_tar_next(tar, &entry, error)) {
        if (entry == NULL)
            return add_links(bundle, links, error) ? g_steal_pointer(&bundle) : NULL;

        g_autofree char *name = key_of("", archive_entry_pathname(entry));
        g_autofree char *folder = g_path_get_dirname(name);
        CordonSlice slice;

        note_link(links, name, folder, archive_entry_symlink(entry));
        note_link(links, name, "", archive_entry_hardlink(entry));
        if (archive_entry_filetype(entry) == AE_IFREG &&
            (!cordon_spool_entry(spool, tar, &slice, error) || !add(bundle, name, &slice, error)))
            break;
    }
    return NULL;
}

const CordonSlice *cordon_bundle_find(GHashTable *bundle, const char *name, GError **error)
{
    g_autofree char *key = key_of("", name);
    const CordonSlice *slice = g_hash_table_lookup(bundle, key);

    if (slice == NULL)
        cordon_fail(error, "the image is truncated or incomplete: it lacks %.100s", name);
    return slice;
}
