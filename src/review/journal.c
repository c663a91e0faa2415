/*
 * A journal is a folder with everything needed to go back: both versions of each file, the old
 * branch tips, the change set's manifest, and what the workspace's base said. Its place under
 * STATE says how far things got, and only a rename ever changes that:
 *
 *   undo/KEY.draft   being written or deleted; the project is not being touched
 *   journal/KEY      the project may be half changed; whoever finds this rolls it back
 *   undo/KEY         the last apply to that project, complete
 *
 * So undo is a check for later edits, a rename back into journal/, and the rollback that would
 * follow a crash. Each part of a rollback may be repeated.
 */
#include "review/journal.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/text.h"
#include "project/base.h"
#include "review/apply.h"
#include "review/repository.h"
#include "review/steps.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#define JOURNAL_VERSION 1

typedef struct {
    char *draft, *active, *done;
    int lock;
} Place;

struct CordonJournal {
    Place place;
    int root;
    CordonSteps *steps;
    json_t *facts;
    CordonBase *base;    /* NULL once the workspace's machine is gone */
    GPtrArray *advances; /* the CordonChange that move it */
};

static void place_clear(Place *place)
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
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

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

static gboolean move(const char *from, const char *to, GError **error)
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

/* Sets *@base to NULL if the workspace has no machine, and so no base, any more. */
static gboolean open_base(const char *name, CordonBase **base, GError **error)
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

static gboolean move_branches(const json_t *facts, gboolean forward, GError **error)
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

    if (json_array_size(entries) > 0 && !open_base(cordon_json_string(facts, "name"), &base, error))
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

static gboolean holds_set(const char *folder, const char *id)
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

    if (!g_file_test(pending, G_FILE_TEST_EXISTS) && holds_set(applied, id) &&
        !move(applied, pending, error))
        return FALSE;
    if (!holds_set(pending, id))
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
           move_branches(facts, FALSE, error) && cordon_content_sync(project, error);
}

static gboolean roll_back(const Place *place, GError **error)
{
    g_autoptr(json_t) facts = load_facts(place->active, error);

    return facts != NULL && restore_project(place->active, facts, error) &&
           restore_base(place->active, facts, error) && restore_set(place->active, facts, error) &&
           cordon_remove_tree(place->draft, error) && move(place->active, place->draft, error) &&
           cordon_remove_tree(place->draft, error);
}

static gboolean recover(const Place *place, GError **error)
{
    if (!g_file_test(place->active, G_FILE_TEST_EXISTS))
        return TRUE;
    if (!roll_back(place, error)) {
        g_prefix_error(error, "cannot roll back the interrupted apply in %s: ", place->active);
        return FALSE;
    }
    cordon_say("An apply or undo was interrupted; the project is as it was before that apply.");
    return TRUE;
}

static gboolean enter(Place *place, const char *project, GError **error)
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

void cordon_journal_free(CordonJournal *journal)
{
    place_clear(&journal->place);
    cordon_close(&journal->root);
    g_clear_pointer(&journal->steps, cordon_steps_free);
    g_clear_pointer(&journal->base, cordon_base_free);
    g_ptr_array_unref(journal->advances);
    json_decref(journal->facts);
    g_free(journal);
}

/* A set made for `cp` lies elsewhere, and is no part of its workspace's books. */
static gboolean is_workspace_set(const CordonChanges *changes)
{
    g_autofree char *folder = cordon_changes_folder(changes->name);

    return strcmp(folder, changes->folder) == 0;
}

CordonJournal *cordon_journal_begin(const CordonChanges *changes, GError **error)
{
    g_autoptr(CordonJournal) journal = g_new0(CordonJournal, 1);

    journal->advances = g_ptr_array_new();
    journal->facts = json_pack("{s:o, s:s, s:s, s:[], s:[]}", "project",
                               cordon_json_from_bytes(changes->project), "name", changes->name,
                               "id", changes->id, "branches", "base");
    journal->root = cordon_worktree_open(changes->project, error);
    if (journal->root < 0 || !enter(&journal->place, changes->project, error))
        return NULL;
    journal->steps = cordon_steps_new(journal->place.draft);
    for (const char *const *name = CORDON_STRV("old", "new", "base"); *name != NULL; name++) {
        g_autofree char *folder = g_build_filename(journal->place.draft, *name, NULL);
        if (!cordon_make_dir(folder, error))
            return NULL;
    }
    if (!is_workspace_set(changes))
        return g_steal_pointer(&journal);

    g_autofree char *manifest = g_build_filename(changes->folder, CORDON_MANIFEST, NULL);
    g_autofree char *saved = g_build_filename(journal->place.draft, CORDON_MANIFEST, NULL);
    if (!holds_set(changes->folder, changes->id)) {
        cordon_fail(error, "the changes of %s were replaced meanwhile; look at them again",
                    changes->name);
        return NULL;
    }
    if (!cordon_copy_file(manifest, saved, error) ||
        !open_base(changes->name, &journal->base, error))
        return NULL;
    return g_steal_pointer(&journal);
}

