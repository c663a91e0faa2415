/*
 * The builder is the default image with buildah, driven by data/build-image.sh. It gets no project:
 * only the Dockerfile, the files that it names and the disks of its base images. What it sends back
 * is as hostile as any archive, and goes to cordon-unpack unread.
 */
#include "client/dockerfile-image.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/process.h"
#include "base/text.h"
#include "client/build-context.h"
#include "client/default-image.h"
#include "client/layer-receive.h"
#include "client/layer.h"
#include "client/registry.h"
#include "client/session-exec.h"
#include "client/transfer.h"
#include "image/adopt.h"
#include "image/library.h"

/* On the scratch disk itself, where buildah can make overlays. */
#define FOLDER "/var/lib/containers/build"
#define SCRIPT FOLDER "/build-image.sh"

/* Raise it when images built before a change to cordon would no longer be right. */
enum {
    BUILD_VERSION = 1
};

typedef struct {
    const CordonPolicy *policy;
    CordonDockerfile *file;
    CordonBuildContext *context;
    char *digest;     /* of the context */
    GPtrArray *bases; /* CordonImage, as in file->images */
} Build;

static void build_clear(Build *build)
{
    g_clear_pointer(&build->file, cordon_dockerfile_free);
    g_clear_pointer(&build->context, cordon_build_context_free);
    g_free(build->digest);
    g_ptr_array_unref(build->bases);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Build, build_clear)

