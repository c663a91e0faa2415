/* The trusted side of cordon-unpack: runs it, and takes from its report only what is expected. */
#include "image/source.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"

#define FILE_NAMES \
    "\\A(disk-[0-9]{1,2}|kernel/(vmlinuz|modules\\.erofs|release|apt-sources|npm-registry|" \
    "boot/[0-9]+-[\\w-]+\\.ko(\\.xz|\\.zst|\\.gz)?))\\z"

enum {
    REPORT_MAX = 1024 * 1024,
    FACT_MAX = 4096,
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

static gboolean take_files(const CordonStage *stage, json_t *files, int spool, GError **error)
{
    const char *name;
    json_t *slice;

    json_object_foreach (files, name, slice) {
        if (!g_regex_match_simple(FILE_NAMES, name, 0, 0))
            return cordon_fail(error, "it holds an unexpected file, \"%.80s\"", name);

        cordon_autofd int fd = cordon_stage_create(stage, name, error);
        if (fd < 0)
            return FALSE;
        if (!cordon_copy_range(spool, json_integer_value(json_array_get(slice, 0)),
                               (guint64)json_integer_value(json_array_get(slice, 1)), fd))
            return cordon_fail_errno(error, "cannot store %s", name);
    }
    return TRUE;
}

static json_t *parse_report(const CordonOutput *output, GError **error)
{
    json_t *report =
        output->status == 0 ? json_loads(g_bytes_get_data(output->out, NULL), 0, NULL) : NULL;

    if (report == NULL && output->status == 1)
        cordon_fail(error, "%s", output->err);
    else if (report == NULL)
        cordon_fail(error, "cordon-unpack failed on it with status %d", output->status);
    return report;
}

json_t *cordon_image_unpack(const CordonStage *stage, const char *mode, int input, GError **error)
{
    g_autofree char *program = cordon_helper_path("cordon-unpack");
    cordon_autofd int spool = cordon_stage_create(stage, "spool", error);
    cordon_autofd int disk = spool < 0 ? -1 : cordon_stage_create(stage, "disk-0", error);
    cordon_autofd int modules =
        disk < 0 ? -1 : cordon_stage_create(stage, "kernel/modules.erofs", error);
    const int fds[] = { input, -1, -1, spool, disk, modules };
    const CordonSpawn how = {
        .argv = CORDON_STRV(program, mode),
        .env = CORDON_STRV("LC_ALL=C"),
        .fds = fds,
        .n_fds = G_N_ELEMENTS(fds),
    };
    g_auto(CordonOutput) output = { 0 };

    if (modules < 0 || !cordon_run(&how, NULL, REPORT_MAX, &output, error))
        return NULL;
    drop_if_empty(stage, "disk-0");
    drop_if_empty(stage, "kernel/modules.erofs");

    g_autoptr(json_t) report = parse_report(&output, error);
    if (report == NULL || !take_files(stage, json_object_get(report, "files"), spool, error))
        return NULL;
    return g_steal_pointer(&report);
}

static json_t *read_fact(const char *kernel, const char *name)
{
    g_autofree char *path = g_build_filename(kernel, name, NULL);
    g_autofree char *text = NULL;
    gsize size;

    if (!g_file_get_contents(path, &text, &size, NULL) || size > FACT_MAX)
        return json_array();

    g_auto(GStrv) lines = g_strsplit(g_strstrip(text), "\n", -1);
    return cordon_json_from_strv((const char *const *)lines);
}

/* The presets @apt and @npm grant what the default image's own tools would ask for. */
static gboolean save_registries(const char *kernel, GError **error)
{
    g_autofree char *path = cordon_path(CORDON_DIR_DATA, "registries.json", NULL);
    g_autoptr(json_t) registries = json_pack("{s:o, s:o}", "apt", read_fact(kernel, "apt-sources"),
                                             "npm", read_fact(kernel, "npm-registry"));

    return cordon_json_save(path, registries, REGISTRIES_VERSION, error);
}

static void take_env(CordonImage *image, const json_t *list)
{
    for (gsize i = 0; i < json_array_size(list); i++) {
        const char *entry = json_string_value(json_array_get(list, i));
        const char *equals = entry != NULL ? strchr(entry, '=') : NULL;

        if (equals != NULL && equals != entry) {
            g_autofree char *name = g_strndup(entry, (gsize)(equals - entry));
            image->env = g_environ_setenv(image->env, name, equals + 1, TRUE);
        }
    }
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

gboolean cordon_image_adopt(const CordonStage *stage, const json_t *report, const char *name,
                            const char *source, GError **error)
{
    g_autoptr(CordonImage) image = cordon_image_new(name);
    gboolean is_default = g_str_equal(name, CORDON_IMAGE_DEFAULT);
    gboolean has_kernel = has(stage, "kernel/vmlinuz") && has(stage, "kernel/modules.erofs");

    if (!cordon_catalog_check_name(name, error))
        return FALSE;
    if (is_default && !has_kernel)
        return cordon_fail(error, "the default image needs a kernel; give this one another --name");
    take_env(image, json_object_get(report, "env"));
    if (!keep_disks(stage, image, error))
        return FALSE;
    if (has_kernel && (image->kernel = cordon_stage_keep_kernel(stage, error)) == NULL)
        return FALSE;
    return (!is_default || save_registries(image->kernel, error)) &&
           cordon_catalog_save(image, source, error);
}
