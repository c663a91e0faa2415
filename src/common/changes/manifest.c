#include "changes/manifest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"

#define PRINTED_VERSION 1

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
static const char *const part_keys[] = { "old_part", "new_part" };

static const char *const place_keys[] = { "old_place", "new_place" };

static void set_number(json_t *object, const char *key, guint64 number)
{
    if (number != 0)
        json_object_set_new_nocheck(object, key, json_integer((json_int_t)number));
}

static void set_flag(json_t *object, const char *key, gboolean flag)
{
    if (flag)
        json_object_set_new_nocheck(object, key, json_true());
}

/* Most of an apply's time would go to JSON, so what is zero, false or in order is left out. */
static json_t *change_to_json(const CordonChange *change, guint index)
{
    json_t *json = json_object();

    set_text(json, "path", change->path);
    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        if (change->mode[side] != 0)
            json_object_set_new(json, mode_keys[side], json_sprintf("%06o", change->mode[side]));
        set_number(json, size_keys[side], change->size[side]);
        set_number(json, place_keys[side], change->place[side]);
        set_text(json, part_keys[side], change->part[side]);
    }
    if (change->number != index)
        json_object_set_new(json, "number", json_integer(change->number));
    set_number(json, "added", change->added);
    set_number(json, "removed", change->removed);
    set_flag(json, "binary", change->binary);
    set_flag(json, "output", change->is_output);
    set_flag(json, "applied", change->applied);
    set_flag(json, "forced", change->is_forced);
    set_flag(json, "login", change->has_login);
    set_text(json, "held", change->held);
    set_text(json, "note", change->note);
    if (change->loses_work)
        json_object_set_new(json, "held_anyway", cordon_json_from_bytes(change->held_anyway));
    return json;
}

static json_t *change_to_print(const CordonChange *change)
{
    json_t *json = json_pack(
        "{s:o, s:s, s:i, s:i, s:b, s:b, s:b}", "path", cordon_json_from_bytes(change->path),
        "status", cordon_change_status(change), "added", change->added, "removed", change->removed,
        "binary", change->binary, "output", change->is_output, "applied", change->applied);

    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        json_object_set_new(json, mode_keys[side], json_sprintf("%06o", change->mode[side]));
        json_object_set_new(json, size_keys[side], json_integer((json_int_t)change->size[side]));
    }
    json_object_set_new(json, "number", json_integer(change->number));
    json_object_set_new(json, "forced", json_boolean(change->is_forced));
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
        change->place[side] = (guint64)cordon_json_int(json, place_keys[side]);
        change->part[side] = get_text(json, part_keys[side]);
        if (change->part[side] != NULL && !cordon_is_object_id(change->part[side]))
            return cordon_fail(error, "a part of a file is misnamed");
    }
    change->added = (guint)cordon_json_int(json, "added");
    change->removed = (guint)cordon_json_int(json, "removed");
    change->binary = cordon_json_bool(json, "binary");
    change->is_output = cordon_json_bool(json, "output");
    change->is_forced = cordon_json_bool(json, "forced");
    if (json_object_get(json, "number") != NULL)
        change->number = (guint)cordon_json_int(json, "number");
    change->applied = cordon_json_bool(json, "applied");
    change->held = get_text(json, "held");
    change->note = get_text(json, "note");
    change->has_login = cordon_json_bool(json, "login");
    change->loses_work = json_object_get(json, "held_anyway") != NULL;
    change->held_anyway = get_text(json, "held_anyway");
    return TRUE;
}

static json_t *renames_to_json(const CordonChanges *changes)
{
    json_t *array = json_array();

    for (guint i = 0; i < changes->renames->len; i++) {
        const CordonRename *rename = changes->renames->pdata[i];

        json_array_append_new(array, json_pack("{s:o, s:o, s:i, s:i, s:i}", "from",
                                               cordon_json_from_bytes(rename->from->path), "to",
                                               cordon_json_from_bytes(rename->to->path),
                                               "similarity", rename->similarity, "added",
                                               rename->added, "removed", rename->removed));
    }
    return array;
}

static CordonChange *get_change(const CordonChanges *changes, const json_t *json, const char *key)
{
    g_autofree char *path = get_text(json, key);

    return path != NULL ? cordon_changes_find(changes, path) : NULL;
}

static void add_rename(CordonChanges *changes, const json_t *json)
{
    cordon_changes_add_rename(changes, (CordonRename){ get_change(changes, json, "from"),
                                                       get_change(changes, json, "to"),
                                                       (guint)cordon_json_int(json, "similarity"),
                                                       (guint)cordon_json_int(json, "added"),
                                                       (guint)cordon_json_int(json, "removed") });
}