static char *key_of(const Build *build)
{
    const CordonBuild *wanted = &build->policy->build;
    g_autoptr(json_t) facts =
        json_pack("[i o o o s]", BUILD_VERSION, cordon_json_from_bytes(build->file->text->str),
                  cordon_json_from_strv((const char *const *)wanted->args->pdata),
                  cordon_json_from_bytes(wanted->target), build->digest);

    for (guint i = 0; i < build->bases->len; i++) {
        g_autoptr(json_t) base = cordon_image_to_json(build->bases->pdata[i]);
        json_array_append(facts, json_object_get(base, "disks"));
    }

    g_autofree char *text = json_dumps(facts, JSON_COMPACT);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static gboolean put_text(int stream, const char *name, const char *text, GError **error)
{
    g_auto(CordonContent) content = { CORDON_MODE_FILE, g_bytes_new(text, strlen(text)) };

    return cordon_put(stream, name, &content, error);
}

/* The script turns each mark into the arguments by which RUN finds mirrors and the gateway's CA. */
static char *mark_stages(const CordonDockerfile *file)
{
    GString *text = g_string_new(file->text->str);

    for (guint i = file->stages->len; i-- > 0;)
        g_string_insert(text, (gssize)g_array_index(file->stages, gsize, i),
                        "ARG CORDON_VARIABLES\n");
    return g_string_free(text, FALSE);
}

static gboolean send_files(const CordonSession *session, const Build *build, GError **error)
{
    const GPtrArray *env = cordon_session_policy(session)->env;
    g_autoptr(GString) variables = g_string_new(NULL);
    g_autofree char *path = cordon_data_path("build-image.sh"), *script = NULL;
    g_autofree char *dockerfile = mark_stages(build->file);
    cordon_autofd int stream = cordon_transfer_open(
        session, CORDON_SERVICE_PUT,
        &(CordonTreeRequest){ .base = FOLDER, .flags = CORDON_TREE_ROOT }, error);

    for (guint i = 0; i < env->len; i++)
        g_string_append_printf(variables, "%s\n", (const char *)env->pdata[i]);
    if (stream < 0 || !g_file_get_contents(path, &script, NULL, error) ||
        !put_text(stream, "build-image.sh", script, error) ||
        !put_text(stream, "Dockerfile", dockerfile, error) ||
        !put_text(stream, "variables", variables->str, error))
        return FALSE;

    g_autofree char *digest = cordon_build_context_read(build->context, stream, error);
    return digest != NULL && cordon_put_end(stream, error) &&
           (g_str_equal(digest, build->digest) ||
            cordon_fail(error, "its files changed while they were read; run this again"));
}

static gboolean send_disk(const CordonSession *session, const char *disk, guint base, guint place,
                          GError **error)
{
    g_autofree char *path = g_strdup_printf(FOLDER "/base-%u/%02u.erofs", base, place);
    const CordonExec exec = { .argv = CORDON_STRV("install", "-D", "/dev/stdin", path),
                              .root = TRUE };
    cordon_autofd int fd = open(disk, O_RDONLY | O_CLOEXEC);
    CordonExit exit;

    if (fd < 0)
        return cordon_fail_errno(error, "cannot read %s", disk);
    return cordon_session_exec(session, &exec, (int[]){ fd, -1, -1 }, &exit, error) &&
           (exit.status == 0 ||
            cordon_fail(error,
                        "the builder could not take its base images; raise --disk or --timeout"));
}

static gboolean furnish(const CordonSession *session, const void *data, GError **error)
{
    const Build *build = data;

    for (guint i = 0; i < build->bases->len; i++) {
        const GPtrArray *disks = ((CordonImage *)build->bases->pdata[i])->disks;

        for (guint j = 0; j < disks->len; j++) {
            if (!send_disk(session, disks->pdata[j], i, j, error))
                return FALSE;
        }
    }
    return send_files(session, build, error);
}

static void add_option(GString *step, const char *option, const char *value)
{
    g_autofree char *word = value != NULL ? g_shell_quote(value) : NULL;

    if (word != NULL)
        g_string_append_printf(step, " %s=%s", option, word);
}

static char *base_step(const CordonImage *image, guint number)
{
    GString *step = g_string_new(NULL);
    const char *user = cordon_json_string(image->config, "remote_user");

    g_string_printf(step, "# loading %s\nsh " SCRIPT " base %u", image->name, number);
    for (char **entry = image->env; *entry != NULL; entry++)
        add_option(step, "--env", *entry);
    add_option(step, "--user", cordon_json_string(image->config, "user"));
    add_option(step, "--workingdir", cordon_json_string(image->config, "folder"));
    if (user != NULL) {
        g_autoptr(json_t) metadata = json_pack("[{s:s}]", "remoteUser", user);
        g_autofree char *text = json_dumps(metadata, JSON_COMPACT);
        g_autofree char *label = g_strconcat("devcontainer.metadata=", text, NULL);

        add_option(step, "--label", label);
    }
    return g_string_free(step, FALSE);
}

static char *build_step(const Build *build)
{
    const CordonBuild *wanted = &build->policy->build;
    GString *step = g_string_new("# buildah build\nsh " SCRIPT " build");

    for (guint i = 0; i < build->bases->len; i++) {
        g_autofree char *value = g_strdup_printf("%s=container-image://localhost/cordon-base-%u",
                                                 (const char *)build->file->words->pdata[i], i);
        add_option(step, "--build-context", value);
    }
    for (guint i = 0; i < wanted->args->len; i++)
        add_option(step, "--build-arg", wanted->args->pdata[i]);
    add_option(step, "--target", wanted->target);
    return g_string_free(step, FALSE);
}

static gboolean harvest(const CordonSession *session, int fd, GError **error)
{
    return cordon_layer_receive_output(session, CORDON_STRV("sh", SCRIPT, "send"), fd, error);
}

static CordonImage *open_builder(const CordonPolicy *policy, GError **error)
{
    g_autoptr(CordonImage) image = cordon_image_open(policy, NULL, error);
    const CordonLayerRecipe recipe = {
        .title = "buildah",
        .steps = CORDON_STRV(
            "apt-get update -qq && apt-get install -qqy --no-install-recommends buildah netavark"),
        .allow = CORDON_STRV("@apt"),
    };

    return image != NULL && cordon_layer_add(image, policy, &recipe, error)
               ? g_steal_pointer(&image)
               : NULL;
}

static gboolean run_builder(const Build *build, int fd, GError **error)
{
    g_autoptr(CordonImage) builder = open_builder(build->policy, error);
    g_autoptr(GPtrArray) steps = g_ptr_array_new_null_terminated(1, g_free, TRUE);

    if (builder == NULL)
        return FALSE;
    for (guint i = 0; i < build->bases->len; i++)
        g_ptr_array_add(steps, base_step(build->bases->pdata[i], i));
    g_ptr_array_add(steps, build_step(build));

    const CordonLayerRecipe recipe = {
        .title = "Dockerfile",
        .steps = (const char *const *)steps->pdata,
        .allow = (const char *const *)build->policy->build.allow->pdata,
        .grant_hint = "grant it with --build-allow, or `build-allow:` in cordon.yaml",
        .furnish = furnish,
        .data = build,
        .harvest = harvest,
    };
    cordon_tell("building an image in a VM; later runs will reuse it");
    cordon_build_context_tell(build->context, build->file);
    return cordon_layer_build(builder, build->policy, &recipe, fd, error);
}

static gboolean build_and_keep(const Build *build, const char *name, GError **error)
{
    g_autoptr(CordonStage) stage = cordon_stage_new(error);
    CordonArch arch = cordon_policy_arch(build->policy);
    cordon_autofd int archive = stage != NULL ? cordon_stage_create(stage, "archive", error) : -1;

    if (archive < 0 || !run_builder(build, archive, error))
        return FALSE;
    lseek(archive, 0, SEEK_SET);

    g_autoptr(CordonUnpackReport) report =
        cordon_image_unpack(stage, "container", arch, archive, error);
    return report != NULL &&
           (report->files->len == 0 ||
            cordon_fail(error, "cordon-unpack handed back more than an image")) &&
           cordon_image_adopt(stage, report, name, arch, CORDON_IMAGE_FROM_DOCKERFILE, error);
}

static gboolean gather(Build *build, GError **error)
{
    const CordonBuild *wanted = &build->policy->build;

    if ((build->file = cordon_dockerfile_parse(wanted->text, wanted,
                                               cordon_policy_arch(build->policy), error)) == NULL)
        return FALSE;
    for (guint i = 0; i < build->file->images->len; i++) {
        CordonImage *base =
            cordon_registry_image(build->policy, build->file->images->pdata[i], error);

        if (base == NULL)
            return FALSE;
        g_ptr_array_add(build->bases, base);
    }
    build->context = cordon_build_context_new(build->policy, build->file, error);
    return build->context != NULL &&
           (build->digest = cordon_build_context_read(build->context, -1, error)) != NULL;
}

static CordonImage *find_or_build(Build *build, GError **error)
{
    g_autofree char *key = key_of(build), *name = g_strdup_printf("dockerfile:%.32s", key);
    CordonArch arch = cordon_policy_arch(build->policy);
    cordon_autofd int claim = cordon_stage_claim(key, "this image", error);

    if (claim < 0 || (!cordon_image_exists(name, arch) && !build_and_keep(build, name, error)))
        return NULL;
    cordon_image_catalog_touch(name, arch);
    return cordon_image_open(build->policy, name, error);
}

CordonImage *cordon_dockerfile_image(const CordonPolicy *policy, GError **error)
{
    g_auto(Build)
        build = { .policy = policy,
                  .bases = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_image_free) };
    g_autofree char *shown = cordon_text_escape(policy->build.dockerfile);
    CordonImage *image = gather(&build, error) ? find_or_build(&build, error) : NULL;

    if (image == NULL)
        g_prefix_error(error, "%s: ", shown);
    return image;
}
