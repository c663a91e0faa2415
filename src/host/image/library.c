/* The records of images and layers, and pruning what they no longer name. */
#include "image/library.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "image/stage.h"

#define LONE_KERNELS "lone-kernels"
#define KERNEL "kernel"

enum {
    RECORD_VERSION = 1,
    NAME_LENGTH_MAX = 200,
    LAYER_IDLE_SECONDS = 30 * 24 * 3600
};

gboolean cordon_image_catalog_check_name(const char *name, GError **error)
{
    gsize length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:/@");

    if (g_ascii_isalnum(name[0]) && name[length] == '\0' && length <= NAME_LENGTH_MAX)
        return TRUE;
    return cordon_fail(error, "\"%.80s\" cannot name an image: use letters, digits and ._-:/@",
                       name);
}

static char *record_path(const char *shelf, const char *name)
{
    g_autofree char *file = g_strdelimit(g_strconcat(name, ".json", NULL), "/", '+');

    return cordon_dir_path(CORDON_DIR_DATA, shelf, file, NULL);
}

/* Each architecture has names of its own. */
static char *named_path(const char *shelf, const char *name, CordonArch arch)
{
    g_autofree char *qualified = g_strconcat(name, "~", cordon_arch_name(arch), NULL);

    return record_path(shelf, arch == CORDON_ARCH_AMD64 ? name : qualified);
}

static gboolean save(const char *path, CordonArch arch, json_t *record, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    json_object_set_new(record, "arch", json_string(cordon_arch_name(arch)));

    json_object_set_new(record, "created", json_integer(g_get_real_time() / G_USEC_PER_SEC));
    return cordon_make_dir(folder, error) && cordon_json_save(path, record, RECORD_VERSION, error);
}

static void fail_missing(const char *name, CordonArch wanted, GError **error)
{
    for (CordonArch arch = 0; arch < (CordonArch)CORDON_ARCH_COUNT; arch++) {
        g_autofree char *path = named_path("images", name, arch);

        if (access(path, F_OK) == 0) {
            cordon_fail_as(error, CORDON_ERROR_NOT_FOUND,
                           "the image \"%s\" is here for %s, not %s; add --arch %s", name,
                           cordon_arch_name(arch), cordon_arch_name(wanted),
                           cordon_arch_name(arch));
            return;
        }
    }
    cordon_fail_as(error, CORDON_ERROR_NOT_FOUND,
                   "there is no image \"%s\"; see `cordon image ls`, or get it with "
                   "`cordon image pull %s`",
                   name, name);
}

json_t *cordon_image_catalog_load(const char *name, CordonArch arch, GError **error)
{
    g_autofree char *path = named_path("images", name, arch);

    if (!cordon_image_catalog_check_name(name, error))
        return NULL;
    if (access(path, F_OK) < 0) {
        fail_missing(name, arch, error);
        return NULL;
    }
    return cordon_json_load(path, RECORD_VERSION, error);
}

CordonImage *cordon_image_load(const char *name, CordonArch arch, GError **error)
{
    g_autoptr(json_t) record = cordon_image_catalog_load(name, arch, error);

    return record != NULL ? cordon_image_from_json(record, error) : NULL;
}

gboolean cordon_image_exists(const char *name, CordonArch arch)
{
    g_autoptr(CordonImage) image = cordon_image_load(name, arch, NULL);

    return image != NULL;
}

gboolean cordon_image_catalog_save(const CordonImage *image, const char *source, GError **error)
{
    g_autofree char *path = named_path("images", image->name, image->arch);
    g_autofree char *lone = named_path(LONE_KERNELS, KERNEL, image->arch);
    g_autoptr(json_t) record = cordon_image_to_json(image);

    json_object_set_new(record, "source", json_string(source));
    if (!cordon_image_catalog_check_name(image->name, error) ||
        !save(path, image->arch, record, error))
        return FALSE;
    if (g_str_equal(image->name, CORDON_IMAGE_DEFAULT))
        unlink(lone);
    return TRUE;
}

static char *kernel_path(const json_t *record)
{
    const char *id = cordon_json_string(record, "kernel");

    return id != NULL ? cordon_dir_path(CORDON_DIR_DATA, "kernels", id, NULL) : NULL;
}