static gboolean remember_base(CordonJournal *journal, const CordonChange *change, GError **error)
{
    g_autofree char *copy =
        g_strdup_printf("%s/base/%u", journal->place.draft, journal->advances->len);
    CordonBaseFile file;
    gboolean exists = cordon_base_lookup(journal->base, CORDON_BASE_CURRENT, change->path, &file);
    g_autoptr(GBytes) bytes =
        exists ? cordon_base_read(journal->base, CORDON_BASE_CURRENT, change->path, error) : NULL;

    g_ptr_array_add(journal->advances, (gpointer)change);
    json_array_append_new(
        json_object_get(journal->facts, "base"),
        json_pack("{s:o, s:i}", "path", cordon_json_from_bytes(change->path), "mode", file.mode));
    return !exists || (bytes != NULL && cordon_content_store(copy, bytes, error));
}

gboolean cordon_journal_add_file(CordonJournal *journal, const CordonChange *change,
                                 const CordonContent *before, const CordonContent *after,
                                 GError **error)
{
    return (journal->base == NULL || remember_base(journal, change, error)) &&
           (cordon_content_equal(before, after) ||
            cordon_steps_add(journal->steps, journal->root, change->path, before, after, error));
}

void cordon_journal_add_branch(CordonJournal *journal, const char *name, const char *before,
                               const char *after)
{
    json_array_append_new(
        json_object_get(journal->facts, "branches"),
        json_pack("{s:s, s:s?, s:s}", "name", name, "before", before, "after", after));
}

static gboolean advance_base(CordonJournal *journal, const CordonChanges *changes, GError **error)
{
    for (guint i = 0; i < journal->advances->len; i++) {
        const CordonChange *change = journal->advances->pdata[i];
        g_autoptr(GBytes) bytes = cordon_changes_read(changes, change, CORDON_NEW, error);

        if (bytes == NULL ||
            !cordon_base_set(journal->base, change->path, change->mode[CORDON_NEW], bytes, error))
            return FALSE;
    }
    return journal->advances->len == 0 || cordon_base_save(journal->base, error);
}

static gboolean store_set(CordonChanges *changes, GError **error)
{
    g_autofree char *applied = cordon_changes_applied_folder(changes->name);

    if (!is_workspace_set(changes))
        return TRUE;
    if (!cordon_changes_save(changes, error))
        return FALSE;
    if (cordon_changes_pending(changes))
        return TRUE;
    if (!cordon_remove_tree(applied, error) || !move(changes->folder, applied, error))
        return FALSE;
    g_free(changes->folder);
    changes->folder = g_steal_pointer(&applied);
    return TRUE;
}

gboolean cordon_journal_commit(CordonJournal *journal, CordonChanges *changes, GError **error)
{
    const Place *place = &journal->place;
    g_autofree char *file = g_build_filename(place->draft, "journal.json", NULL);

    json_object_set_new(journal->facts, "steps", cordon_steps_to_json(journal->steps));
    if (!cordon_json_save(file, journal->facts, JOURNAL_VERSION, error) ||
        !cordon_content_sync(place->draft, error) || !move(place->draft, place->active, error))
        return FALSE;
    g_free(journal->steps->folder);
    journal->steps->folder = g_strdup(place->active);

    if (cordon_content_sync(place->active, error) &&
        cordon_steps_play(journal->steps, journal->root, CORDON_NEW, error) &&
        move_branches(journal->facts, TRUE, error) && advance_base(journal, changes, error) &&
        store_set(changes, error) && cordon_content_sync(changes->project, error) &&
        (!g_file_test(place->done, G_FILE_TEST_EXISTS) || move(place->done, place->draft, error)) &&
        move(place->active, place->done, error))
        return TRUE;
    /* If this fails too, the next command tries again and says why it cannot. */
    if (roll_back(place, NULL))
        g_prefix_error(error, "nothing was applied: ");
    return FALSE;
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

    if (!enter(&place, project, error))
        return NULL;
    if (!g_file_test(place.done, G_FILE_TEST_EXISTS)) {
        cordon_fail(error, "there is no apply to undo in %s", project);
        return NULL;
    }

    g_autoptr(json_t) facts = load_facts(place.done, error);
    if (facts == NULL || !check_unedited(facts, place.done, project, error) ||
        !check_branches_unused(facts, project, error) || !move(place.done, place.active, error) ||
        !roll_back(&place, error))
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
            move(place.done, place.draft, NULL);
    }
}
