/* Going back: after a crash, a failed apply, or `cordon undo`. */
#include "review/journal-private.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/text.h"
#include "review/apply.h"
#include "review/repository.h"
#include "review/steps.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>

void cordon_journal_leave(Place *place)
{
    if (place->draft == NULL)
        return;
    if (place->lock >= 0)
        cordon_remove_tree(place->draft, NULL);
    cordon_close(&place->lock);
    g_free(place->draft);
    g_free(place->active);
    g_free(place->done);
}

static gboolean place_lock(Place *place, const char *key, int how, GError **error)
{
    g_autofree char *journals = cordon_path(CORDON_DIR_STATE, "journal", NULL);
    g_autofree char *undos = cordon_path(CORDON_DIR_STATE, "undo", NULL);
    g_autofree char *lock = g_strconcat(undos, "/", key, ".lock", NULL);

    place->active = g_build_filename(journals, key, NULL);
    place->done = g_build_filename(undos, key, NULL);
    place->draft = g_strconcat(place->done, ".draft", NULL);
    place->lock = cordon_make_dir(journals, error) && cordon_make_dir(undos, error)
                      ? cordon_lock(lock, how, error)
                      : -1;
    return place->lock >= 0 && cordon_remove_tree(place->draft, error);
}

gboolean cordon_journal_move(const char *from, const char *to, GError **error)
{
    return rename(from, to) == 0 || cordon_worktree_fail(error, "move", from);
}

static json_t *load_facts(const char *folder, GError **error)
{
    g_autofree char *file = g_build_filename(folder, "journal.json", NULL);
    g_autoptr(json_t) facts = cordon_json_load(file, JOURNAL_VERSION, error);

    if (facts != NULL && (cordon_json_string(facts, "project") == NULL ||
                          cordon_json_string(facts, "name") == NULL)) {
        cordon_fail(error, "the journal in %s is damaged", folder);
        return NULL;
    }
    return g_steal_pointer(&facts);
}

static char *project_of(const json_t *facts)
{
    return cordon_json_to_bytes(json_object_get(facts, "project"));
}

gboolean cordon_journal_open_base(const char *name, CordonBase **base, GError **error)
{
    g_autofree char *workspace = cordon_path(CORDON_DIR_STATE, "workspaces", name, NULL);
    g_autofree char *machine = g_build_filename(workspace, "machine", NULL);

    return !g_file_test(machine, G_FILE_TEST_IS_DIR) ||
           (*base = cordon_base_load(workspace, error)) != NULL;
}

static gboolean move_branch(const CordonRepository *repository, const json_t *branch,
                            gboolean forward, GError **error)
{
    const char *name = cordon_json_string(branch, "name");
    const char *from = cordon_json_string(branch, forward ? "before" : "after");
    const char *to = cordon_json_string(branch, forward ? "after" : "before");
    g_autofree char *ref = g_strconcat("refs/heads/", name, NULL);
    g_autofree char *now = cordon_repository_branch(repository, name);

    if (!forward && g_strcmp0(now, from) != 0)
        return TRUE;

    g_autofree char *nothing =
        cordon_repository_ask(repository,
                              to != NULL ? CORDON_STRV("update-ref", "--no-deref", "-m", "cordon",
                                                       ref, to, from != NULL ? from : "")
                                         : CORDON_STRV("update-ref", "--no-deref", "-d", ref, from),
                              error);
    return nothing != NULL;
}

gboolean cordon_journal_move_branches(const json_t *facts, gboolean forward, GError **error)
{
    const json_t *branches = json_object_get(facts, "branches");
    g_autofree char *project = project_of(facts);

    if (json_array_size(branches) == 0)
        return TRUE;

    g_autoptr(CordonRepository) repository = cordon_repository_open(project, NULL, error);
    for (gsize i = 0; repository != NULL && i < json_array_size(branches); i++) {
        if (!move_branch(repository, json_array_get(branches, i), forward, error))
            return FALSE;
    }
    return repository != NULL;
}

