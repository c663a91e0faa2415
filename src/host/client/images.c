#include "client/images.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "client/default-image.h"
#include "client/stack.h"
#include "image/debian.h"
#include "image/feature.h"
#include "image/library.h"
#include "image/transfer.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Takes @name, which is NULL after a failure. */
static gboolean announce(char *name, CordonArch arch)
{
    g_autofree char *taken = name;
    gboolean own = arch == CORDON_ARCH_HOST;

    if (taken != NULL)
        cordon_tell("image %s is ready: cordon run --image %s%s%s", taken, taken,
                    own ? "" : " --arch ", own ? "" : cordon_arch_name(arch));
    return taken != NULL;
}

gboolean cordon_images_import(const char *path, int piped, const char *name, CordonArch arch,
                              GError **error)
{
    return announce(cordon_image_import(path, piped, name, arch, error), arch);
}

gboolean cordon_images_pull(const char *reference, const char *name, CordonArch arch,
                            GError **error)
{
    return announce(cordon_image_pull(reference, name, arch, error), arch);
}

gboolean cordon_images_check_name(const char *name, GError **error)
{
    if (g_str_equal(name, CORDON_IMAGE_DEFAULT))
        return cordon_fail(error, "give it another --name, and put `image: NAME` in config.yaml");
    return cordon_image_catalog_check_name(name, error);
}

gboolean cordon_images_build(const CordonPolicy *policy, const char *name, GError **error)
{
    g_autoptr(CordonImage) image = cordon_stack(policy, NULL, NULL, error);

    if (image == NULL)
        return FALSE;
    if (policy->setup.run->len == 0 && policy->build.text == NULL && policy->devcontainer == NULL)
        cordon_tell("there are no `setup:` steps to run");
    if (name == NULL)
        return TRUE;

    g_free(image->name);
    image->name = g_strdup(name);
    /* Without a kernel of its own it follows the shared one through updates. */
    g_autofree char *shared = cordon_image_catalog_find_kernel(image->arch);
    if (shared != NULL)
        g_clear_pointer(&image->kernel, g_free);
    return cordon_image_catalog_save(image, "build", error) &&
           announce(g_strdup(name), image->arch);
}

/* Layers are keyed by the disks beneath, so a new image leaves those of the old one unused. */
static gboolean update_entry(const CordonPolicy *policy, const json_t *entry, gboolean named,
                             GError **error)
{
    const char *name = cordon_json_string(entry, "name"),
               *source = cordon_json_string(entry, "source");

    if (g_str_equal(cordon_json_string(entry, "kind"), "layer"))
        return TRUE;
    if (g_str_equal(cordon_json_string(entry, "kind"), "kernel")) {
        g_autofree char *kernel = cordon_debian_kernel(policy, TRUE, error);
        return kernel != NULL;
    }
    if (g_str_equal(name, CORDON_IMAGE_DEFAULT))
        return cordon_default_image_build(policy, TRUE, error);
    if (g_str_has_prefix(source, "pull "))
        return cordon_images_pull(source + strlen("pull "), name, cordon_policy_arch(policy),
                                  error);
    if (named && g_str_equal(source, CORDON_IMAGE_FROM_DOCKERFILE))
        return cordon_fail(error, "to have the next run build it again: cordon image rm %s", name);
    return !named ||
           cordon_fail(error, "%s came from `cordon image %s`; run that again", name, source);
}

gboolean cordon_images_update(const CordonPolicy *policy, const json_t *entries, const char *name,
                              GError **error)
{
    gboolean found = FALSE;

    if (name == NULL && !cordon_feature_forget_all(error))
        return FALSE;

    for (gsize i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);

        if (name != NULL && !g_str_equal(name, cordon_json_string(entry, "name")))
            continue;
        found = TRUE;
        if (!update_entry(policy, entry, name != NULL, error))
            return FALSE;
    }
    return found || cordon_fail(error, "there is nothing to update; see `cordon image ls`");
}

gboolean cordon_images_export(const CordonImage *image, const char *path, GError **error)
{
    g_autofree char *partial = g_strconcat(path, ".XXXXXX", NULL);
    cordon_autofd int fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0666);

    if (fd < 0)
        return cordon_fail_errno(error, "cannot create %s", path);
    if (cordon_image_export(image, fd, error) &&
        (rename(partial, path) == 0 || cordon_fail_errno(error, "cannot create %s", path)))
        return TRUE;
    unlink(partial);
    return FALSE;
}
