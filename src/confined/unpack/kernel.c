/*
 * A kernel's folder from its package alone. A package has no index of its modules, and there is no
 * guest yet to run depmod, so this writes the two text files that cordon-init's modprobe reads.
 */
#include "unpack/deb.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"

#define MODULES "usr/lib/modules/"

enum {
    MODULES_MAX = 8192
};

typedef struct {
    char *path; /* beneath the release's folder */
    GStrv depends;
    CordonSlice file;
} Module;

typedef struct {
    CordonSlice *spool;
    CordonErofs *disk;
    json_t *files;
    char *release;
    GHashTable *modules; /* name -> Module */
    GString *aliases;
} Kernel;

static void module_free(gpointer data)
{
    Module *module = data;

    g_free(module->path);
    g_strfreev(module->depends);
    g_free(module);
}

/* Returns: a little-endian number of the file @elf, or 0 if it would lie outside. */
static guint64 number_at(const GString *elf, guint64 offset, guint width)
{
    guint64 value = 0;

    if (offset > elf->len || width > elf->len - offset)
        return 0;
    while (width-- > 0)
        value = value << 8 | (guchar)elf->str[offset + width];
    return value;
}

/* Sets @start and @end to the bounds of the section .modinfo in a 64-bit @elf. */
static gboolean find_modinfo(const GString *elf, guint64 *start, guint64 *end)
{
    enum {
        TABLE = 0x28,
        COUNT = 0x3c,
        NAMES = 0x3e, /* in the file's header */
        NAME = 0,
        OFFSET = 0x18,
        SIZE = 0x20,
        ENTRY = 0x40 /* in a section's */
    };
    guint64 table = number_at(elf, TABLE, 8);
    guint64 names = number_at(elf, table + number_at(elf, NAMES, 2) * ENTRY + OFFSET, 8);

    for (guint64 i = 0; i < number_at(elf, COUNT, 2); i++) {
        guint64 section = table + i * ENTRY, name = names + number_at(elf, section + NAME, 4);

        *start = number_at(elf, section + OFFSET, 8);
        *end = *start + number_at(elf, section + SIZE, 8);
        if (name < elf->len && g_str_equal(elf->str + name, ".modinfo"))
            return *end <= elf->len;
    }
    return FALSE;
}

/* Names treat - and _ alike. */
static char *name_of(const char *path)
{
    char *name = g_path_get_basename(path);

    name[strcspn(name, ".")] = '\0';
    return g_strdelimit(name, "-", '_');
}

static gboolean read_modinfo(const Kernel *kernel, Module *module, GError **error)
{
    CordonSlice scratch = *kernel->spool, plain;
    g_autofree char *bytes = cordon_spool_decompress(&scratch, &module->file, &plain, error)
                                 ? cordon_slice_read(&plain, error)
                                 : NULL;
    g_autofree char *name = name_of(module->path);
    guint64 next, end;

    if (bytes == NULL)
        return FALSE;
    if (!find_modinfo(&(GString){ .str = bytes, .len = plain.size }, &next, &end))
        return cordon_fail(error, "%.100s is not a kernel module", module->path);
    for (; next < end; next += strlen(bytes + next) + 1) {
        char *fact = bytes + next;

        if (g_str_has_prefix(fact, "alias="))
            g_string_append_printf(kernel->aliases, "alias %s %s\n", strchr(fact, '=') + 1, name);
        if (g_str_has_prefix(fact, "depends=") && module->depends == NULL)
            module->depends = g_strsplit(g_strdelimit(strchr(fact, '=') + 1, "-", '_'), ",", -1);
    }
    return TRUE;
}

static gboolean add_file(const Kernel *kernel, const char *name, const char *bytes, gsize size,
                         GError **error)
{
    g_autofree char *path = g_build_filename(kernel->release, name, NULL);

    return cordon_erofs_add(kernel->disk, path, &(CordonErofsStat){ .mode = S_IFREG | 0644 },
                            error) &&
           cordon_erofs_write(kernel->disk, bytes, size, error);
}