static json_t *tip_to_json(const CordonCommits *commits, const CordonTip *tip)
{
    json_t *json = json_pack("{s:s, s:b, s:b}", "kind", cordon_tip_kinds[tip->kind].name, "head",
                             tip->is_head, "applied", tip->applied);

    set_text(json, "name", cordon_ref_shorten(tip->ref));
    set_text(json, "guest_name", tip->guest_name);
    set_text(json, "commit", tip->commit);
    set_text(json, "tag", g_str_equal(tip->object, tip->commit) ? NULL : tip->object);
    set_text(json, "since", tip->since);
    set_text(json, "placed", tip->placed);
    json_object_set_new(json, "had_since", json_boolean(tip->had_since));
    set_text(json, "repository", cordon_commits_home(commits));
    return json;
}

static gboolean add_tip(CordonCommits *commits, const json_t *json, GError **error)
{
    g_autofree char *name = get_text(json, "name");
    CordonTip *tip = g_new(CordonTip, 1);

    *tip = (CordonTip){
        .kind = cordon_tip_kind_find(cordon_json_string(json, "kind")),
        .ref = name != NULL ? cordon_ref_expand(name) : NULL,
        .guest_name = get_text(json, "guest_name"),
        .object = get_text(json, json_object_get(json, "tag") != NULL ? "tag" : "commit"),
        .commit = get_text(json, "commit"),
        .since = get_text(json, "since"),
        .had_since = cordon_json_bool(json, "had_since"),
        .is_head = cordon_json_bool(json, "head"),
        .applied = cordon_json_bool(json, "applied"),
        .placed = get_text(json, "placed"),
    };
    g_ptr_array_add(commits->tips, tip);
    return (tip->ref != NULL && tip->object != NULL && tip->commit != NULL) ||
           cordon_fail(error, "a branch lacks its name or commit");
}

static json_t *commits_to_json(const CordonCommits *commits)
{
    json_t *branches = json_array(), *refs = json_array();

    for (guint i = 0; i < commits->tips->len; i++) {
        const CordonTip *tip = commits->tips->pdata[i];

        json_array_append_new(cordon_ref_is_branch(tip->ref) ? branches : refs,
                              tip_to_json(commits, tip));
    }
    return json_pack("{s:o, s:o, s:o}", "branches", branches, "refs", refs, "known_commits",
                     texts_to_json(commits->known));
}

static gboolean fill_commits(CordonCommits *commits, const json_t *json, GError **error)
{
    const json_t *entry;
    gsize i;

    texts_from_json(commits->known, json_object_get(json, "known_commits"));
    json_array_foreach (json_object_get(json, "branches"), i, entry) {
        if (!add_tip(commits, entry, error))
            return FALSE;
    }
    json_array_foreach (json_object_get(json, "refs"), i, entry) {
        if (!add_tip(commits, entry, error))
            return FALSE;
    }
    return TRUE;
}

static json_t *nested_to_json(const CordonChanges *changes)
{
    json_t *nested = json_array();

    for (guint i = 1; i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];
        json_t *json = commits_to_json(commits);

        set_text(json, "path", commits->path);
        json_object_set_new(json, "new", json_boolean(commits->is_new));
        json_array_append_new(nested, json);
    }
    return nested;
}

static gboolean add_nested(CordonChanges *changes, const json_t *json, GError **error)
{
    g_autofree char *path = get_text(json, "path");

    return cordon_change_path_check(path != NULL ? path : "", error) &&
           fill_commits(cordon_changes_add_repository(changes, path, cordon_json_bool(json, "new")),
                        json, error);
}

json_t *cordon_manifest_new(const CordonChanges *changes)
{
    json_t *files = json_array(), *held = json_array();
    g_autoptr(GPtrArray) held_paths = cordon_path_keys(changes->held_in_commits);
    g_autoptr(GPtrArray) guarded = cordon_path_keys(changes->guarded);

    for (guint i = 0; i < changes->files->len; i++)
        json_array_append_new(files, change_to_json(changes->files->pdata[i], i));
    for (guint i = 0; i < held_paths->len; i++) {
        json_t *entry = json_object();

        set_text(entry, "path", held_paths->pdata[i]);
        set_text(entry, "held",
                 g_hash_table_lookup(changes->held_in_commits, held_paths->pdata[i]));
        if (g_hash_table_contains(changes->logins_in_commits, held_paths->pdata[i]))
            json_object_set_new(entry, "login", json_true());
        json_array_append_new(held, entry);
    }

    json_t *json =
        json_pack("{s:i, s:s, s:o, s:i, s:o, s:b, s:o, s:o, s:o, s:i, s:b}", "version",
                  CORDON_MANIFEST_VERSION, "id", changes->id, "files", files, "commits",
                  changes->n_commits, "held_in_commits", held, "history", changes->has_history,
                  "left_behind", texts_to_json(changes->left_behind), "warnings",
                  texts_to_json(changes->warnings), "nested", nested_to_json(changes), "patches",
                  changes->n_patches, "patches_applied", changes->patches_applied);
    json_object_update_new(json, commits_to_json(cordon_changes_own_commits(changes)));
    json_object_set_new(json, "renames", renames_to_json(changes));
    json_object_set_new(json, "guarded", texts_to_json(guarded));
    set_text(json, "name", changes->name);
    set_text(json, "project", changes->project);
    set_text(json, "start_commit", changes->start_commit);
    set_text(json, "start_branch", changes->start_branch);
    set_text(json, "end_branch", changes->end_branch);
    set_text(json, "leftovers", changes->leftovers);
    set_text(json, "incomplete", changes->incomplete);
    return json;
}

