#include "vm/boot.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "vm/programs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is one hole, so there is nothing to zero; and fewer blocks written are fewer to copy. */
static const char features[] =
    "none,has_journal,ext_attr,dir_index,filetype,extent,flex_bg,sparse_super,sparse_super2,"
    "large_file,huge_file,uninit_bg,dir_nlink,extra_isize";
static const char options[] = "assume_storage_prezeroed=1,nodiscard,num_backup_sb=0,root_owner=0:0";

static void pad(GString *archive)
{
    while (archive->len % 4 != 0)
        g_string_append_c(archive, '\0');
}

/* One member of a "newc" cpio archive. The only device needed is the console, 5:1. */
static void add_member(GString *archive, const char *name, guint mode, const char *data, gsize size)
{
    g_string_append_printf(archive, "070701%08x%08x%08x%08x%08x%08x%08zx%08x%08x%08x%08x%08zx%08x",
                           0, mode, 0, 0, 1, 0, size, 0, 0, S_ISCHR(mode) ? 5 : 0,
                           S_ISCHR(mode) ? 1 : 0, strlen(name) + 1, 0);
    g_string_append_len(archive, name, (gssize)strlen(name) + 1);
    pad(archive);
    g_string_append_len(archive, data, (gssize)size);
    pad(archive);
}

static gboolean add_file(GString *archive, const char *name, const char *path, GError **error)
{
    g_autofree char *data = NULL;
    gsize size;

    if (!g_file_get_contents(path, &data, &size, error))
        return FALSE;
    add_member(archive, name, S_IFREG | 0755, data, size);
    return TRUE;
}

static gboolean add_modules(GString *archive, const char *kernel, GError **error)
{
    g_autofree char *folder = g_build_filename(kernel, "boot", NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    const char *name;

    if (dir == NULL)
        return FALSE;
    add_member(archive, "modules", S_IFDIR | 0755, "", 0);
    while ((name = g_dir_read_name(dir)) != NULL) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *member = g_build_filename("modules", name, NULL);

        if (!add_file(archive, member, path, error))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_boot_write_initramfs(const CordonMachine *machine, const char *path, GError **error)
{
    g_autofree char *init = cordon_vm_find_init(machine->arch, error);
    g_autoptr(GString) archive = g_string_new(NULL);

    add_member(archive, "dev", S_IFDIR | 0755, "", 0);
    add_member(archive, "dev/console", S_IFCHR | 0600, "", 0);
    if (init == NULL || !add_file(archive, "init", init, error) ||
        !add_modules(archive, machine->kernel, error))
        return FALSE;
    add_member(archive, "TRAILER!!!", 0, "", 0);
    return cordon_write_unsynced(path, archive->str, archive->len, error);
}

gboolean cordon_boot_make_empty(const char *path, guint64 size, GError **error)
{
    cordon_autofd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd < 0 || ftruncate(fd, (off_t)size) < 0)
        return cordon_fail_errno(error, "cannot create %s", path);
    return TRUE;
}

gboolean cordon_boot_make_scratch(const CordonMachine *machine, const char *path, GError **error)
{
    g_autofree char *unfinished = g_strconcat(path, ".new", NULL);
    g_autofree char *mke2fs = NULL;
    g_autoptr(GBytes) output = NULL;

    if (!cordon_is_missing(path))
        return TRUE;
    mke2fs = cordon_find_program("mke2fs", "e2fsprogs", error);
    if (mke2fs == NULL || !cordon_boot_make_empty(unfinished, machine->disk, error))
        return FALSE;

    const CordonSpawn format = {
        .argv = CORDON_STRV(mke2fs, "-qF", "-b4096", "-I256", "-i8192", "-m0", "-O", features, "-E",
                            options, unfinished),
        .env = CORDON_STRV("MKE2FS_CONFIG=/dev/null"),
    };
    output = cordon_run_checked(&format, 65536, error);
    if (output == NULL)
        return FALSE;
    if (rename(unfinished, path) < 0)
        return cordon_fail_errno(error, "cannot create %s", path);
    return TRUE;
}
