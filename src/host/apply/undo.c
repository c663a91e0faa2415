#include "apply/undo.h"

#include "apply/head.h"
#include "apply/move-refs.h"
#include "apply/play.h"
#include "apply/ungive.h"
#include "base/bytes.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/text.h"
#include "changes/manifest.h"
#include "changes/writes.h"
#include "review/kept.h"
#include "review/stored.h"
#include "store/workspace.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>

gboolean cordon_journal_open_base(const char *name, CordonBase **base, GError **error)
{
    g_autofree char *workspace = cordon_workspace_folder(name);
    g_autofree char *pack = g_build_filename(workspace, CORDON_PACK_RUN, NULL);

    return cordon_is_missing(pack) || (*base = cordon_base_load(workspace, error)) != NULL;
}

json_t *cordon_journal_fingerprint(guint32 mode, GBytes *bytes)
{
    g_autofree char *hash = mode != 0 ? cordon_bytes_sha256(bytes) : NULL;

    return json_pack("[i s?]", mode, hash);
}

static gboolean note_if_moved(const CordonBase *base, json_t *entry, GError **error)
{
    g_autofree char *path = cordon_json_to_bytes(json_object_get(entry, "path"));
    const json_t *set_to = json_object_get(entry, "set_to");
    g_autoptr(GBytes) bytes = NULL;
    CordonBaseFile file;

    if (cordon_base_lookup(base, CORDON_BASE_CURRENT, path, &file) &&
        (bytes = cordon_base_read(base, CORDON_BASE_CURRENT, path, error)) == NULL)
        return FALSE;

    g_autoptr(json_t) now = cordon_journal_fingerprint(file.mode, bytes);
    json_object_set_new(entry, "moved", json_boolean(!json_equal(set_to, now)));
    return TRUE;
}

/*
 * Where the base has moved since the apply, the guest was sent another version, perhaps one without
 * its work. That is stored first, for a rollback that is taken up again finds the base put back.
 */
static gboolean note_moved(const char *folder, json_t *facts, GError **error)
{
    const json_t *entries = json_object_get(facts, "base");
    g_autofree char *file = g_build_filename(folder, CORDON_JOURNAL, NULL);
    g_autoptr(CordonBase) base = NULL;

    /* A journal of version 1 does not say what it set. */
    if (json_object_get(json_array_get(entries, 0), "set_to") != NULL &&
        !cordon_journal_open_base(cordon_json_string(facts, "name"), &base, error))
        return FALSE;
    for (gsize i = 0; base != NULL && i < json_array_size(entries); i++) {
        if (!note_if_moved(base, json_array_get(entries, i), error))
            return FALSE;
    }
    return base == NULL || cordon_json_save(file, facts, CORDON_JOURNAL_VERSION, error);
}

static gboolean base_has_moved(const json_t *facts)
{
    const json_t *entry;
    gsize i;

    json_array_foreach (json_object_get(facts, "base"), i, entry) {
        if (cordon_json_bool(entry, "moved"))
            return TRUE;
    }
    return FALSE;
}

gboolean cordon_journal_note_base(json_t *facts, const CordonWrites *steps, const char *path,
                                  const CordonContent *content, GError **error)
{
    json_t *entries = json_object_get(facts, "base");
    CordonSpot spot = { steps->folder, "base", (guint)json_array_size(entries) };

    if (content->mode != 0 && !cordon_bundle_put(steps->bundle, &spot, content->bytes, error))
        return FALSE;
    json_array_append_new(entries,
                          json_pack("{s:o, s:i, s:I, s:I}", "path", cordon_json_from_bytes(path),
                                    "mode", cordon_mode_simplify(content->mode), "place",
                                    (json_int_t)spot.place, "size", (json_int_t)spot.size));
    return TRUE;
}

static gboolean read_base_entry(CordonBundle *bundle, const char *folder, const json_t *entries,
                                gsize i, CordonContent *content, GError **error)
{
    const json_t *entry = json_array_get(entries, i);
    const CordonSpot spot = { folder, "base", (guint)i, (guint64)cordon_json_int(entry, "place"),
                              (guint64)cordon_json_int(entry, "size") };

    content->mode = (guint32)cordon_json_int(entry, "mode");
    return content->mode == 0 || (content->bytes = cordon_bundle_get(bundle, &spot, error)) != NULL;
}