static char *find_kernel(const char *shelf, const char *name, CordonArch arch)
{
    g_autofree char *path = named_path(shelf, name, arch);
    g_autoptr(json_t) record = cordon_json_load(path, RECORD_VERSION, NULL);
    g_autofree char *folder = kernel_path(record);

    return folder != NULL && access(folder, R_OK) == 0 ? g_steal_pointer(&folder) : NULL;
}

char *cordon_image_catalog_find_kernel(CordonArch arch)
{
    char *folder = find_kernel("images", CORDON_IMAGE_DEFAULT, arch);

    return folder != NULL ? folder : find_kernel(LONE_KERNELS, KERNEL, arch);
}

gboolean cordon_image_catalog_save_kernel(const char *folder, CordonArch arch, GError **error)
{
    g_autofree char *path = named_path(LONE_KERNELS, KERNEL, arch);
    g_autofree char *id = g_path_get_basename(folder);
    g_autoptr(json_t) record =
        json_pack("{s:s, s:s, s:s}", "name", KERNEL, "source", "Debian", "kernel", id);

    return save(path, arch, record, error);
}

void cordon_image_catalog_touch(const char *name, CordonArch arch)
{
    g_autofree char *path = named_path("images", name, arch);

    utimensat(AT_FDCWD, path, NULL, 0);
}

static char *disk_path(const json_t *record, gsize index)
{
    const char *id = json_string_value(json_array_get(json_object_get(record, "disks"), index));

    return id != NULL ? cordon_dir_path(CORDON_DIR_DATA, "disks", id, NULL) : NULL;
}

char *cordon_image_catalog_find_layer(const char *key)
{
    g_autofree char *path = record_path("layers", key);
    g_autoptr(json_t) record = cordon_json_load(path, RECORD_VERSION, NULL);
    g_autofree char *disk = disk_path(record, 0);

    if (disk == NULL || access(disk, R_OK) < 0)
        return NULL;
    utimensat(AT_FDCWD, path, NULL, 0);
    return g_steal_pointer(&disk);
}

gboolean cordon_image_catalog_save_layer(const char *key, const char *title,
                                         const CordonImage *base, const char *disk, GError **error)
{
    g_autofree char *path = record_path("layers", key);
    g_autofree char *id = g_path_get_basename(disk);
    g_autofree char *root = g_path_get_basename(base->disks->pdata[0]);
    g_autoptr(json_t) record =
        json_pack("{s:o, s:s, s:s, s:[s]}", "name", cordon_json_from_bytes(title), "source",
                  base->name, "root", root, "disks", id);

    return save(path, base->arch, record, error);
}

/* Returns: the sorted paths of what lies on @shelf. */
static GPtrArray *list_shelf(const char *shelf, const char *suffix)
{
    g_autofree char *path = cordon_dir_path(CORDON_DIR_DATA, shelf, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(path, name, NULL));
    }
    g_ptr_array_sort(paths, cordon_path_compare);
    return paths;
}

static guint64 size_of(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    struct stat info;
    guint64 size = folder == NULL && stat(path, &info) == 0 ? (guint64)info.st_size : 0;

    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        size += size_of(child);
    }
    return size;
}

static void list_records(json_t *list, const char *shelf, const char *kind)
{
    g_autoptr(GPtrArray) paths = list_shelf(shelf, ".json");

    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(json_t) record = cordon_json_load(paths->pdata[i], RECORD_VERSION, NULL);
        g_autofree char *kernel = g_str_equal(kind, KERNEL) ? kernel_path(record) : NULL;
        guint64 size = kernel != NULL ? size_of(kernel) : 0;
        CordonArch arch;

        if (!cordon_arch_from_json(record, &arch, NULL))
            continue;
        for (gsize n = 0; n < json_array_size(json_object_get(record, "disks")); n++) {
            g_autofree char *disk = disk_path(record, n);
            size += disk != NULL ? size_of(disk) : 0;
        }
        /* A record without these members does not pack, and is left out. */
        json_array_append_new(list, json_pack("{s:s, s:s, s:s, s:s, s:I, s:I}", "kind", kind,
                                              "arch", cordon_arch_name(arch), "name",
                                              cordon_json_string(record, "name"), "source",
                                              cordon_json_string(record, "source"), "created",
                                              (json_int_t)cordon_json_int(record, "created"),
                                              "size", (json_int_t)size));
    }
}

