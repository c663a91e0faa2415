/*
 * cordon-unpack: the only program that parses an image.
 *
 *   cordon-unpack import ARCH      an OCI layout, a `docker save` archive or an export
 *   cordon-unpack container ARCH   only the first two, as an archive
 *   cordon-unpack feature ARCH     the archive of a dev container feature
 *   cordon-unpack bootstrap ARCH   the tar from mmdebstrap
 *   cordon-unpack kernel ARCH      a folder of Debian's files, for the kernel among them
 *   cordon-unpack seed ARCH        the same, also for a root that can build the default image
 *   cordon-unpack export NAME PATH...
 *
 * An image may come from anyone, so before reading a byte the program gives up everything but
 * its descriptors. No entry ever becomes a file of the host: trees go straight into EROFS disks,
 * and other files into one spool. It then prints the report that messages/unpack.h
 * defines, from which the caller, who does not trust it either, copies what it wants.
 */
#include "unpack/unpack.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/error.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "messages/unpack.h"
#include "os/os.h"

static gboolean confine(GError **error)
{
    /* Bounds a decompressor's window and the tree in memory. A sanitizer maps far more. */
#ifndef __SANITIZE_ADDRESS__
    setrlimit(RLIMIT_DATA, &(struct rlimit){ (rlim_t)4 << 30, (rlim_t)4 << 30 });
#endif
    return cordon_confine(&(CordonConfinement){ .role = CORDON_CONFINE_WORKER }, error);
}

static json_t *import_folder(const char *mode, CordonArch arch, CordonSlice *spool, GError **error)
{
    cordon_os_allow_descriptors(2 * CORDON_UNPACK_ITEMS_MAX);

    g_autoptr(GHashTable) bundle = cordon_bundle_from_folder(STDIN_FILENO, error);
    if (bundle == NULL || !confine(error))
        return NULL;
    if (g_strv_contains(CORDON_STRV("kernel", "seed"), mode))
        return cordon_debian_unpack(bundle, spool, arch, g_str_equal(mode, "seed"), error);
    return cordon_oci_unpack(bundle, spool, CORDON_UNPACK_DISK_FD, arch, error);
}

static json_t *find_feature(GHashTable *bundle, GError **error)
{
    const CordonSlice *file = g_hash_table_lookup(bundle, "devcontainer-feature.json");

    if (file != NULL)
        return json_pack("{s:{s:[I, I]}}", "files", CORDON_UNPACK_FEATURE, (json_int_t)file->offset,
                         (json_int_t)file->size);
    cordon_fail(error, "its archive has no devcontainer-feature.json");
    return NULL;
}

static json_t *import_archive(const char *mode, CordonArch arch, CordonSlice *spool, GError **error)
{
    g_autoptr(GHashTable) bundle =
        confine(error) ? cordon_bundle_from_archive(STDIN_FILENO, spool, error) : NULL;

    if (bundle == NULL)
        return NULL;
    if (g_str_equal(mode, "feature"))
        return find_feature(bundle, error);
    if (g_str_equal(mode, "import") && g_hash_table_contains(bundle, CORDON_EXPORT_MANIFEST))
        return cordon_export_unpack(bundle, arch, error);
    return cordon_oci_unpack(bundle, spool, CORDON_UNPACK_DISK_FD, arch, error);
}

static json_t *unpack(const char *mode, CordonArch arch, GError **error)
{
    CordonSlice spool = { .fd = CORDON_UNPACK_SPOOL_FD };
    struct stat input;

    if (g_str_equal(mode, "bootstrap"))
        return confine(error) ? cordon_bootstrap_split(STDIN_FILENO, &spool, CORDON_UNPACK_DISK_FD,
                                                       CORDON_UNPACK_MODULES_FD, error)
                              : NULL;
    if (fstat(STDIN_FILENO, &input) == 0 && S_ISDIR(input.st_mode))
        return import_folder(mode, arch, &spool, error);
    return import_archive(mode, arch, &spool, error);
}

/* Adds the lines of one of the report's files, unless it is missing or too long. */
static void add_lines(json_t *report, const char *key, const char *name)
{
    const json_t *slice = json_object_get(json_object_get(report, "files"), name);
    json_int_t size = json_integer_value(json_array_get(slice, 1));
    char text[CORDON_UNPACK_TEXT_MAX + 1] = "";

    if (size > CORDON_UNPACK_TEXT_MAX || pread(CORDON_UNPACK_SPOOL_FD, text, (gsize)size,
                                               json_integer_value(json_array_get(slice, 0))) <= 0)
        return;

    g_auto(GStrv) lines = g_strsplit(g_strstrip(text), "\n", -1);
    json_object_set_new(report, key, cordon_json_from_strv((const char *const *)lines));
}

static json_t *make_report(const char *mode, CordonArch arch)
{
    g_autoptr(GError) error = NULL;
    json_t *report = unpack(mode, arch, &error);

    if (report == NULL) {
        g_autofree char *start = g_strndup(
            error != NULL ? error->message : "the image is malformed", CORDON_UNPACK_TEXT_MAX);
        g_autofree char *shown = cordon_text_escape(g_strdelimit(g_strstrip(start), "\n\t", ' '));

        return json_pack("{s:s}", "error", shown);
    }
    add_lines(report, "apt", "kernel/apt-sources");
    add_lines(report, "npm", "kernel/npm-registry");
    add_lines(report, "yarn", "kernel/yarn-hosts");
    add_lines(report, "maven", "kernel/maven-repository");
    return report;
}

static gboolean export(char **files, GError **error)
{
    g_autoptr(json_t) manifest = json_loadfd(STDIN_FILENO, 0, NULL);
    g_autoptr(GPtrArray) contents =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_mapped_file_unref);

    if (manifest == NULL)
        return cordon_fail(error, "no manifest on standard input");
    for (char **pair = files; pair[0] != NULL && pair[1] != NULL; pair += 2) {
        GMappedFile *file = g_mapped_file_new(pair[1], FALSE, error);

        if (file == NULL)
            return FALSE;
        g_ptr_array_add(contents, file);
    }
    return confine(error) && cordon_export_write(STDOUT_FILENO, manifest, files, contents, error);
}

static gboolean run(const char *mode, char **arguments, GError **error)
{
    CordonArch arch;

    if (g_strcmp0(mode, "export") == 0)
        return export(arguments, error);
    if (mode == NULL ||
        !g_strv_contains(
            CORDON_STRV("import", "container", "feature", "bootstrap", "kernel", "seed"), mode) ||
        !cordon_arch_parse(arguments[0], &arch, NULL))
        return cordon_fail(error, "this program is started by `cordon image`");

    g_autoptr(json_t) report = make_report(mode, arch);
    return json_dumpfd(report, STDOUT_FILENO, JSON_COMPACT) == 0 ||
           cordon_fail_errno(error, "cannot write the report");
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc == 2 && g_str_equal(argv[1], CORDON_CONFINE_CHECK))
        return cordon_confine_check(CORDON_CONFINE_WORKER);
    if (run(argc > 1 ? argv[1] : NULL, argv + MIN(argc, 2), &error))
        return 0;
    fprintf(stderr, "%s\n", error->message);
    return 1;
}
