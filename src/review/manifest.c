/* A change set's manifest.json. */
#include "base/error.h"
#include "base/json.h"
#include "review/changes.h"

#define MANIFEST_VERSION 1

static void set_text(json_t *object, const char *key, const char *bytes)
{
    if (bytes != NULL)
        json_object_set_new(object, key, cordon_json_from_bytes(bytes));
}

static char *get_text(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_string(value) ? cordon_json_to_bytes(value) : NULL;
}

static json_t *texts_to_json(const GPtrArray *texts)
{
    json_t *array = json_array();

    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(array, cordon_json_from_bytes(texts->pdata[i]));
    return array;
}

static void texts_from_json(GPtrArray *texts, const json_t *array)
{
    for (gsize i = 0; i < json_array_size(array); i++) {
        if (json_is_string(json_array_get(array, i)))
            g_ptr_array_add(texts, cordon_json_to_bytes(json_array_get(array, i)));
    }
}

static const char *const mode_keys[] = { "old_mode", "new_mode" };
static const char *const size_keys[] = { "old_size", "new_size" };

static json_t *change_to_json(const CordonChange *change)
{
    json_t *json = json_pack(
        "{s:o, s:s, s:i, s:i, s:b, s:b, s:b}", "path", cordon_json_from_bytes(change->path),
        "status", cordon_change_status(change), "added", change->added, "removed", change->removed,
        "binary", change->binary, "output", change->is_output, "applied", change->applied);

    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        json_object_set_new(json, mode_keys[side], json_sprintf("%06o", change->mode[side]));
        json_object_set_new(json, size_keys[side], json_integer((json_int_t)change->size[side]));
    }
    json_object_set_new(json, "held", cordon_json_from_bytes(change->held));
    json_object_set_new(json, "note", cordon_json_from_bytes(change->note));
    return json;
}

static gboolean add_change(CordonChanges *changes, const json_t *json, GError **error)
{
    g_autofree char *path = get_text(json, "path");

    if (!cordon_change_path_check(path != NULL ? path : "", error))
        return FALSE;

    CordonChange *change = cordon_changes_add(changes, path);
    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        const char *mode = cordon_json_string(json, mode_keys[side]);

        change->mode[side] = mode != NULL ? (guint32)g_ascii_strtoull(mode, NULL, 8) : 0;
        change->size[side] = (guint64)cordon_json_int(json, size_keys[side]);
    }
    change->added = (guint)cordon_json_int(json, "added");
    change->removed = (guint)cordon_json_int(json, "removed");
    change->binary = cordon_json_bool(json, "binary");
    change->is_output = cordon_json_bool(json, "output");
    change->applied = cordon_json_bool(json, "applied");
    change->held = get_text(json, "held");
    change->note = get_text(json, "note");
    return TRUE;
}

static json_t *branch_to_json(const CordonBranch *branch)
{
    json_t *json = json_pack("{s:b, s:b}", "head", branch->is_head, "applied", branch->applied);

    set_text(json, "name", branch->name);
    set_text(json, "guest_name", branch->guest_name);
    set_text(json, "commit", branch->commit);
    set_text(json, "since", branch->since);
    return json;
}

static gboolean add_branch(CordonChanges *changes, const json_t *json, GError **error)
{
    CordonBranch *branch = g_new(CordonBranch, 1);

    *branch = (CordonBranch){
        .name = get_text(json, "name"),
        .guest_name = get_text(json, "guest_name"),
        .commit = get_text(json, "commit"),
        .since = get_text(json, "since"),
        .is_head = cordon_json_bool(json, "head"),
        .applied = cordon_json_bool(json, "applied"),
    };
    g_ptr_array_add(changes->branches, branch);
    return (branch->name != NULL && branch->commit != NULL) ||
           cordon_fail(error, "a branch lacks its name or commit");
}

