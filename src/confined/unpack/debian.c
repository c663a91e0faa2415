/*
 * A kernel or a seed from a folder of Debian's files, which the host has verified: each Release
 * under its suite's name, and the rest under their digests. Whenever the next step needs files that
 * are not there, the report asks for them, and the host runs this again.
 */
#include "unpack/deb.h"

#include "base/error.h"
#include "base/json.h"
#include "messages/unpack.h"

#define SEED_TOOLS "mmdebstrap,mount"

/* What a package is fetched for. */
typedef enum {
    USE_KERNEL = 1 << 0,
    USE_REGISTRIES = 1 << 1,
    USE_TOOL = 1 << 2,
    USE_POOL = 1 << 3,
} Use;

typedef struct {
    const CordonPackage *package;
    guint uses;
    const CordonSlice *file;
} Item;

typedef struct {
    GHashTable *bundle;
    CordonSlice *spool;
    const char *arch;
    CordonPackages *packages;
    GArray *items;
    json_t *wanted, *files;
} Fetch;

/* Returns: @file, or else NULL, and asks for it. */
static const CordonSlice *want(const Fetch *fetch, const CordonPoolFile *file)
{
    const CordonSlice *slice = g_hash_table_lookup(fetch->bundle, file->sha256);

    if (slice == NULL)
        json_array_append_new(
            fetch->wanted, json_pack("[i o o I]", file->archive, cordon_json_from_bytes(file->path),
                                     cordon_json_from_bytes(file->sha256), (json_int_t)file->size));
    return slice;
}

static gboolean read_archive(const Fetch *fetch, CordonDebianArchive archive, GError **error)
{
    const CordonSlice *slice = g_hash_table_lookup(fetch->bundle, cordon_debian_suite(archive));

    if (slice == NULL)
        return TRUE;

    g_autofree char *release = cordon_slice_read(slice, error);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_auto(CordonPoolFile) index = { 0 };
    CordonSlice scratch = *fetch->spool, plain;

    if (release == NULL ||
        !cordon_release_find_index(release, archive, fetch->arch, now, &index, error))
        return FALSE;
    if ((slice = want(fetch, &index)) == NULL)
        return TRUE;

    char *text = cordon_spool_decompress(&scratch, slice, &plain, error)
                     ? cordon_slice_read(&plain, error)
                     : NULL;
    if (text != NULL)
        cordon_packages_add(fetch->packages, text, archive);
    return text != NULL;
}

static void add_item(const Fetch *fetch, const CordonPackage *package, guint uses)
{
    g_auto(CordonPoolFile) file = { 0 };

    for (guint i = 0; i < fetch->items->len; i++) {
        Item *item = &g_array_index(fetch->items, Item, i);

        if (item->package == package) {
            item->uses |= uses;
            return;
        }
    }
    cordon_package_file(package, &file);
    g_array_append_vals(fetch->items, &(Item){ package, uses, want(fetch, &file) }, 1);
}

static gboolean choose_one(const Fetch *fetch, const char *relation, guint uses, GError **error)
{
    const CordonPackage *package = cordon_packages_find(fetch->packages, relation, error);

    if (package != NULL)
        add_item(fetch, package, uses);
    return package != NULL;
}

static gboolean choose_system(const Fetch *fetch, const char *relations, Use use, GError **error)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    if (!cordon_packages_choose(fetch->packages, relations, chosen, error))
        return FALSE;
    for (guint i = 0; i < chosen->len; i++)
        add_item(fetch, chosen->pdata[i], use);
    return TRUE;
}

/* data/bootstrap.sh looks in the pool for the kernel and for Maven too, and only unpacks them. */
static gboolean choose(const Fetch *fetch, gboolean seed, GError **error)
{
    g_autofree char *name = g_strconcat(CORDON_DEBIAN_KERNEL, fetch->arch, NULL);
    const CordonPackage *newest = cordon_packages_find(fetch->packages, name, error);
    guint pool = seed ? USE_POOL : 0;

    if (newest == NULL)
        return FALSE;

    g_autofree char *kernel = cordon_stanza_field(newest->stanza, "Depends");
    kernel[strcspn(kernel, ",")] = '\0';
    if (!choose_one(fetch, kernel, USE_KERNEL | pool, error) ||
        !choose_one(fetch, CORDON_DEBIAN_MAVEN, USE_REGISTRIES | pool, error) ||
        !choose_one(fetch, "node-corepack", USE_REGISTRIES, error))
        return FALSE;
    return !seed || (choose_one(fetch, name, USE_POOL, error) &&
                     choose_system(fetch, "apt," CORDON_DEBIAN_PACKAGES, USE_POOL, error) &&
                     choose_system(fetch, SEED_TOOLS, USE_TOOL, error));
}

static gboolean use_item(const Fetch *fetch, const Item *item, const CordonSeed *seed,
                         GError **error)
{
    /* Unless the report will point into it, the next package takes its place in the spool. */
    CordonSlice scratch = *fetch->spool;
    CordonSlice *spool = item->uses & (USE_KERNEL | USE_REGISTRIES) ? fetch->spool : &scratch;
    CordonDeb deb;

    return cordon_deb_open(item->file, spool, &deb, error) &&
           (!(item->uses & USE_KERNEL) ||
            cordon_kernel_unpack(&deb, spool, CORDON_UNPACK_MODULES_FD, fetch->files, error)) &&
           (!(item->uses & USE_REGISTRIES) ||
            cordon_registries_note(&deb, spool, fetch->files, error)) &&
           (!(item->uses & USE_TOOL) || cordon_seed_add_tool(seed, &deb, error)) &&
           (!(item->uses & USE_POOL) || cordon_seed_add_to_pool(seed, item->package, &deb, error));
}

static gboolean use_items(const Fetch *fetch, gboolean seed, GError **error)
{
    g_autoptr(CordonErofs) disk = cordon_erofs_new(CORDON_UNPACK_DISK_FD);
    g_autoptr(GString) index = g_string_new(NULL);
    const CordonSeed made = { disk, index };

    for (guint i = 0; i < fetch->items->len; i++) {
        const Item *item = &g_array_index(fetch->items, Item, i);

        if (!use_item(fetch, item, &made, error)) {
            g_prefix_error(error, "the package %.100s: ", item->package->name);
            return FALSE;
        }
    }
    return !seed || cordon_seed_finish(&made, error);
}

json_t *cordon_debian_unpack(GHashTable *bundle, CordonSlice *spool, CordonArch arch, gboolean seed,
                             GError **error)
{
    g_autoptr(CordonPackages) packages = cordon_packages_new();
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Item));
    g_autoptr(json_t) wanted = json_array(), files = json_object();
    const Fetch fetch = { bundle, spool, cordon_arch_name(arch), packages, items, wanted, files };

    for (CordonDebianArchive archive = 0; archive < CORDON_DEBIAN_ARCHIVES; archive++) {
        if (!read_archive(&fetch, archive, error))
            return NULL;
    }
    if (json_array_size(wanted) == 0 && !choose(&fetch, seed, error))
        return NULL;
    if (json_array_size(wanted) == 0 && !use_items(&fetch, seed, error))
        return NULL;
    return json_pack("{s:O, s:O}", "wanted", wanted, "files", files);
}
