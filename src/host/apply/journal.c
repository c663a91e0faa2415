/* Going forward: writing a journal, and carrying it out. */
#include "apply/journal.h"

#include "apply/join.h"
#include "apply/move-refs.h"
#include "apply/play.h"
#include "apply/series.h"
#include "apply/undo.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "base/process.h"
#include "changes/manifest.h"
#include "changes/parts.h"
#include "changes/writes.h"
#include "review/stored.h"
#include "store/workspace.h"

#include <string.h>
#include <sys/stat.h>

struct CordonJournal {
    Place place;
    int root;
    CordonWrites *steps;
    json_t *facts;
    CordonBase *base;    /* NULL once the workspace's machine is gone */
    GPtrArray *advances; /* the CordonChange that move it */
};

void cordon_journal_free(CordonJournal *journal)
{
    cordon_journal_leave(&journal->place);
    cordon_close(&journal->root);
    g_clear_pointer(&journal->steps, cordon_writes_free);
    g_clear_pointer(&journal->base, cordon_base_free);
    g_ptr_array_unref(journal->advances);
    json_decref(journal->facts);
    g_free(journal);
}

/* A set made for `cp` lies elsewhere, as does one that is all applied. Neither is on the books. */
static gboolean is_workspace_set(const CordonChanges *changes)
{
    g_autofree char *folder = cordon_changes_folder(changes->name);

    return strcmp(folder, changes->folder) == 0;
}

static gboolean is_live_set(const CordonChanges *changes)
{
    g_autofree char *folder = cordon_changes_live_folder(changes->name);

    return strcmp(folder, changes->folder) == 0;
}

/* The workspace may have moved on, or be gone, by the time that this is undone. */
static gboolean keep_set(const CordonJournal *journal, const CordonChanges *changes, GError **error)
{
    g_autofree char *set = g_build_filename(journal->place.draft, JOURNAL_SET, NULL);
    g_autofree char *workspace = cordon_workspace_folder(changes->name);
    g_autofree char *facts = g_build_filename(workspace, CORDON_WORKSPACE_FACTS, NULL);
    g_autofree char *copy = g_build_filename(journal->place.draft, CORDON_WORKSPACE_FACTS, NULL);

    return !is_workspace_set(changes) || (cordon_copy_tree(changes->folder, set, TRUE, error) &&
                                          cordon_copy_tree(facts, copy, TRUE, error));
}

CordonJournal *cordon_journal_begin(const CordonChanges *changes, GError **error)
{
    g_autoptr(CordonJournal) journal = g_new0(CordonJournal, 1);
    g_autofree char *state = cordon_dir_path(CORDON_DIR_STATE, NULL);

    journal->advances = g_ptr_array_new();
    journal->facts = json_pack("{s:o, s:s, s:s, s:[], s:[]}", "project",
                               cordon_json_from_bytes(changes->project), "name", changes->name,
                               "id", changes->id, "branches", "base");
    json_object_set_new(journal->facts, "host", cordon_host_stamp(state));
    journal->root = cordon_worktree_open(changes->project, error);
    if (journal->root < 0 || !cordon_journal_enter(&journal->place, changes->project, error))
        return NULL;
    journal->steps = cordon_writes_new(journal->place.draft);
    for (const char *const *name = CORDON_STRV("old", "new", "base"); *name != NULL; name++) {
        g_autofree char *folder = g_build_filename(journal->place.draft, *name, NULL);
        if (!cordon_make_dir(folder, error))
            return NULL;
    }
    if (is_live_set(changes) &&
        (!cordon_journal_make_live(journal->place.draft, changes->name, error) ||
         !cordon_journal_open_base(changes->name, &journal->base, error)))
        return NULL;
    if (!is_workspace_set(changes))
        return g_steal_pointer(&journal);

    g_autofree char *manifest = g_build_filename(changes->folder, CORDON_MANIFEST, NULL);
    g_autofree char *saved = g_build_filename(journal->place.draft, CORDON_MANIFEST, NULL);
    if (!cordon_journal_holds_set(changes->folder, changes->id)) {
        cordon_fail(error, "the changes of %s were replaced meanwhile; look at them again",
                    changes->name);
        return NULL;
    }
    if (!cordon_copy_file(manifest, saved, error) ||
        !cordon_journal_open_base(changes->name, &journal->base, error))
        return NULL;
    return g_steal_pointer(&journal);
}

static gboolean remember_base(CordonJournal *journal, const CordonChange *change, GError **error)
{

    CordonBaseFile file;
    gboolean exists = cordon_base_lookup(journal->base, CORDON_BASE_CURRENT, change->path, &file);
    g_autoptr(GBytes) bytes =
        exists ? cordon_base_read(journal->base, CORDON_BASE_CURRENT, change->path, error) : NULL;

    g_ptr_array_add(journal->advances, (gpointer)change);
    return (!exists || bytes != NULL) &&
           cordon_journal_note_base(journal->facts, journal->steps, change->path,
                                    &(CordonContent){ file.mode, bytes }, error);
}

