/*
 * base/history.json   the commit and refs that each of the guest's repositories started with
 * base/synced.json   what a sync has sent to the project's own since, if anything
 * base/boundary.json  what was left out or went in one way
 * base/advanced.json  the paths set since, each with a mode and the hash of its bytes
 * base/HASH           those bytes
 */
#include "changes/base.h"

#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/catalog.h"
#include "changes/path.h"
#include "changes/worktree.h"

#define VERSION 1
#define SYNCED "synced.json"
#define PREFIX "project/"

typedef struct {
    CordonBaseFile file;
    char hash[65];
    gboolean unsaved;
} Advanced;

struct CordonBase {
    char *folder;
    CordonCatalog *run, *cached;
    GHashTable *advanced; /* path -> Advanced */
    GHashTable *boundary; /* path -> CordonBoundary */
    GHashTable *withheld; /* the set of those paths that are, folded */
    GHashTable *given;    /* path -> CordonGiven */
};

const char *const cordon_boundary_names[CORDON_BOUNDARIES] = {
    [CORDON_BOUNDARY_IGNORED] = "ignored",
    [CORDON_BOUNDARY_WITHHELD] = "withheld",
    [CORDON_BOUNDARY_ONE_WAY] = "one_way",
};

/* A start does not wait for the disk: base/ is synced with the machine, if that is to stay. */
gboolean cordon_base_store_part(const char *folder, const char *name, json_t *object,
                                GError **error)
{
    g_autofree char *file = g_build_filename(folder, name, NULL);

    if (!cordon_is_missing(file))
        return cordon_json_save(file, object, VERSION, error);
    json_object_set_new(object, "version", json_integer(VERSION));

    g_autofree char *text = json_dumps(object, JSON_COMPACT);
    return cordon_write_unsynced(file, text, strlen(text), error);
}

static json_t *load(const char *folder, const char *name, GError **error)
{
    g_autofree char *file = g_build_filename(folder, name, NULL);

    return cordon_json_load(file, VERSION, error);
}

/* Takes in what is stored, except where this process has something newer. */
static gboolean load_advanced(CordonBase *base, GError **error)
{
    g_autoptr(json_t) stored = load(base->folder, "advanced.json", error);
    const json_t *files = json_object_get(stored, "files");

    for (gsize i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        g_autofree char *path = cordon_json_to_bytes(json_object_get(file, "path"));
        const char *hash = cordon_json_string(file, "hash");

        if (path == NULL || hash == NULL)
            return cordon_fail(error, "%s/advanced.json is damaged", base->folder);
        Advanced *advanced = g_hash_table_lookup(base->advanced, path);

        if (advanced == NULL)
            g_hash_table_insert(base->advanced, g_steal_pointer(&path),
                                advanced = g_new0(Advanced, 1));
        if (advanced->unsaved)
            continue;
        advanced->file.mode = (guint32)cordon_json_int(file, "mode");
        advanced->file.size = (guint64)cordon_json_int(file, "size");
        g_strlcpy(advanced->hash, hash, sizeof advanced->hash);
    }
    return stored != NULL;
}

static gboolean load_boundary(CordonBase *base, GError **error)
{
    g_autoptr(json_t) stored = load(base->folder, "boundary.json", error);

    for (guint kind = CORDON_BOUNDARY_IGNORED; kind < G_N_ELEMENTS(cordon_boundary_names); kind++) {
        g_autofree char **paths =
            cordon_json_to_strv(json_object_get(stored, cordon_boundary_names[kind]));

        for (gsize i = 0; paths[i] != NULL; i++) {
            if (kind == CORDON_BOUNDARY_WITHHELD)
                g_hash_table_add(base->withheld, cordon_change_path_fold(paths[i]));
            g_hash_table_insert(base->boundary, paths[i], GUINT_TO_POINTER(kind));
        }
    }
    return stored != NULL;
}

static void add_given(CordonBase *base, const json_t *json)
{
    CordonGiven *given = cordon_given_new(json);

    g_hash_table_replace(base->given, given->path, given);
}