json_t *cordon_changes_to_json(const CordonChanges *changes)
{
    json_t *json = cordon_manifest_new(changes), *entry;
    gsize i;

    json_object_set_new(json, "version", json_integer(PRINTED_VERSION));
    for (i = 0; i < changes->files->len; i++)
        json_array_set_new(json_object_get(json, "files"), i,
                           change_to_print(changes->files->pdata[i]));
    json_array_foreach (json_object_get(json, "held_in_commits"), i, entry)
        json_object_del(entry, "login");
    json_object_del(json, "guarded");
    json_object_del(json, "known_commits");
    json_array_foreach (json_object_get(json, "nested"), i, entry)
        json_object_del(entry, "known_commits");
    return json;
}

/* They index arrays, so each must be there once. */
static gboolean check_numbers(const CordonChanges *changes, GError **error)
{
    g_autofree gboolean *seen = g_new0(gboolean, changes->files->len);

    for (guint i = 0; i < changes->files->len; i++) {
        guint number = ((CordonChange *)changes->files->pdata[i])->number;

        if (number >= changes->files->len || seen[number])
            return cordon_fail(error, "its files are misnumbered");
        seen[number] = TRUE;
    }
    return TRUE;
}

static void load_left_behind(CordonChanges *changes, const json_t *json)
{
    /* Version 1 has only their number. */
    if (json_integer_value(json) > 0)
        g_ptr_array_add(changes->warnings, g_strdup_printf("ignored or cache paths left behind: %d",
                                                           (int)json_integer_value(json)));
    texts_from_json(changes->left_behind, json);
}

CordonChanges *cordon_manifest_read(const json_t *json, const char *folder, GError **error)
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
    changes->n_patches = (guint)cordon_json_int(json, "patches");
    changes->patches_applied = cordon_json_bool(json, "patches_applied");
    changes->incomplete = get_text(json, "incomplete");
    changes->has_history = cordon_json_bool(json, "history");
    changes->start_commit = get_text(json, "start_commit");
    changes->start_branch = get_text(json, "start_branch");
    changes->end_branch = get_text(json, "end_branch");
    changes->leftovers = get_text(json, "leftovers");
    texts_from_json(changes->warnings, json_object_get(json, "warnings"));
    load_left_behind(changes, json_object_get(json, "left_behind"));
    if (!fill_commits(cordon_changes_own_commits(changes), json, error))
        return NULL;
    json_array_foreach (json_object_get(json, "files"), i, entry) {
        if (!add_change(changes, entry, error))
            return NULL;
    }
    if (!check_numbers(changes, error))
        return NULL;
    json_array_foreach (json_object_get(json, "renames"), i, entry)
        add_rename(changes, entry);
    json_array_foreach (json_object_get(json, "nested"), i, entry) {
        if (!add_nested(changes, entry, error))
            return NULL;
    }
    json_array_foreach (json_object_get(json, "guarded"), i, entry) {
        if (json_is_string(entry))
            g_hash_table_add(changes->guarded, cordon_json_to_bytes(entry));
    }
    json_array_foreach (json_object_get(json, "held_in_commits"), i, entry) {
        if (cordon_json_string(entry, "path") == NULL || cordon_json_string(entry, "held") == NULL)
            continue;
        g_hash_table_insert(changes->held_in_commits, get_text(entry, "path"),
                            get_text(entry, "held"));
        if (cordon_json_bool(entry, "login"))
            g_hash_table_add(changes->logins_in_commits, get_text(entry, "path"));
    }
    return g_steal_pointer(&changes);
}

CordonChanges *cordon_changes_load_folder(const char *folder, GError **error)
{
    g_autofree char *file = g_build_filename(folder, CORDON_MANIFEST, NULL);
    g_autoptr(json_t) json = cordon_json_load(file, CORDON_MANIFEST_VERSION, error);

    if (json == NULL)
        return NULL;

    CordonChanges *changes = cordon_manifest_read(json, folder, error);
    if (changes == NULL)
        g_prefix_error(error, "%s is damaged: ", file);
    return changes;
}

gboolean cordon_changes_save(CordonChanges *changes, GError **error)
{
    g_autofree char *file = g_build_filename(changes->folder, CORDON_MANIFEST, NULL);
    g_autoptr(json_t) json = cordon_manifest_new(changes);

    return cordon_json_save(file, json, CORDON_MANIFEST_VERSION, error);
}

gboolean cordon_changes_hand_over(const CordonChanges *changes, GError **error)
{
    g_autofree char *file = g_build_filename(changes->folder, CORDON_MANIFEST, NULL);
    g_autoptr(json_t) json = cordon_manifest_new(changes);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);

    return cordon_write_unsynced(file, text, strlen(text), error);
}