static gboolean restore_base(const char *folder, const json_t *facts, GError **error)
{
    const json_t *entries = json_object_get(facts, "base");
    g_autoptr(CordonBase) base = NULL;

    if (json_array_size(entries) > 0 &&
        !cordon_journal_open_base(cordon_json_string(facts, "name"), &base, error))
        return FALSE;
    for (gsize i = 0; base != NULL && i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        g_autofree char *path = cordon_json_to_bytes(json_object_get(entry, "path"));
        g_autofree char *file = g_strdup_printf("%s/base/%zu", folder, i);
        guint32 mode = (guint32)cordon_json_int(entry, "mode");
        g_autoptr(GBytes) bytes = mode != 0 ? cordon_content_map(file, error) : NULL;

        if ((mode != 0 && bytes == NULL) || !cordon_base_set(base, path, mode, bytes, error))
            return FALSE;
    }
    return base == NULL || cordon_base_save(base, error);
}

gboolean cordon_journal_holds_set(const char *folder, const char *id)
{
    g_autoptr(CordonChanges) changes = cordon_changes_load_folder(folder, NULL);

    return changes != NULL && g_strcmp0(changes->id, id) == 0;
}

/* Makes the set pending again, unless it was discarded or a later one has taken its place. */
static gboolean restore_set(const char *folder, const json_t *facts, GError **error)
{
    const char *name = cordon_json_string(facts, "name"), *id = cordon_json_string(facts, "id");
    g_autofree char *pending = cordon_changes_folder(name);
    g_autofree char *applied = cordon_changes_applied_folder(name);
    g_autofree char *saved = g_build_filename(folder, CORDON_MANIFEST, NULL);
    g_autofree char *manifest = g_build_filename(pending, CORDON_MANIFEST, NULL);

    if (!g_file_test(pending, G_FILE_TEST_EXISTS) && cordon_journal_holds_set(applied, id) &&
        !cordon_journal_move(applied, pending, error))
        return FALSE;
    if (!cordon_journal_holds_set(pending, id))
        return TRUE;

    g_autoptr(GBytes) bytes = cordon_content_map(saved, error);
    return bytes != NULL && cordon_write_file(manifest, g_bytes_get_data(bytes, NULL),
                                              g_bytes_get_size(bytes), error);
}

static gboolean restore_project(const char *folder, const json_t *facts, GError **error)
{
    g_autofree char *project = project_of(facts);

    if (!g_file_test(project, G_FILE_TEST_EXISTS))
        return TRUE;

    g_autoptr(CordonSteps) steps =
        cordon_steps_from_json(json_object_get(facts, "steps"), folder, error);
    cordon_autofd int root = steps != NULL ? cordon_worktree_open(project, error) : -1;
    return root >= 0 && cordon_steps_play(steps, root, CORDON_OLD, error) &&
           cordon_journal_move_branches(facts, FALSE, error) && cordon_content_sync(project, error);
}

gboolean cordon_journal_roll_back(const Place *place, GError **error)
{
    g_autoptr(json_t) facts = load_facts(place->active, error);

    return facts != NULL && restore_project(place->active, facts, error) &&
           restore_base(place->active, facts, error) && restore_set(place->active, facts, error) &&
           cordon_remove_tree(place->draft, error) &&
           cordon_journal_move(place->active, place->draft, error) &&
           cordon_remove_tree(place->draft, error);
}

static gboolean recover(const Place *place, GError **error)
{
    if (!g_file_test(place->active, G_FILE_TEST_EXISTS))
        return TRUE;
    if (!cordon_journal_roll_back(place, error)) {
        g_prefix_error(error, "cannot roll back the interrupted apply in %s: ", place->active);
        return FALSE;
    }
    cordon_say("An apply or undo was interrupted; the project is as it was before that apply.");
    return TRUE;
}

gboolean cordon_journal_enter(Place *place, const char *project, GError **error)
{
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);

    return place_lock(place, key, LOCK_EX, error) && recover(place, error);
}