static gboolean load_synced(CordonBase *base, GError **error)
{
    g_autofree char *file = g_build_filename(base->folder, SYNCED, NULL);

    if (!cordon_base_has_history(base) || cordon_is_missing(file))
        return TRUE;

    g_autoptr(json_t) synced = cordon_json_load(file, VERSION, error);
    if (synced != NULL)
        cordon_given_update(cordon_base_edit_given(base), synced);
    return synced != NULL;
}

static gboolean load_history(CordonBase *base, GError **error)
{
    g_autoptr(json_t) history = load(base->folder, "history.json", error);
    const json_t *nested = json_object_get(history, "nested");

    if (cordon_json_bool(history, "shared"))
        add_given(base, history);
    for (gsize i = 0; i < json_array_size(nested); i++)
        add_given(base, json_array_get(nested, i));
    return history != NULL && load_synced(base, error);
}

CordonBase *cordon_base_load(const char *workspace, GError **error)
{
    g_autofree char *cached = g_build_filename(workspace, CORDON_PACK_CACHED, NULL);
    g_autofree char *run = g_build_filename(workspace, CORDON_PACK_RUN, NULL);
    g_autoptr(CordonBase) base = g_new0(CordonBase, 1);

    base->folder = g_build_filename(workspace, "base", NULL);
    base->advanced = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
    base->boundary = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    base->withheld = cordon_change_path_table(NULL);
    base->given = g_hash_table_new_full(cordon_hash_string, g_str_equal, NULL,
                                        (GDestroyNotify)cordon_given_free);
    if ((base->run = cordon_catalog_open(run, error)) == NULL ||
        (base->cached = cordon_catalog_open(cached, error)) == NULL || !load_history(base, error) ||
        !load_boundary(base, error) || !load_advanced(base, error))
        return NULL;
    return g_steal_pointer(&base);
}

void cordon_base_free(CordonBase *base)
{
    g_clear_pointer(&base->run, cordon_catalog_free);
    g_clear_pointer(&base->cached, cordon_catalog_free);
    g_hash_table_unref(base->advanced);
    g_hash_table_unref(base->boundary);
    g_hash_table_unref(base->withheld);
    g_hash_table_unref(base->given);
    g_free(base->folder);
    g_free(base);
}

static guint32 git_mode(guint64 mode)
{
    if (S_ISREG(mode))
        return mode & S_IXUSR ? 0100755 : 0100644;
    return S_ISLNK(mode) ? 0120000 : 0;
}

static const CordonItem *find_original(const CordonBase *base, const char *path,
                                       const CordonCatalog **catalog)
{
    g_autofree char *name = g_strconcat(PREFIX, path, NULL);
    const CordonItem *item = cordon_catalog_find(*catalog = base->run, name);

    if (item == NULL)
        item = cordon_catalog_find(*catalog = base->cached, name);
    return item != NULL && git_mode(item->stamp.mode) != 0 ? item : NULL;
}

static const Advanced *find_advanced(const CordonBase *base, CordonBaseView view, const char *path)
{
    return view == CORDON_BASE_CURRENT ? g_hash_table_lookup(base->advanced, path) : NULL;
}

gboolean cordon_base_lookup(const CordonBase *base, CordonBaseView view, const char *path,
                            CordonBaseFile *file)
{
    const CordonCatalog *catalog;
    const Advanced *advanced = find_advanced(base, view, path);
    const CordonItem *item = advanced ? NULL : find_original(base, path, &catalog);
    CordonBaseFile found = { 0 };

    if (advanced != NULL)
        found = advanced->file;
    else if (item != NULL)
        found = (CordonBaseFile){ git_mode(item->stamp.mode), item->stamp.size };
    if (file != NULL)
        *file = found;
    return found.mode != 0;
}

