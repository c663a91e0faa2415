#include "image/adopt.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "image/library.h"

enum {
    REGISTRIES_VERSION = 1
};

static gboolean has(const CordonStage *stage, const char *name)
{
    g_autofree char *path = g_build_filename(stage->folder, name, NULL);

    return access(path, F_OK) == 0;
}

static void drop_if_empty(const CordonStage *stage, const char *name)
{
    g_autofree char *path = g_build_filename(stage->folder, name, NULL);
    struct stat info;

    if (stat(path, &info) == 0 && info.st_size == 0)
        unlink(path);
}

static gboolean take_files(const CordonStage *stage, const GArray *files, int spool, GError **error)
{
    for (guint i = 0; i < files->len; i++) {
        const CordonUnpackedFile *file = &g_array_index(files, CordonUnpackedFile, i);
        cordon_autofd int fd = cordon_stage_create(stage, file->name, error);

        if (fd < 0)
            return FALSE;
        if (!cordon_copy_range(spool, (off_t)file->offset, file->size, fd))
            return cordon_fail_errno(error, "cannot store %s", file->name);
    }
    return TRUE;
}

static CordonUnpackReport *read_report(const CordonOutput *output, int spool, GError **error)
{
    struct stat info;

    if (output->status != 0)
        cordon_fail(error, "cordon-unpack failed on it with status %d", output->status);
    else if (fstat(spool, &info) < 0)
        cordon_fail_errno(error, "cannot measure what was unpacked");
    else
        return cordon_unpack_report_read(g_bytes_get_data(output->out, NULL),
                                         g_bytes_get_size(output->out), (guint64)info.st_size,
                                         error);
    return NULL;
}

CordonUnpackReport *cordon_image_unpack(const CordonStage *stage, const char *mode, CordonArch arch,
                                        int input, GError **error)
{
    g_autofree char *program = cordon_helper_path("cordon-unpack");
    g_autofree char *spool_path = g_build_filename(stage->folder, "spool", NULL);
    cordon_autofd int spool = cordon_stage_create(stage, "spool", error);
    cordon_autofd int disk = spool < 0 ? -1 : cordon_stage_create(stage, "disk-0", error);
    cordon_autofd int modules =
        disk < 0 ? -1 : cordon_stage_create(stage, "kernel/modules.erofs", error);
    const int fds[] = {
        input,
        -1,
        -1,
        [CORDON_UNPACK_SPOOL_FD] = spool,
        [CORDON_UNPACK_DISK_FD] = disk,
        [CORDON_UNPACK_MODULES_FD] = modules,
    };
    const CordonSpawn how = {
        .argv = CORDON_STRV(program, mode, cordon_arch_name(arch)),
        .env = CORDON_STRV("LC_ALL=C"),
        .fds = fds,
        .n_fds = G_N_ELEMENTS(fds),
    };
    g_auto(CordonOutput) output = { 0 };

    if (modules < 0 || !cordon_run(&how, NULL, CORDON_UNPACK_REPORT_MAX, &output, error))
        return NULL;
    unlink(spool_path);
    drop_if_empty(stage, "disk-0");
    drop_if_empty(stage, "kernel/modules.erofs");

    g_autoptr(CordonUnpackReport) report = read_report(&output, spool, error);
    if (report == NULL || !take_files(stage, report->files, spool, error))
        return NULL;
    return g_steal_pointer(&report);
}

/* @apt, @npm and @maven grant what tools ask for where nothing is configured. */
gboolean cordon_image_note_registries(const CordonUnpackReport *report, gboolean replace,
                                      GError **error)
{
    g_autofree char *path = cordon_dir_path(CORDON_DIR_DATA, "registries.json", NULL);
    g_autoptr(json_t) registries = json_pack(
        "{s:o, s:o, s:o, s:o}", "apt", cordon_json_from_strv((const char *const *)report->apt),
        "npm", cordon_json_from_strv((const char *const *)report->npm), "yarn",
        cordon_json_from_strv((const char *const *)report->yarn), "maven",
        cordon_json_from_strv((const char *const *)report->maven));

    return (!replace && !cordon_is_missing(path)) ||
           cordon_json_save(path, registries, REGISTRIES_VERSION, error);
}

static gboolean keep_disks(const CordonStage *stage, CordonImage *image, GError **error)
{
    for (;;) {
        g_autofree char *name = g_strdup_printf("disk-%u", image->disks->len);
        if (!has(stage, name))
            return image->disks->len > 0 || cordon_fail(error, "it holds no disk");

        char *path = cordon_stage_keep_disk(stage, name, error);
        if (path == NULL)
            return FALSE;
        g_ptr_array_add(image->disks, path);
    }
}

gboolean cordon_image_adopt(const CordonStage *stage, const CordonUnpackReport *report,
                            const char *name, CordonArch arch, const char *source, GError **error)
{
    g_autoptr(CordonImage) image = cordon_image_new(name, arch);
    gboolean is_default = g_str_equal(name, CORDON_IMAGE_DEFAULT);
    gboolean has_kernel = has(stage, "kernel/vmlinuz") && has(stage, "kernel/modules.erofs");

    if (!cordon_image_catalog_check_name(name, error))
        return FALSE;
    if (is_default && !has_kernel)
        return cordon_fail(error, "the default image needs a kernel; give this one another --name");
    g_strfreev(image->env);
    image->env = g_strdupv(report->env);
    image->config = json_incref(report->config);
    if (!keep_disks(stage, image, error))
        return FALSE;
    if (has_kernel && (image->kernel = cordon_stage_keep_kernel(stage, error)) == NULL)
        return FALSE;
    return (!is_default || cordon_image_note_registries(report, TRUE, error)) &&
           cordon_image_catalog_save(image, source, error);
}
