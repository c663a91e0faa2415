#include "image/debian.h"

#include <fcntl.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/text.h"
#include "image/adopt.h"
#include "image/download.h"
#include "image/library.h"
#include "image/signature.h"

enum {
    ROUNDS = 3, /* cordon-unpack asks for the lists of packages, then for packages, then works */
    NOTEWORTHY_FILES = 10
};

gboolean cordon_debian_can_fetch(GError **error)
{
    g_autofree char *curl = cordon_find_program("curl", "curl", error);
    g_autofree char *gpgv = curl != NULL ? cordon_find_program("gpgv", "gpgv", error) : NULL;

    return gpgv != NULL;
}

static gboolean fetch_releases(const CordonSources *sources, const char *folder, GError **error)
{
    g_auto(GStrv) urls = cordon_sources_public(sources);

    for (CordonDebianArchive archive = 0; urls[archive] != NULL; archive++) {
        const char *suite = cordon_debian_suite(archive);
        g_autofree char *path = g_build_filename(folder, suite, NULL);
        g_autoptr(GBytes) release = cordon_download_release(sources, archive, folder, error);

        if (release == NULL)
            return FALSE;
        if (!cordon_signature_verify(release, path, error)) {
            g_prefix_error(error, "%s/dists/%s/InRelease: ", urls[archive], suite);
            return FALSE;
        }
    }
    return TRUE;
}

static gboolean fetch_wanted(const CordonSources *sources, const GArray *wanted, const char *folder,
                             GError **error)
{
    guint64 total = 0;

    for (guint i = 0; i < wanted->len; i++) {
        const CordonPoolFile *file = &g_array_index(wanted, CordonPoolFile, i);

        if (sources->urls[file->archive] == NULL)
            return cordon_fail(error, "cordon-unpack asked for a file of no known mirror");
        total += file->size;
    }

    g_autofree char *size = cordon_text_size(total);
    if (wanted->len >= NOTEWORTHY_FILES)
        cordon_tell("fetching %u packages, %s", wanted->len, size);
    return cordon_download_files(sources, wanted, folder, error);
}

static CordonUnpackReport *unpack(const CordonStage *stage, const char *mode, CordonArch arch,
                                  const char *folder, GError **error)
{
    cordon_autofd int input = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (input >= 0)
        return cordon_image_unpack(stage, mode, arch, input, error);
    cordon_fail_errno(error, "cannot read %s", folder);
    return NULL;
}

gboolean cordon_debian_fetch(const CordonStage *stage, const CordonSources *sources,
                             CordonArch arch, gboolean seed, GError **error)
{
    g_autofree char *folder = g_build_filename(stage->folder, "debian", NULL);
    g_auto(GStrv) urls = cordon_sources_public(sources);

    if (!cordon_debian_can_fetch(error) || !cordon_make_dir(folder, error) ||
        !fetch_releases(sources, folder, error))
        return FALSE;
    for (int round = 1; round <= ROUNDS; round++) {
        g_autoptr(CordonUnpackReport) report =
            unpack(stage, seed ? "seed" : "kernel", arch, folder, error);

        if (report == NULL)
            return FALSE;
        if (report->wanted->len == 0) {
            g_strfreev(report->apt);
            report->apt = g_steal_pointer(&urls);
            return cordon_remove_tree(folder, error) &&
                   cordon_image_note_registries(report, FALSE, error);
        }
        if (round < ROUNDS && !fetch_wanted(sources, report->wanted, folder, error))
            return FALSE;
    }
    return cordon_fail(error, "cordon-unpack keeps asking for files");
}

static char *fetch_kernel(const CordonPolicy *policy, GError **error)
{
    CordonArch arch = cordon_policy_arch(policy);
    g_auto(CordonSources) sources = { 0 };
    g_autoptr(CordonStage) stage =
        cordon_sources_find(policy, &sources, error) ? cordon_stage_new(error) : NULL;

    if (stage == NULL)
        return NULL;
    cordon_tell("fetching Debian's kernel for %s; later runs will reuse it",
                cordon_arch_name(arch));

    g_autofree char *kernel = cordon_debian_fetch(stage, &sources, arch, FALSE, error)
                                  ? cordon_stage_keep_kernel(stage, error)
                                  : NULL;
    return kernel != NULL && cordon_image_catalog_save_kernel(kernel, arch, error)
               ? g_steal_pointer(&kernel)
               : NULL;
}

char *cordon_debian_kernel(const CordonPolicy *policy, gboolean again, GError **error)
{
    CordonArch arch = cordon_policy_arch(policy);
    char *kernel = again ? NULL : cordon_image_catalog_find_kernel(arch);

    if (kernel != NULL)
        return kernel;

    g_autofree char *key = g_strconcat("kernel-", cordon_arch_name(arch), NULL);
    cordon_autofd int claim = cordon_stage_claim(key, "the kernel", error);

    if (claim >= 0 && (again || (kernel = cordon_image_catalog_find_kernel(arch)) == NULL))
        kernel = fetch_kernel(policy, error);
    return kernel;
}
