/*
 * mmdebstrap builds the default image: in a VM, which works on any host, or on the host itself
 * where that can be, since without hardware virtualisation the VM takes many times as long.
 */
#include "client/default-image.h"

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "client/seed.h"
#include "image/adopt.h"
#include "image/bootstrap.h"
#include "image/debian.h"
#include "image/library.h"

gboolean cordon_default_image_can_build(const CordonPolicy *policy, GError **error)
{
    g_auto(CordonSources) sources = { 0 };

    return cordon_sources_find(policy, &sources, error) &&
           (cordon_bootstrap_works_here(cordon_policy_arch(policy)) ||
            cordon_debian_can_fetch(error));
}

static gboolean build(const CordonPolicy *policy, const CordonSources *sources, gboolean here,
                      GError **error)
{
    g_autoptr(CordonStage) stage = cordon_stage_new(error);

    if (stage == NULL)
        return FALSE;

    g_autoptr(CordonUnpackReport) report = here ? cordon_bootstrap_here(stage, sources, error)
                                                : cordon_seed_build(stage, policy, sources, error);
    return report != NULL && cordon_image_adopt(stage, report, CORDON_IMAGE_DEFAULT,
                                                cordon_policy_arch(policy), "bootstrap", error);
}

gboolean cordon_default_image_build(const CordonPolicy *policy, gboolean again, GError **error)
{
    CordonArch arch = cordon_policy_arch(policy);
    g_autofree char *key = g_strconcat(CORDON_IMAGE_DEFAULT "-", cordon_arch_name(arch), NULL);
    cordon_autofd int claim = cordon_stage_claim(key, "the default image", error);
    g_auto(CordonSources) sources = { 0 };
    g_autoptr(GError) failure = NULL;

    if (claim < 0)
        return FALSE;
    if (!again && cordon_image_exists(CORDON_IMAGE_DEFAULT, arch))
        return TRUE;
    if (!cordon_sources_find(policy, &sources, error))
        return FALSE;
    if (cordon_bootstrap_works_here(arch)) {
        cordon_tell(
            "building the default image, Debian 13 and its kernel; this takes a few minutes, once");
        if (build(policy, &sources, TRUE, &failure))
            return TRUE;
        /* It depends on much of the host: its apt, its keys, and how /var/tmp is mounted. */
        cordon_tell("%s", failure->message);
    }
    cordon_tell("building the default image, Debian 13 for %s, in a VM; this takes a while, once",
                cordon_arch_name(arch));
    if (arch != CORDON_ARCH_HOST)
        cordon_tell(
            "it is emulated; --image starts sooner, with one of `cordon image ls` or `pull`");
    return build(policy, &sources, FALSE, error);
}

CordonImage *cordon_image_open(const CordonPolicy *policy, const char *name, GError **error)
{
    CordonArch arch = cordon_policy_arch(policy);
    g_autoptr(GError) problem = NULL;

    if (name == NULL)
        name = CORDON_IMAGE_DEFAULT;

    g_autoptr(CordonImage) image = cordon_image_load(name, arch, &problem);
    if (image == NULL && g_str_equal(name, CORDON_IMAGE_DEFAULT) &&
        cordon_error_code(problem) == CORDON_ERROR_NOT_FOUND)
        return cordon_default_image_build(policy, FALSE, error)
                   ? cordon_image_load(name, arch, error)
                   : NULL;
    if (image == NULL) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    if (image->kernel == NULL &&
        (image->kernel = cordon_debian_kernel(policy, FALSE, error)) == NULL)
        return NULL;
    return g_steal_pointer(&image);
}