json_t *cordon_image_catalog_list(void)
{
    json_t *list = json_array();

    list_records(list, "images", "image");
    list_records(list, LONE_KERNELS, KERNEL);
    list_records(list, "layers", "layer");
    return list;
}

gboolean cordon_image_catalog_remove_layers(const char *title, CordonArch arch,
                                            const char *kept_key)
{
    g_autofree char *kept = kept_key != NULL ? record_path("layers", kept_key) : NULL;
    g_autoptr(GPtrArray) layers = list_shelf("layers", ".json");
    gboolean removed = FALSE;

    for (guint i = 0; i < layers->len; i++) {
        g_autoptr(json_t) record = cordon_json_load(layers->pdata[i], RECORD_VERSION, NULL);
        CordonArch found;

        if (g_strcmp0(cordon_json_string(record, "name"), title) == 0 &&
            cordon_arch_from_json(record, &found, NULL) && found == arch &&
            g_strcmp0(layers->pdata[i], kept) != 0)
            removed |= unlink(layers->pdata[i]) == 0;
    }
    return removed;
}

gboolean cordon_image_catalog_remove(const char *name, CordonArch arch, GError **error)
{
    g_autofree char *image = named_path("images", name, arch);
    g_autofree char *kernel = named_path(LONE_KERNELS, name, arch);

    return unlink(image) == 0 || unlink(kernel) == 0 ||
           cordon_image_catalog_remove_layers(name, arch, NULL) ||
           cordon_fail(error, "there is no image or layer \"%s\" for %s; see `cordon image ls`",
                       name, cordon_arch_name(arch));
}

static void mark(GHashTable *needed, const json_t *record)
{
    const json_t *disks = json_object_get(record, "disks");

    if (cordon_json_string(record, "kernel") != NULL)
        g_hash_table_add(needed, g_strdup(cordon_json_string(record, "kernel")));
    for (gsize i = 0; i < json_array_size(disks); i++) {
        if (json_is_string(json_array_get(disks, i)))
            g_hash_table_add(needed, g_strdup(json_string_value(json_array_get(disks, i))));
    }
}

static gboolean is_idle(const char *path)
{
    struct stat info;

    return stat(path, &info) < 0 ||
           g_get_real_time() / G_USEC_PER_SEC - info.st_mtime > LAYER_IDLE_SECONDS;
}

static gboolean is_stale(const char *shelf, const char *path, const json_t *record,
                         GHashTable *needed)
{
    const char *root = cordon_json_string(record, "root");

    if (g_str_equal(shelf, "layers"))
        return root == NULL || !g_hash_table_contains(needed, root) || is_idle(path);
    return g_strcmp0(cordon_json_string(record, "source"), CORDON_IMAGE_FROM_DOCKERFILE) == 0 &&
           is_idle(path);
}

/* Fails on a record that cannot be read, a newer cordon's for one: it may need anything. */
static gboolean mark_shelf(GHashTable *needed, const char *shelf)
{
    g_autoptr(GPtrArray) paths = list_shelf(shelf, ".json");

    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(json_t) record = cordon_json_load(paths->pdata[i], RECORD_VERSION, NULL);

        if (record == NULL)
            return FALSE;
        if (is_stale(shelf, paths->pdata[i], record, needed))
            unlink(paths->pdata[i]);
        else
            mark(needed, record);
    }
    return TRUE;
}

static guint64 sweep(GHashTable *needed, const char *shelf)
{
    g_autoptr(GPtrArray) paths = list_shelf(shelf, "");
    guint64 freed = 0;

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *id = g_path_get_basename(paths->pdata[i]);
        guint64 size = size_of(paths->pdata[i]);

        if (!g_hash_table_contains(needed, id) && cordon_remove_tree(paths->pdata[i], NULL))
            freed += size;
    }
    return freed;
}

guint64 cordon_image_prune(const char *const *pinned)
{
    g_autoptr(GHashTable) needed =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    cordon_autofd int lock = cordon_stage_exclude();

    if (lock < 0 || !mark_shelf(needed, "images") || !mark_shelf(needed, LONE_KERNELS) ||
        !mark_shelf(needed, "layers"))
        return 0;
    for (; pinned != NULL && *pinned != NULL; pinned++)
        g_hash_table_add(needed, g_path_get_basename(*pinned));
    return sweep(needed, "disks") + sweep(needed, "kernels");
}
