#include "image/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/process.h"
#include "image/adopt.h"
#include "image/library.h"

/* The name inside an archive is a stranger's choice, so it may not displace an image. */
static char *choose_name(const CordonUnpackReport *report, const char *path, CordonArch arch,
                         GError **error)
{
    g_autofree char *file = g_path_get_basename(path);
    const char *name = report->name;

    file[strcspn(file, ".")] = '\0';
    if (name == NULL)
        name = file;
    if (!cordon_image_catalog_check_name(name, NULL)) {
        cordon_fail(error, "it needs a name; give one with --name");
        return NULL;
    }

    g_autoptr(json_t) existing = cordon_image_catalog_load(name, arch, NULL);
    if (existing != NULL) {
        cordon_fail(error, "there is an image \"%s\" already; replace it with --name %s", name,
                    name);
        return NULL;
    }
    return g_strdup(name);
}

static char *import(const CordonStage *stage, const char *path, int piped, const char *name,
                    CordonArch arch, const char *source, GError **error)
{
    cordon_autofd int input = g_str_equal(path, "-") ? fcntl(piped, F_DUPFD_CLOEXEC, 0)
                                                     : open(path, O_RDONLY | O_CLOEXEC);
    if (input < 0) {
        cordon_fail(error, "%s", g_strerror(errno));
        return NULL;
    }

    g_autoptr(CordonUnpackReport) report = cordon_image_unpack(stage, "import", arch, input, error);
    if (report == NULL)
        return NULL;

    g_autofree char *chosen =
        name != NULL ? g_strdup(name) : choose_name(report, path, arch, error);
    if (chosen == NULL || !cordon_image_adopt(stage, report, chosen, arch, source, error))
        return NULL;
    return g_steal_pointer(&chosen);
}

char *cordon_image_import(const char *path, int piped, const char *name, CordonArch arch,
                          GError **error)
{
    if (name != NULL && !cordon_image_catalog_check_name(name, error))
        return NULL;

    g_autoptr(CordonStage) stage = cordon_stage_new(error);
    char *chosen = stage != NULL ? import(stage, path, piped, name, arch, "import", error) : NULL;

    if (chosen == NULL)
        g_prefix_error(error, "cannot import %s: ", path);
    return chosen;
}

/* A registry on this machine seldom has a certificate, and nobody can stand between. */
static gboolean is_on_loopback(const char *reference)
{
    return g_regex_match_simple("\\A(localhost|127\\.0\\.0\\.1)(:[0-9]+)?/", reference, 0, 0);
}

gboolean cordon_image_download(const char *reference, CordonArch arch, const char *destination,
                               const char *folder, GError **error)
{
    g_autofree char *skopeo = cordon_find_program("skopeo", "skopeo", error);
    g_autofree char *from = g_strconcat("docker://", reference, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (skopeo == NULL)
        return FALSE;
    g_strv_builder_add_many(builder, skopeo, "--override-os=linux", "--override-arch",
                            cordon_arch_name(arch), "copy", "--remove-signatures", NULL);
    if (is_on_loopback(reference))
        g_strv_builder_add(builder, "--src-tls-verify=false");
    /* A relative path, since skopeo would split an absolute one at any colon in it. */
    g_strv_builder_add_many(builder, from, destination, NULL);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    const int fds[] = { -1, cordon_listener_output() };
    const CordonSpawn how = {
        .argv = (const char *const *)argv,
        .dir = folder,
        .fds = fds,
        .n_fds = G_N_ELEMENTS(fds),
    };
    g_auto(CordonOutput) output = { 0 };

    if (!cordon_run(&how, NULL, 0, &output, error))
        return FALSE;

    const char *message = strstr(output.err, "msg=");
    return output.status == 0 ||
           cordon_fail(error, "skopeo: %s",
                       message != NULL ? message + strlen("msg=") : output.err);
}

char *cordon_image_pull(const char *reference, const char *name, CordonArch arch, GError **error)
{
    if (g_str_has_prefix(reference, "docker://"))
        reference += strlen("docker://");
    if (name == NULL)
        name = reference;
    if (!cordon_image_catalog_check_name(reference, error) ||
        !cordon_image_catalog_check_name(name, error))
        return NULL;

    g_autoptr(CordonStage) stage = cordon_stage_new(error);
    if (stage == NULL)
        return NULL;

    g_autofree char *layout = g_build_filename(stage->folder, "layout", NULL);
    g_autofree char *source = g_strconcat("pull ", reference, NULL);
    char *chosen = cordon_image_download(reference, arch, "oci:layout:pulled", stage->folder, error)
                       ? import(stage, layout, -1, name, arch, source, error)
                       : NULL;

    if (chosen == NULL)
        g_prefix_error(error, "cannot pull %s: ", reference);
    return chosen;
}

static void add_tree(GStrvBuilder *argv, const char *name, const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

    if (folder == NULL)
        g_strv_builder_add_many(argv, name, path, NULL);
    for (const char *entry; folder != NULL && (entry = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *child_name = g_build_filename(name, entry, NULL);
        g_autofree char *child_path = g_build_filename(path, entry, NULL);
        add_tree(argv, child_name, child_path);
    }
}

static GStrv export_argv(const CordonImage *image)
{
    g_autofree char *program = cordon_helper_path("cordon-unpack");
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    g_strv_builder_add_many(argv, program, "export", NULL);
    add_tree(argv, "kernel", image->kernel);
    for (guint i = 0; i < image->disks->len; i++) {
        g_autofree char *name = g_strdup_printf("disk-%u", i);
        add_tree(argv, name, image->disks->pdata[i]);
    }
    return g_strv_builder_end(argv);
}

gboolean cordon_image_export(const CordonImage *image, int fd, GError **error)
{
    g_autoptr(json_t) manifest = json_pack("{s:s, s:s, s:[]}", "name", image->name, "arch",
                                           cordon_arch_name(image->arch), "env");

    for (char **entry = image->env; *entry != NULL; entry++)
        json_array_append_new(json_object_get(manifest, "env"), json_string(*entry));

    char *text = json_dumps(manifest, JSON_COMPACT);
    g_autoptr(GBytes) input = g_bytes_new_take(text, strlen(text));
    g_auto(GStrv) argv = export_argv(image);
    const int fds[] = { -1, fd };
    const CordonSpawn how = { .argv = (const char *const *)argv,
                              .fds = fds,
                              .n_fds = G_N_ELEMENTS(fds) };
    g_auto(CordonOutput) output = { 0 };

    return cordon_run(&how, input, 0, &output, error) &&
           (output.status == 0 ||
            cordon_fail(error, "cannot export %s: %s", image->name, output.err));
}