gboolean cordon_journal_add_write(CordonJournal *journal, const char *path,
                                  const CordonContent *before, const CordonContent *after,
                                  GError **error)
{
    return cordon_content_equal(before, after) ||
           cordon_writes_add(journal->steps, journal->root, path, before, after, error);
}

gboolean cordon_journal_add_file(CordonJournal *journal, const CordonChange *change,
                                 const CordonContent *before, const CordonContent *after,
                                 GError **error)
{
    /* The base knows no folders. */
    gboolean advances =
        journal->base != NULL && (!S_ISDIR(after->mode) || change->mode[CORDON_OLD] != 0);

    return (!advances || remember_base(journal, change, error)) &&
           cordon_journal_add_write(journal, change->path, before, after, error);
}

void cordon_journal_forget_folders(CordonJournal *journal, GHashTable *paths)
{
    GHashTableIter iter;
    gpointer path;

    g_hash_table_iter_init(&iter, paths);
    while (g_hash_table_iter_next(&iter, &path, NULL))
        g_hash_table_remove(journal->steps->parents, path);
}

void cordon_journal_add_head(CordonJournal *journal, const CordonHeadMove *move)
{
    json_object_set_new(journal->facts, "head", cordon_head_move_to_json(move));
}

void cordon_journal_add_ref(CordonJournal *journal, const char *home, const char *ref,
                            const char *before, const char *after)
{
    json_array_append_new(json_object_get(journal->facts, "branches"),
                          json_pack("{s:o, s:s, s:s?, s:s}", "repository",
                                    cordon_json_from_bytes(home), "name", cordon_ref_shorten(ref),
                                    "before", before, "after", after));
}

void cordon_journal_set_series(CordonJournal *journal, const char *series)
{
    if (series != NULL)
        json_object_set_new(journal->facts, "series", json_string(series));
}

static guint32 mode_in_base(const CordonChange *change)
{
    return S_ISDIR(change->mode[CORDON_NEW]) ? 0 : change->mode[CORDON_NEW];
}

/* By these an undo tells whether a sync has moved the base since. */
static gboolean note_advances(CordonJournal *journal, const CordonChanges *changes, GError **error)
{
    for (guint i = 0; i < journal->advances->len; i++) {
        const CordonChange *change = journal->advances->pdata[i];
        g_autoptr(GBytes) bytes = cordon_changes_read(changes, change, CORDON_NEW, error);

        if (bytes == NULL)
            return FALSE;
        json_object_set_new(json_array_get(json_object_get(journal->facts, "base"), i), "set_to",
                            cordon_journal_fingerprint(mode_in_base(change), bytes));
    }
    return TRUE;
}

static gboolean advance_base(CordonJournal *journal, const CordonChanges *changes, GError **error)
{
    for (guint i = 0; i < journal->advances->len; i++) {
        const CordonChange *change = journal->advances->pdata[i];
        g_autoptr(GBytes) bytes = cordon_changes_read(changes, change, CORDON_NEW, error);

        if (bytes == NULL ||
            !cordon_base_set(journal->base, change->path, mode_in_base(change), bytes, error))
            return FALSE;
    }
    return journal->advances->len == 0 || cordon_base_save(journal->base, error);
}

static gboolean store_set(CordonChanges *changes, GError **error)
{
    g_autofree char *applied = cordon_changes_applied_folder(changes->name);

    if (!is_workspace_set(changes))
        return TRUE;
    cordon_parts_settle(changes);
    if (!cordon_changes_save(changes, error))
        return FALSE;
    if (cordon_changes_pending(changes))
        return TRUE;
    if (!cordon_remove_tree(applied, error) || !cordon_move(changes->folder, applied, error))
        return FALSE;
    g_free(changes->folder);
    changes->folder = g_steal_pointer(&applied);
    return TRUE;
}

gboolean cordon_journal_commit(CordonJournal *journal, CordonChanges *changes, GError **error)
{
    const Place *place = &journal->place;
    g_autofree char *file = g_build_filename(place->draft, CORDON_JOURNAL, NULL);

    json_object_set_new(journal->facts, "steps", cordon_writes_to_json(journal->steps));
    if (!note_advances(journal, changes, error) || !keep_set(journal, changes, error) ||
        !cordon_json_save(file, journal->facts, CORDON_JOURNAL_VERSION, error) ||
        !cordon_sync_file_system(place->draft, error))
        return FALSE;

    g_free(journal->steps->folder);
    journal->steps->folder = g_strdup(place->active);
    if (cordon_move(place->draft, place->active, error) &&
        cordon_writes_play(journal->steps, journal->root, CORDON_NEW, error) &&
        cordon_journal_move_refs(journal->facts, TRUE, error) &&
        cordon_journal_move_head(journal->facts, CORDON_NEW, error) &&
        cordon_sync_file_system(changes->project, error) && advance_base(journal, changes, error) &&
        store_set(changes, error) && cordon_journal_file_away(place, error)) {
        if (json_object_get(journal->facts, "series") != NULL)
            cordon_journal_join_series(place);
        return TRUE;
    }

    /* If this fails too, the next command tries again and says why it cannot. */
    if (cordon_journal_roll_back(place, NULL, NULL))
        g_prefix_error(error, "nothing was applied: ");
    return FALSE;
}
