/* Hostile bytes as each thing that a mirror serves: a Release, a list of packages, and a package.
 */
#include "bounded.h"

#include "base/file.h"
#include "base/json.h"
#include "unpack/deb.h"

static void as_release(const char *text)
{
    g_autoptr(GDateTime) now = g_date_time_new_utc(2026, 1, 1, 0, 0, 0);
    g_auto(CordonPoolFile) index = { 0 };

    if (cordon_release_find_index(text, CORDON_DEBIAN_MAIN, "amd64", now, &index, NULL))
        g_assert_cmpuint(strlen(index.sha256), ==, 64);
}

static void as_list(const char *text)
{
    g_autoptr(CordonPackages) packages = cordon_packages_new();
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    cordon_packages_add(packages, g_strdup(text), CORDON_DEBIAN_MAIN);
    g_assert_true(cordon_packages_choose(packages, "apt", chosen, &error) == (error == NULL));
    for (guint i = 0; i < chosen->len; i++) {
        const CordonPackage *package = chosen->pdata[i];
        g_auto(CordonPoolFile) file;

        cordon_package_file(package, &file);
        g_assert_cmpint(cordon_version_compare(package->version, package->version), ==, 0);
    }
}

static void as_package(const CordonSlice *file)
{
    cordon_autofd int spool_fd = bounded_file(), modules = bounded_file(), root = bounded_file();
    g_autoptr(CordonErofs) disk = cordon_erofs_new(root);
    g_autoptr(GString) index = g_string_new(NULL);
    g_autoptr(json_t) files = json_object();
    const CordonSeed seed = { disk, index };
    CordonSlice spool = { .fd = spool_fd };
    CordonDeb deb;

    if (!cordon_deb_open(file, &spool, &deb, NULL))
        return;
    cordon_kernel_unpack(&deb, &spool, modules, files, NULL);
    cordon_registries_note(&deb, &spool, files, NULL);
    if (cordon_seed_add_tool(&seed, &deb, NULL) &&
        cordon_seed_add_to_pool(&seed, &(CordonPackage){ .stanza = "", .name = "a" }, &deb, NULL))
        cordon_seed_finish(&seed, NULL);
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autofree char *text = size > 0 ? g_strndup((const char *)data, size) : g_strdup("");
    cordon_autofd int input = cordon_memory_file(data, size);

    as_release(text);
    as_list(text);
    as_package(&(CordonSlice){ input, 0, size });
    return 0;
}