gboolean cordon_apply_recover(GError **error)
{
    g_autofree char *folder = cordon_path(CORDON_DIR_STATE, "journal", NULL);
    g_autoptr(GDir) journals = g_dir_open(folder, 0, NULL);

    /* An apply that is still at work holds the lock, and leaves nothing to recover. */
    for (const char *key; journals != NULL && (key = g_dir_read_name(journals)) != NULL;) {
        g_auto(Place) place = { 0 };
        if (!place_lock(&place, key, LOCK_EX, error) || !recover(&place, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check_branches_unused(const json_t *facts, const char *project, GError **error)
{
    const json_t *branches = json_object_get(facts, "branches");

    if (json_array_size(branches) == 0)
        return TRUE;

    g_autoptr(CordonRepository) repository = cordon_repository_open(project, NULL, error);
    for (gsize i = 0; repository != NULL && i < json_array_size(branches); i++) {
        const char *name = cordon_json_string(json_array_get(branches, i), "name");
        g_autofree char *now = cordon_repository_branch(repository, name);

        if (now != NULL &&
            (g_strcmp0(now, cordon_json_string(json_array_get(branches, i), "after")) != 0 ||
             cordon_repository_is_checked_out(repository, name))) {
            g_set_error(error, CORDON_ERROR, CORDON_ERROR_CONFLICT,
                        "nothing was undone: the branch %s has moved or is checked out", name);
            return FALSE;
        }
    }
    return repository != NULL;
}

static gboolean check_unedited(const json_t *facts, const char *folder, const char *project,
                               GError **error)
{
    g_autoptr(CordonSteps) steps =
        cordon_steps_from_json(json_object_get(facts, "steps"), folder, error);
    cordon_autofd int root = steps != NULL ? cordon_worktree_open(project, error) : -1;
    g_autoptr(GPtrArray) edited = root >= 0 ? cordon_steps_find_edited(steps, root, error) : NULL;

    if (edited == NULL || edited->len == 0)
        return edited != NULL;

    g_autofree char *shown = cordon_text_escape(edited->pdata[0]);
    g_autofree char *more = g_strdup_printf(" and %u more", edited->len - 1);
    g_set_error(error, CORDON_ERROR, CORDON_ERROR_CONFLICT,
                "nothing was undone: %s%s changed after the apply; take those edits back first",
                shown, edited->len > 1 ? more : "");
    return FALSE;
}

char *cordon_undo(const char *project, GError **error)
{
    g_auto(Place) place = { 0 };

    if (!cordon_journal_enter(&place, project, error))
        return NULL;
    if (!g_file_test(place.done, G_FILE_TEST_EXISTS)) {
        cordon_fail(error, "there is no apply to undo in %s", project);
        return NULL;
    }

    g_autoptr(json_t) facts = load_facts(place.done, error);
    if (facts == NULL || !check_unedited(facts, place.done, project, error) ||
        !check_branches_unused(facts, project, error) ||
        !cordon_journal_move(place.done, place.active, error) ||
        !cordon_journal_roll_back(&place, error))
        return NULL;
    return g_strdup(cordon_json_string(facts, "name"));
}

void cordon_undo_prune(void)
{
    g_autofree char *folder = cordon_path(CORDON_DIR_STATE, "undo", NULL);
    g_autoptr(GDir) undos = g_dir_open(folder, 0, NULL);

    for (const char *key; undos != NULL && (key = g_dir_read_name(undos)) != NULL;) {
        g_auto(Place) place = { 0 };
        gboolean locked = strchr(key, '.') == NULL && place_lock(&place, key, LOCK_EX, NULL);
        g_autoptr(json_t) facts = locked ? load_facts(place.done, NULL) : NULL;
        g_autofree char *workspace = facts == NULL
                                         ? NULL
                                         : cordon_path(CORDON_DIR_STATE, "workspaces",
                                                       cordon_json_string(facts, "name"), NULL);

        /* A draft is deleted when its place is let go. */
        if (workspace != NULL && !g_file_test(workspace, G_FILE_TEST_EXISTS))
            cordon_journal_move(place.done, place.draft, NULL);
    }
}