GBytes *cordon_base_read(const CordonBase *base, CordonBaseView view, const char *path,
                         GError **error)
{
    const CordonCatalog *catalog;
    const Advanced *advanced = find_advanced(base, view, path);
    const CordonItem *item = advanced ? NULL : find_original(base, path, &catalog);

    if (item != NULL)
        return cordon_catalog_read(catalog, item);
    if (advanced == NULL || advanced->file.mode == 0) {
        g_autofree char *shown = cordon_text_escape(path);

        cordon_fail(error, "%s was not given to the workspace", shown);
        return NULL;
    }
    g_autofree char *name = g_build_filename(base->folder, advanced->hash, NULL);

    return cordon_content_map(name, error);
}

gboolean cordon_base_is_unchanged(const CordonBase *base, const char *path,
                                  const CordonStamp *stamp)
{
    const CordonCatalog *catalog;
    const CordonItem *item = find_original(base, path, &catalog);

    return item != NULL && !g_hash_table_contains(base->advanced, path) &&
           cordon_stamp_equal(&item->stamp, stamp);
}

static void list_catalog(const CordonBase *base, CordonBaseView view, const CordonCatalog *catalog,
                         const char *path, GPtrArray *paths)
{
    g_autofree char *start = g_strconcat(PREFIX, path, NULL);

    for (gsize i = cordon_catalog_seek(catalog, start); i < catalog->count; i++) {
        const CordonItem *item = &catalog->items[i];
        const char *name = cordon_catalog_name(catalog, item);

        if (!g_str_has_prefix(name, start))
            break;
        if (git_mode(item->stamp.mode) != 0 && cordon_path_is_within(name + strlen(PREFIX), path) &&
            find_advanced(base, view, name + strlen(PREFIX)) == NULL &&
            (catalog == base->run || cordon_catalog_find(base->run, name) == NULL))
            g_ptr_array_add(paths, (char *)name + strlen(PREFIX));
    }
}

GPtrArray *cordon_base_list(const CordonBase *base, CordonBaseView view, const char *path)
{
    GPtrArray *paths = g_ptr_array_new();
    GHashTableIter iter;
    Advanced *advanced;
    char *name;

    list_catalog(base, view, base->cached, path, paths);
    list_catalog(base, view, base->run, path, paths);
    g_hash_table_iter_init(&iter, base->advanced);
    while (view == CORDON_BASE_CURRENT &&
           g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&advanced)) {
        if (advanced->file.mode != 0 && cordon_path_is_within(name, path))
            g_ptr_array_add(paths, name);
    }
    g_ptr_array_sort(paths, cordon_path_compare);
    return paths;
}

GPtrArray *cordon_base_list_advanced(const CordonBase *base)
{
    return cordon_path_keys(base->advanced);
}

gboolean cordon_base_set(CordonBase *base, const char *path, guint32 mode, GBytes *bytes,
                         GError **error)
{
    Advanced value = { { mode, mode ? g_bytes_get_size(bytes) : 0 }, "", TRUE };

    if (mode != 0) {
        g_autofree char *hash = cordon_bytes_sha256(bytes);
        g_autofree char *file = g_build_filename(base->folder, hash, NULL);
        const void *data = value.file.size > 0 ? g_bytes_get_data(bytes, NULL) : "";

        struct stat there;

        /* Synced by cordon_base_save(). A power cut before that can leave it short. */
        if ((stat(file, &there) != 0 || (guint64)there.st_size != value.file.size) &&
            !cordon_write_unsynced(file, data, value.file.size, error))
            return FALSE;
        g_strlcpy(value.hash, hash, sizeof value.hash);
    }
    g_hash_table_insert(base->advanced, g_strdup(path), g_memdup2(&value, sizeof value));
    return TRUE;
}