/* Found halfway through, the damage would leave a rollback that no command could finish. */
static gboolean check_base(const char *folder, const json_t *facts, GError **error)
{
    g_autoptr(CordonBundle) bundle = cordon_bundle_new();
    const json_t *entries = json_object_get(facts, "base");

    for (gsize i = 0; i < json_array_size(entries); i++) {
        g_auto(CordonContent) content = { 0 };

        if (!read_base_entry(bundle, folder, entries, i, &content, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean restore_base(const char *folder, const json_t *facts, GError **error)
{
    g_autoptr(CordonBundle) bundle = cordon_bundle_new();
    const json_t *entries = json_object_get(facts, "base");
    g_autoptr(CordonBase) base = NULL;

    if (json_array_size(entries) > 0 &&
        !cordon_journal_open_base(cordon_json_string(facts, "name"), &base, error))
        return FALSE;
    for (gsize i = 0; base != NULL && i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);

        if (cordon_json_bool(entry, "moved"))
            continue;

        g_autofree char *path = cordon_json_to_bytes(json_object_get(entry, "path"));
        g_auto(CordonContent) content = { 0 };

        if (!read_base_entry(bundle, folder, entries, i, &content, error) ||
            !cordon_base_set(base, path, content.mode, content.bytes, error))
            return FALSE;
    }
    return base == NULL || cordon_base_save(base, error);
}

/* Parsing a long manifest is slow, and inside a string these quotes would be escaped. */
gboolean cordon_journal_holds_set(const char *folder, const char *id)
{
    g_autofree char *file = g_build_filename(folder, CORDON_MANIFEST, NULL);
    g_autofree char *member = g_strconcat("\"id\":\"", id, "\"", NULL);
    g_autoptr(GBytes) text = id != NULL ? cordon_content_map(file, NULL) : NULL;

    return text != NULL && memmem(g_bytes_get_data(text, NULL), g_bytes_get_size(text), member,
                                  strlen(member)) != NULL;
}

/* What a journal says of the workspace that it was applied from, and what has become of that. */
typedef struct {
    const char *folder, *name, *id;
    json_t *facts;              /* (nullable) workspace.json as it was */
    CordonWorkspace *workspace; /* (nullable) what has that name now */
    gboolean same_machine;
    gboolean base_moved; /* so its guest may have lost the changes */
} Origin;

static void origin_clear(Origin *origin)
{
    json_decref(origin->facts);
    g_clear_pointer(&origin->workspace, cordon_workspace_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)

static gboolean unless_missing(GError *failure, GError **error)
{
    if (failure == NULL || cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND) {
        g_clear_error(&failure);
        return TRUE;
    }
    g_propagate_error(error, failure);
    return FALSE;
}

static gboolean find_origin(Origin *origin, const char *folder, const json_t *facts, GError **error)
{
    g_autofree char *file = g_build_filename(folder, CORDON_WORKSPACE_FACTS, NULL);
    GError *failure = NULL;

    *origin =
        (Origin){ folder, cordon_json_string(facts, "name"), cordon_json_string(facts, "id") };
    origin->base_moved = base_has_moved(facts);
    origin->facts = cordon_workspace_read_facts(file, &failure);
    if (!unless_missing(g_steal_pointer(&failure), error))
        return FALSE;
    origin->workspace = cordon_workspace_load(origin->name, &failure);
    origin->same_machine = origin->facts == NULL || (origin->workspace != NULL &&
                                                     origin->workspace->created ==
                                                         cordon_json_int(origin->facts, "created"));
    return unless_missing(failure, error);
}

static gboolean restore_manifest(const Origin *origin, const char *set, GError **error)
{
    g_autofree char *saved = g_build_filename(origin->folder, CORDON_MANIFEST, NULL);
    g_autofree char *manifest = g_build_filename(set, CORDON_MANIFEST, NULL);
    g_autoptr(GBytes) bytes = cordon_content_map(saved, error);

    return bytes != NULL && cordon_write_file(manifest, g_bytes_get_data(bytes, NULL),
                                              g_bytes_get_size(bytes), error);
}

/* Its workspace has other work now, or is gone, so the journal's copy gets one of its own. */
static gboolean rehouse_set(const Origin *origin, char **pending_in, GError **error)
{
    g_autofree char *set = g_build_filename(origin->folder, JOURNAL_SET, NULL);

    if (origin->facts == NULL || cordon_is_missing(set))
        return TRUE;

    cordon_autofd int lock = -1;
    g_autoptr(CordonWorkspace) home = cordon_workspace_create_beside(origin->facts, &lock, error);
    g_autofree char *pending = home != NULL ? cordon_changes_folder(home->name) : NULL;
    g_autofree char *shown = g_build_filename(set, "shown", NULL);
    if (home == NULL ||
        (origin->same_machine && !cordon_kept_share_spares(origin->name, home->name, error)) ||
        !cordon_remove_tree(shown, error) || !cordon_move(set, pending, error))
        return FALSE;
    *pending_in = g_strdup(home->name);
    return TRUE;
}

static gboolean collect_anew(const CordonWorkspace *workspace, GError **error)
{
    return cordon_workspace_mark(workspace, CORDON_MARK_COLLECTED, FALSE, error) &&
           cordon_workspace_mark(workspace, CORDON_MARK_SHOWN, FALSE, error);
}

/* Makes the changes pending again. */
static gboolean restore_set(const Origin *origin, char **pending_in, GError **error)
{
    g_autofree char *pending = cordon_changes_folder(origin->name);
    g_autofree char *applied = cordon_changes_applied_folder(origin->name);
    const CordonWorkspace *workspace = origin->workspace;
    gboolean has_disk = workspace != NULL && !cordon_workspace_lacks(workspace, CORDON_MARK_USED);
    /* A later machine's collection would replace the set with one that knows nothing of it. */
    gboolean may_return =
        origin->same_machine || (workspace != NULL && !has_disk &&
                                 cordon_workspace_state(workspace) == CORDON_WORKSPACE_CLOSED);

    if (origin->same_machine && has_disk && origin->base_moved) {
        cordon_tell("Files in %s were replaced after that apply, so it may not have those changes "
                    "any more.",
                    origin->name);
        return collect_anew(workspace, error) && rehouse_set(origin, pending_in, error);
    }
    if (may_return && cordon_is_missing(pending) && cordon_journal_holds_set(applied, origin->id) &&
        !cordon_move(applied, pending, error))
        return FALSE;
    if (may_return && cordon_journal_holds_set(pending, origin->id)) {
        *pending_in = g_strdup(origin->name);
        return restore_manifest(origin, pending, error);
    }
    if (!origin->same_machine || !has_disk || !workspace->lasting)
        return rehouse_set(origin, pending_in, error);

    /* The guest has them still, and with its base put back the next collection finds them. */
    *pending_in = g_strdup(origin->name);
    return collect_anew(workspace, error);
}

void cordon_undone_clear(CordonUndone *undone)
{
    g_free(undone->name);
    g_free(undone->pending_in);
    g_clear_pointer(&undone->paths, g_hash_table_unref);
}

void cordon_undone_note_pending(CordonUndone *undone, char *name)
{
    if (name == NULL)
        return;
    if (undone->pending_in != NULL && !g_str_equal(undone->pending_in, name))
        cordon_tell("What was applied later in the run is pending again as %s.",
                    undone->pending_in);
    g_free(undone->pending_in);
    undone->pending_in = name;
}

static void note_paths(CordonUndone *undone, const CordonWrites *steps)
{
    if (undone->paths == NULL)
        undone->paths = cordon_change_path_table(NULL);
    for (guint i = 0; i < steps->steps->len; i++)
        g_hash_table_add(undone->paths, g_strdup(g_array_index(steps->steps, CordonWrite, i).path));
}

static gboolean restore_project(const char *folder, const json_t *facts, CordonUndone *undone,
                                GError **error)
{
    g_autofree char *project = cordon_journal_project(facts);

    g_autoptr(CordonWrites) steps =
        cordon_writes_from_json(json_object_get(facts, "steps"), folder, error);
    cordon_autofd int root = steps != NULL ? cordon_worktree_open(project, error) : -1;

    if (root >= 0 && undone != NULL)
        note_paths(undone, steps);
    return root >= 0 && cordon_writes_play(steps, root, CORDON_OLD, error) &&
           cordon_journal_move_head(facts, CORDON_OLD, error) &&
           cordon_journal_move_refs(facts, FALSE, error) && cordon_sync_file_system(project, error);
}

gboolean cordon_journal_roll_back(const Place *place, CordonUndone *undone, GError **error)
{
    g_autoptr(json_t) facts = cordon_journal_load(place->active, error);
    g_auto(Origin) origin = { 0 };
    g_autofree char *name = NULL;

    if (facts == NULL || !find_origin(&origin, place->active, facts, error) ||
        !restore_project(place->active, facts, undone, error) ||
        (origin.same_machine &&
         (!restore_base(place->active, facts, error) || !cordon_journal_ungive(facts, error))))
        return FALSE;

    /* A copy that `cp` made was never pending. */
    g_autofree char *manifest = g_build_filename(place->active, CORDON_MANIFEST, NULL);
    if ((!cordon_is_missing(manifest) && !restore_set(&origin, &name, error)) ||
        !cordon_journal_delete(place, place->active, error))
        return FALSE;
    if (undone != NULL)
        cordon_undone_note_pending(undone, g_steal_pointer(&name));
    return TRUE;
}

/* The project's disk may only be unmounted, and half changed when it comes back. */
static gboolean is_out_of_reach(const char *folder)
{
    g_autoptr(json_t) facts = cordon_journal_load(folder, NULL);
    g_autofree char *project = cordon_journal_project(facts);

    return project != NULL && cordon_is_missing(project);
}

/* Another host's lock may not show here, and its project may be another by the same path. */
static gboolean check_host(const char *folder, GError **error)
{
    g_autoptr(json_t) facts = cordon_journal_load(folder, NULL);
    const char *host = cordon_host_stamp_other(json_object_get(facts, "host"), folder);

    return host == NULL ||
           cordon_fail(error,
                       "an apply to this project is unfinished on the host %s; run cordon there, "
                       "or if that host is gone for good, here with CORDON_HOST=%s",
                       host, host);
}

static gboolean recover(const Place *place, GError **error)
{
    if (cordon_is_missing(place->active) || is_out_of_reach(place->active))
        return TRUE;
    if (!check_host(place->active, error))
        return FALSE;
    if (!cordon_journal_roll_back(place, NULL, error)) {
        g_prefix_error(error, "cannot roll back the interrupted apply in %s: ", place->active);
        return FALSE;
    }
    cordon_tell("An apply or undo was interrupted; the project is as it was before that apply.");
    return TRUE;
}

gboolean cordon_journal_enter(Place *place, const char *project, GError **error)
{
    g_autofree char *key = cordon_journal_key(project);

    return cordon_journal_lock(place, key, error) && recover(place, error);
}

gboolean cordon_apply_recover(GError **error)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "journal", NULL);
    g_auto(GStrv) keys = cordon_list_folder(folder, error);
    gboolean ok = keys != NULL;

    /* An apply that is still at work holds the lock, and leaves nothing to recover. */
    for (char **key = keys; key != NULL && *key != NULL; key++) {
        g_auto(Place) place = { 0 };
        g_autofree char *active = g_build_filename(folder, *key, NULL);

        if (!check_host(active, NULL))
            continue;
        ok &= cordon_journal_lock(&place, *key, ok ? error : NULL) &&
              recover(&place, ok ? error : NULL);
    }
    return ok;
}

static gboolean check_unedited(const json_t *facts, const char *folder, const char *project,
                               GError **error)
{
    g_autoptr(CordonWrites) steps =
        cordon_writes_from_json(json_object_get(facts, "steps"), folder, error);
    cordon_autofd int root = steps != NULL ? cordon_worktree_open(project, error) : -1;
    g_autoptr(GPtrArray) edited = root >= 0 ? cordon_writes_find_edited(steps, root, error) : NULL;

    if (edited == NULL || edited->len == 0)
        return edited != NULL;

    g_autofree char *shown = cordon_text_escape(edited->pdata[0]);
    g_autofree char *more = g_strdup_printf(" and %u more", edited->len - 1);
    g_set_error(error, CORDON_ERROR, CORDON_ERROR_CONFLICT,
                "nothing was undone: %s%s changed after the apply; take those edits back first",
                shown, edited->len > 1 ? more : "");
    return FALSE;
}

gboolean cordon_journal_check_undo(const char *folder, const char *project, GError **error)
{
    g_autoptr(json_t) facts = cordon_journal_load(folder, error);

    return facts != NULL && cordon_journal_check_head(facts, error) &&
           check_unedited(facts, folder, project, error) &&
           cordon_journal_check_refs(facts, error) && check_base(folder, facts, error);
}

gboolean cordon_undo(const char *project, CordonUndone *undone, GError **error)
{
    g_auto(Place) place = { 0 };
    g_autoptr(GPtrArray) folders =
        cordon_journal_enter(&place, project, error) ? cordon_journal_list(place.key, error) : NULL;

    if (folders == NULL)
        return FALSE;
    if (folders->len == 0)
        return cordon_fail(error, "there is no apply to undo in %s", project);

    const char *last = folders->pdata[folders->len - 1];
    g_autoptr(json_t) facts = cordon_journal_load(last, error);
    if (facts == NULL || !cordon_journal_check_undo(last, project, error) ||
        !note_moved(last, facts, error) || !cordon_journal_reopen(&place, last, error) ||
        !cordon_journal_roll_back(&place, undone, error))
        return FALSE;
    if (undone->name == NULL)
        undone->name = g_strdup(cordon_json_string(facts, "name"));
    return TRUE;
}