static gboolean add_module(const Kernel *kernel, CordonArchive *tar, const char *path,
                           GError **error)
{
    Module *module = g_new0(Module, 1);

    module->path = g_strdup(path);
    g_hash_table_replace(kernel->modules, name_of(path), module);
    if (g_hash_table_size(kernel->modules) > MODULES_MAX)
        return cordon_fail(error, "it has over %d modules", MODULES_MAX);

    g_autofree char *bytes = cordon_spool_entry(kernel->spool, tar, &module->file, error)
                                 ? cordon_slice_read(&module->file, error)
                                 : NULL;
    return bytes != NULL && add_file(kernel, path, bytes, module->file.size, error) &&
           read_modinfo(kernel, module, error);
}

static gboolean visit(CordonArchive *tar, struct archive_entry *entry, const char *path, void *data,
                      GError **error)
{
    Kernel *kernel = data;
    CordonSlice image;

    if (archive_entry_filetype(entry) != AE_IFREG)
        return TRUE;
    if (g_str_has_prefix(path, "boot/vmlinuz-")) {
        if (!cordon_spool_entry(kernel->spool, tar, &image, error))
            return FALSE;
        json_object_set_new(kernel->files, "kernel/vmlinuz", cordon_slice_to_json(&image));
    }
    if (!g_str_has_prefix(path, MODULES))
        return TRUE;

    const char *release = path + strlen(MODULES), *slash = strchr(release, '/');
    if (slash == NULL || strstr(slash, ".ko") == NULL)
        return cordon_flatten_entry(kernel->disk, tar, entry, release, error);
    if (kernel->release == NULL)
        kernel->release = g_strndup(release, (gsize)(slash - release));
    return add_module(kernel, tar, slash + 1, error);
}

/* Adds to @order what @name needs, and then itself. One that has no file is built in. */
static void add_in_order(const Kernel *kernel, const char *name, GHashTable *seen, GPtrArray *order)
{
    Module *module = g_hash_table_lookup(kernel->modules, name);

    if (module == NULL || !g_hash_table_add(seen, module))
        return;
    for (char **needed = module->depends; needed != NULL && *needed != NULL; needed++)
        add_in_order(kernel, *needed, seen, order);
    g_ptr_array_add(order, module);
}

static GPtrArray *loading_order(const Kernel *kernel, const char *const *names)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *order = g_ptr_array_new();

    for (; *names != NULL; names++)
        add_in_order(kernel, *names, seen, order);
    return order;
}

static gboolean add_indexes(const Kernel *kernel, GError **error)
{
    g_autoptr(GPtrArray) names = cordon_path_keys(kernel->modules);
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < names->len; i++) {
        g_autoptr(GPtrArray) order =
            loading_order(kernel, (const char *[]){ names->pdata[i], NULL });

        for (guint left = order->len; left > 0; left--)
            g_string_append_printf(text, left == order->len ? "%s:" : " %s",
                                   ((Module *)order->pdata[left - 1])->path);
        g_string_append_c(text, '\n');
    }
    return add_file(kernel, "modules.dep", text->str, text->len, error) &&
           add_file(kernel, "modules.alias", kernel->aliases->str, kernel->aliases->len, error);
}

static void list_boot_modules(const Kernel *kernel)
{
    g_auto(GStrv) names = g_strsplit(CORDON_DEBIAN_BOOT_MODULES, " ", -1);
    g_autoptr(GPtrArray) order = loading_order(kernel, (const char *const *)names);

    for (guint i = 0; i < order->len; i++) {
        const Module *module = order->pdata[i];
        g_autofree char *file = g_path_get_basename(module->path);
        g_autofree char *name = g_strdup_printf("kernel/boot/%u-%s", 10 + i, file);

        json_object_set_new(kernel->files, name, cordon_slice_to_json(&module->file));
    }
}

gboolean cordon_kernel_unpack(const CordonDeb *deb, CordonSlice *spool, int modules_fd,
                              json_t *files, GError **error)
{
    g_autoptr(CordonErofs) disk = cordon_erofs_new(modules_fd);
    g_autoptr(GHashTable) modules =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, module_free);
    g_autoptr(GString) aliases = g_string_new(NULL);
    Kernel kernel = { spool, disk, files, NULL, modules, aliases };
    gboolean walked = cordon_deb_walk(deb, visit, &kernel, error);
    g_autofree char *release = kernel.release;

    if (!walked)
        return FALSE;
    if (release == NULL || json_object_get(files, "kernel/vmlinuz") == NULL)
        return cordon_fail(error, "it holds no kernel with modules");
    list_boot_modules(&kernel);
    return add_indexes(&kernel, error) && cordon_erofs_finish(disk, error);
}