gboolean cordon_base_save(CordonBase *base, GError **error)
{
    g_autofree char *lock_file = g_build_filename(base->folder, "lock", NULL);
    cordon_autofd int lock = cordon_lock(lock_file, LOCK_EX, error);
    g_autoptr(json_t) stored = json_pack("{s:[]}", "files");
    GHashTableIter iter;
    Advanced *advanced;
    char *path;

    /* An apply and a sync --watch may both be advancing this base. */
    if (lock < 0 || !load_advanced(base, error))
        return FALSE;
    g_hash_table_iter_init(&iter, base->advanced);
    while (g_hash_table_iter_next(&iter, (gpointer *)&path, (gpointer *)&advanced)) {
        json_array_append_new(json_object_get(stored, "files"),
                              json_pack("{s:o,s:i,s:I,s:s}", "path", cordon_json_from_bytes(path),
                                        "mode", (int)advanced->file.mode, "size",
                                        (json_int_t)advanced->file.size, "hash", advanced->hash));
        advanced->unsaved = FALSE;
    }
    return cordon_sync_file_system(base->folder, error) &&
           cordon_base_store_part(base->folder, "advanced.json", stored, error);
}

gboolean cordon_base_sweep(const CordonBase *base, GError **error)
{
    g_autoptr(GHashTable) used = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_auto(GStrv) names = cordon_list_folder(base->folder, error);
    gboolean ok = names != NULL;
    GHashTableIter iter;
    Advanced *advanced;

    g_hash_table_iter_init(&iter, base->advanced);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&advanced))
        g_hash_table_add(used, advanced->hash);
    for (char **name = names; ok && *name != NULL; name++) {
        g_autofree char *file = g_build_filename(base->folder, *name, NULL);

        if (strlen(*name) == sizeof advanced->hash - 1 && !g_hash_table_contains(used, *name))
            ok = cordon_remove_tree(file, error);
    }
    return ok;
}

/* Unless the guest was given files by that spelling, which shows that the host keeps it apart. */
static gboolean respells_withheld(const CordonBase *base, const char *path)
{
    g_autofree char *above = g_strdup(path);
    g_autofree char *folded = cordon_change_path_fold(path);

    for (; *above != '\0'; cordon_change_path_ascend(above), cordon_change_path_ascend(folded)) {
        if (!g_hash_table_contains(base->withheld, folded))
            continue;

        g_autoptr(GPtrArray) given = cordon_base_list(base, CORDON_BASE_CURRENT, above);
        if (given->len == 0)
            return TRUE;
    }
    return FALSE;
}

CordonBoundary cordon_base_boundary(const CordonBase *base, const char *path)
{
    g_autofree char *rest = g_strdup(path);
    gpointer kind;
    char *slash;

    while ((kind = g_hash_table_lookup(base->boundary, rest)) == NULL &&
           (slash = strrchr(rest, '/')) != NULL)
        *slash = '\0';
    if (kind == NULL && g_hash_table_size(base->withheld) > 0 && respells_withheld(base, path))
        return CORDON_BOUNDARY_WITHHELD;
    return GPOINTER_TO_UINT(kind);
}

gboolean cordon_base_has_history(const CordonBase *base)
{
    return cordon_base_repository(base, "") != NULL;
}

const char *cordon_base_head(const CordonBase *base)
{
    const CordonGiven *own = cordon_base_repository(base, "");

    if (own == NULL)
        return NULL;
    return own->followed != NULL ? own->followed : own->head;
}

const CordonGiven *cordon_base_repository(const CordonBase *base, const char *path)
{
    return g_hash_table_lookup(base->given, path);
}

GPtrArray *cordon_base_list_repositories(const CordonBase *base)
{
    return cordon_path_keys(base->given);
}

int cordon_base_lock_given(const char *workspace, GError **error)
{
    g_autofree char *file = g_build_filename(workspace, "base", "synced.lock", NULL);

    return cordon_lock(file, LOCK_EX, error);
}

CordonGiven *cordon_base_edit_given(CordonBase *base)
{
    return g_hash_table_lookup(base->given, "");
}

gboolean cordon_base_save_given(const CordonBase *base, GError **error)
{
    g_autofree char *file = g_build_filename(base->folder, SYNCED, NULL);
    g_autoptr(json_t) synced = cordon_given_to_json(cordon_base_repository(base, ""));

    return cordon_json_save(file, synced, VERSION, error);
}
