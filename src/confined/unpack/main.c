/*
 * cordon-unpack: the only program that parses an image.
 *
 *   cordon-unpack import      an OCI layout, a `docker save` archive or an export
 *   cordon-unpack bootstrap   the tar from mmdebstrap
 *   cordon-unpack export NAME PATH...
 *
 * An image may come from anyone, so before reading a byte the program gives up everything but
 * its descriptors. No entry ever becomes a file of the host: trees go straight into EROFS disks,
 * and other files into one spool. It then prints a report, from which the caller, who does not
 * trust it either, copies what it wants:
 *
 *   { "name": ..., "env": [...], "files": { NAME: [OFFSET in the spool, SIZE] } }
 */
#include "unpack/unpack.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/error.h"
#include "base/json.h"

enum {
    FD_SPOOL = 3,
    FD_DISK,
    FD_MODULES
};

static gboolean confine(GError **error)
{
    /* Bounds a decompressor's window and the tree in memory. A sanitizer maps far more. */
#ifndef __SANITIZE_ADDRESS__
    setrlimit(RLIMIT_DATA, &(struct rlimit){ (rlim_t)4 << 30, (rlim_t)4 << 30 });
#endif
    return cordon_confine(&(CordonConfinement){ .role = CORDON_CONFINE_WORKER }, error);
}

static json_t *import_folder(const CordonSlice *spool, GError **error)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });

    g_autoptr(GHashTable) bundle = cordon_bundle_from_folder(STDIN_FILENO, error);
    if (bundle == NULL || !confine(error))
        return NULL;
    return cordon_oci_unpack(bundle, spool, FD_DISK, error);
}

static json_t *import_archive(CordonSlice *spool, GError **error)
{
    g_autoptr(GHashTable) bundle =
        confine(error) ? cordon_bundle_from_archive(STDIN_FILENO, spool, error) : NULL;

    if (bundle == NULL)
        return NULL;
    if (g_hash_table_contains(bundle, CORDON_EXPORT_MANIFEST))
        return cordon_export_unpack(bundle, error);
    return cordon_oci_unpack(bundle, spool, FD_DISK, error);
}

static json_t *unpack(const char *mode, GError **error)
{
    CordonSlice spool = { .fd = FD_SPOOL };
    struct stat input;

    if (g_str_equal(mode, "bootstrap"))
        return confine(error)
                   ? cordon_bootstrap_split(STDIN_FILENO, &spool, FD_DISK, FD_MODULES, error)
                   : NULL;
    if (!g_str_equal(mode, "import")) {
        cordon_fail(error, "this program is started by `cordon image`");
        return NULL;
    }
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISDIR(input.st_mode))
        return import_folder(&spool, error);
    return import_archive(&spool, error);
}

static gboolean run(char **arguments, GError **error)
{
    /* Exporting parses nothing but the manifest that cordon itself sends. */
    if (g_strcmp0(arguments[0], "export") == 0) {
        g_autoptr(json_t) manifest = json_loadfd(STDIN_FILENO, 0, NULL);
        return manifest != NULL ? cordon_export_write(STDOUT_FILENO, manifest, arguments + 1, error)
                                : cordon_fail(error, "no manifest on standard input");
    }

    g_autoptr(json_t) report = unpack(arguments[0] != NULL ? arguments[0] : "", error);
    return report != NULL && (json_dumpfd(report, STDOUT_FILENO, JSON_COMPACT) == 0 ||
                              cordon_fail_errno(error, "cannot write the report"));
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (run(argv + 1, &error))
        return 0;
    fprintf(stderr, "%s\n", error != NULL ? error->message : "the image is malformed");
    return 1;
}