json_t *cordon_changes_to_json(const CordonChanges *changes)
{
    json_t *files = json_array(), *branches = json_array(), *held = json_array();
    g_autoptr(GPtrArray) held_paths = cordon_change_path_keys(changes->held_in_commits);

    for (guint i = 0; i < changes->files->len; i++)
        json_array_append_new(files, change_to_json(changes->files->pdata[i]));
    for (guint i = 0; i < changes->branches->len; i++)
        json_array_append_new(branches, branch_to_json(changes->branches->pdata[i]));
    for (guint i = 0; i < held_paths->len; i++) {
        json_t *entry = json_object();

        set_text(entry, "path", held_paths->pdata[i]);
        set_text(entry, "held",
                 g_hash_table_lookup(changes->held_in_commits, held_paths->pdata[i]));
        json_array_append_new(held, entry);
    }

    json_t *json = json_pack("{s:i, s:s, s:o, s:o, s:i, s:o, s:b, s:i, s:o, s:o}", "version",
                             MANIFEST_VERSION, "id", changes->id, "files", files, "branches",
                             branches, "commits", changes->n_commits, "held_in_commits", held,
                             "history", changes->has_history, "left_behind", changes->n_left_behind,
                             "warnings", texts_to_json(changes->warnings), "known_commits",
                             texts_to_json(changes->known_commits));
    set_text(json, "name", changes->name);
    set_text(json, "project", changes->project);
    set_text(json, "start_commit", changes->start_commit);
    set_text(json, "leftovers", changes->leftovers);
    return json;
}

static CordonChanges *from_json(const json_t *json, const char *folder, GError **error)
{
    g_autofree char *project = get_text(json, "project");
    const char *name = cordon_json_string(json, "name"), *id = cordon_json_string(json, "id");
    const json_t *entry;
    gsize i;

    if (project == NULL || name == NULL || id == NULL) {
        cordon_fail(error, "it lacks a name or project");
        return NULL;
    }

    g_autoptr(CordonChanges) changes = cordon_changes_alloc(name, folder, project);
    g_free(changes->id);
    changes->id = g_strdup(id);
    changes->n_commits = (guint)cordon_json_int(json, "commits");
    changes->n_left_behind = (guint)cordon_json_int(json, "left_behind");
    changes->has_history = cordon_json_bool(json, "history");
    changes->start_commit = get_text(json, "start_commit");
    changes->leftovers = get_text(json, "leftovers");
    texts_from_json(changes->warnings, json_object_get(json, "warnings"));
    texts_from_json(changes->known_commits, json_object_get(json, "known_commits"));
    json_array_foreach (json_object_get(json, "files"), i, entry) {
        if (!add_change(changes, entry, error))
            return NULL;
    }
    json_array_foreach (json_object_get(json, "branches"), i, entry) {
        if (!add_branch(changes, entry, error))
            return NULL;
    }
    json_array_foreach (json_object_get(json, "held_in_commits"), i, entry) {
        if (cordon_json_string(entry, "path") != NULL && cordon_json_string(entry, "held") != NULL)
            g_hash_table_insert(changes->held_in_commits, get_text(entry, "path"),
                                get_text(entry, "held"));
    }
    return g_steal_pointer(&changes);
}

CordonChanges *cordon_changes_load_folder(const char *folder, GError **error)
{
    g_autofree char *file = g_build_filename(folder, CORDON_MANIFEST, NULL);
    g_autoptr(json_t) json = cordon_json_load(file, MANIFEST_VERSION, error);

    if (json == NULL)
        return NULL;

    CordonChanges *changes = from_json(json, folder, error);
    if (changes == NULL)
        g_prefix_error(error, "%s is damaged: ", file);
    return changes;
}

gboolean cordon_changes_save(CordonChanges *changes, GError **error)
{
    g_autofree char *file = g_build_filename(changes->folder, CORDON_MANIFEST, NULL);
    g_autoptr(json_t) json = cordon_changes_to_json(changes);

    return cordon_json_save(file, json, MANIFEST_VERSION, error);
}
