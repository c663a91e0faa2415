/*
 * The VM boots the seed, which holds mmdebstrap and every package, verified, and runs
 * data/seed.sh. So it needs no way to Debian's mirror: only to the registries of uv, Yarn and pnpm.
 * The tar that it sends back goes to cordon-unpack unread.
 */
#include "client/seed.h"

#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/process.h"
#include "client/layer-receive.h"
#include "client/layer.h"
#include "image/adopt.h"
#include "image/bootstrap.h"
#include "image/debian.h"

/* On the scratch disk itself, not in the overlay, and apart from all that init adds to a root. */
#define ROOT "/var/lib/containers/root"

static gboolean harvest(const CordonSession *session, int fd, GError **error)
{
    return cordon_layer_receive_output(session,
                                       CORDON_STRV("tar", "--create", "--xattrs", "--numeric-owner",
                                                   "--sort=name", "--blocking-factor=512",
                                                   "--directory", ROOT, "."),
                                       fd, error);
}

static void add_words(GString *step, GStrv words)
{
    for (char **word = words; *word != NULL; word++) {
        g_autofree char *quoted = g_shell_quote(*word);

        g_string_append_printf(step, " %s", quoted);
    }
}

/* The gateway's variables name files that the new root does not have, so none is passed on. */
static char *make_step(CordonArch arch, const CordonSources *sources, GError **error)
{
    g_autofree char *path = cordon_data_path("seed.sh"), *script = NULL;
    g_auto(GStrv) env = cordon_bootstrap_variables(arch, FALSE, error);
    g_auto(GStrv) urls = cordon_sources_public(sources);
    g_autofree char *mirrors = g_strjoinv(" ", urls);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();

    if (env == NULL || !g_file_get_contents(path, &script, NULL, error))
        return NULL;
    g_strv_builder_addv(command, (const char **)env);
    g_strv_builder_add_many(command, "sh", "-c", script, "seed.sh", ROOT, CORDON_DEBIAN_POOL,
                            CORDON_DEBIAN_SUITE, mirrors, NULL);
    cordon_bootstrap_add_arguments(command, arch);

    g_auto(GStrv) words = g_strv_builder_end(command);
    GString *step = g_string_new("# installing Debian\nexec env -i");
    add_words(step, words);
    return g_string_free(step, FALSE);
}

static gboolean run_builder(const CordonPolicy *policy, const CordonSources *sources, int tar,
                            GError **error)
{
    CordonArch arch = cordon_policy_arch(policy);
    g_autofree char *step = make_step(arch, sources, error);
    g_autoptr(CordonStage) stage = step != NULL ? cordon_stage_new(error) : NULL;
    g_autoptr(CordonImage) seed = cordon_image_new("seed", arch);
    const CordonLayerRecipe recipe = {
        .title = "default image",
        .steps = CORDON_STRV(step),
        .allow = CORDON_STRV("@pip", "@npm"),
        .grant_hint = "the cause is shown above",
        .harvest = harvest,
    };
    CordonPolicy own = *policy;

    if (stage == NULL || !cordon_debian_fetch(stage, sources, arch, TRUE, error))
        return FALSE;
    seed->kernel = g_build_filename(stage->folder, "kernel", NULL);
    g_ptr_array_add(seed->disks, g_build_filename(stage->folder, "disk-0", NULL));
    /* The image serves every project, so the limits that one run has do not apply. */
    own.cpus = own.memory = own.disk = own.timeout = 0;
    own.project = own.from = NULL;
    return cordon_layer_build(seed, &own, &recipe, tar, error);
}

CordonUnpackReport *cordon_seed_build(const CordonStage *stage, const CordonPolicy *policy,
                                      const CordonSources *sources, GError **error)
{
    cordon_autofd int tar = cordon_stage_create(stage, "tar", error);

    if (tar < 0 || !run_builder(policy, sources, tar, error))
        return NULL;
    lseek(tar, 0, SEEK_SET);
    return cordon_image_unpack(stage, "bootstrap", cordon_policy_arch(policy), tar, error);
}
