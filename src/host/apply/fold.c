/*
 * Each round of a live run is an apply with a journal of its own, which is then folded into that of
 * the rounds before. The result replaces the later journal before the earlier is deleted. A crash
 * at any point leaves whole journals that are still one undo, and folding them again does no harm.
 */
#include "apply/fold.h"

#include "apply/series.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "review/merge.h"

void cordon_fold_clear(CordonFold *fold)
{
    g_clear_pointer(&fold->facts, json_decref);
    g_clear_pointer(&fold->steps, cordon_writes_free);
    g_clear_pointer(&fold->tangled, g_hash_table_unref);
}

static const char *path_at(const CordonWrites *steps, guint i)
{
    return g_array_index(steps->steps, CordonWrite, i).path;
}

static void read_tangled(CordonFold *fold)
{
    g_autofree char **paths = cordon_json_to_strv(json_object_get(fold->facts, "tangled"));

    fold->tangled = cordon_change_path_table(NULL);
    for (char **path = paths; *path != NULL; path++)
        g_hash_table_add(fold->tangled, *path);
}

gboolean cordon_fold_load(CordonFold *fold, const char *folder, GError **error)
{
    if ((fold->facts = cordon_journal_load(folder, error)) == NULL)
        return FALSE;
    read_tangled(fold);
    fold->steps = cordon_writes_from_json(json_object_get(fold->facts, "steps"), folder, error);
    return fold->steps != NULL;
}

static void add_parents(CordonWrites *steps, const CordonWrites *from, GHashTable *except)
{
    GHashTableIter iter;
    gpointer path, mode;

    g_hash_table_iter_init(&iter, from->parents);
    while (g_hash_table_iter_next(&iter, &path, &mode)) {
        if (except == NULL || !g_hash_table_contains(except, path))
            g_hash_table_insert(steps->parents, g_strdup(path), mode);
    }
}

gboolean cordon_fold_begin(CordonFold *fold, const Place *place, const CordonFold *model,
                           GError **error)
{
    fold->facts = json_deep_copy(model->facts);
    fold->steps = cordon_writes_new(place->draft);
    json_object_set_new(fold->facts, "base", json_array());
    read_tangled(fold);
    add_parents(fold->steps, model->steps, NULL);
    for (const char *const *name = CORDON_STRV("old", "new", "base"); *name != NULL; name++) {
        g_autofree char *folder = g_build_filename(place->draft, *name, NULL);

        if (!cordon_make_dir(folder, error))
            return FALSE;
    }
    return cordon_journal_copy_live(model->steps->folder, place->draft, error);
}

/* Where the user has edited the guest's own lines, or next to them, those stay. */
static gboolean take_out(const CordonContent *old, const CordonContent *written,
                         const CordonContent *now, CordonContent *result, gboolean *tangled,
                         GError **error)
{
    CordonMerge outcome;

    if (!cordon_review_merge(written, now, old, &outcome, result, error))
        return FALSE;
    *tangled = outcome != CORDON_MERGE_CLEAN;
    if (outcome == CORDON_MERGE_MARKED) {
        cordon_content_clear(result);
        if (!cordon_review_merge_for_host(written, now, old, &outcome, result, error))
            return FALSE;
    }
    if (outcome != CORDON_MERGE_CLEAN) {
        cordon_content_clear(result);
        *result = (CordonContent){ now->mode, now->bytes ? g_bytes_ref(now->bytes) : NULL };
    }
    return TRUE;
}

gboolean cordon_fold_carry(CordonFold *fold, const CordonWrites *from, guint i,
                           const CordonContent *now, const CordonContent *after, GError **error)
{
    g_auto(CordonContent) old = { 0 }, written = { 0 }, before = { 0 };
    gboolean tangled;

    if (!cordon_writes_read(from, i, CORDON_OLD, &old, error) ||
        !cordon_writes_read(from, i, CORDON_NEW, &written, error) ||
        !take_out(&old, &written, now, &before, &tangled, error))
        return FALSE;
    if (tangled)
        g_hash_table_add(fold->tangled, g_strdup(path_at(from, i)));
    return cordon_content_equal(&before, after) ||
           cordon_writes_append(fold->steps, path_at(from, i), &before, after, error);
}

gboolean cordon_fold_commit(CordonFold *fold, const char *folder, GError **error)
{
    g_autofree char *file = g_build_filename(fold->steps->folder, CORDON_JOURNAL, NULL);
    g_autofree const char **tangled =
        (const char **)g_hash_table_get_keys_as_array(fold->tangled, NULL);

    json_object_set_new(fold->facts, "steps", cordon_writes_to_json(fold->steps));
    json_object_set_new(fold->facts, "tangled", cordon_json_from_strv(tangled));
    if (!cordon_json_save(file, fold->facts, CORDON_JOURNAL_VERSION, error) ||
        !cordon_sync_file_system(fold->steps->folder, error) ||
        !cordon_swap_in(fold->steps->folder, folder, error))
        return FALSE;
    g_free(fold->steps->folder);
    fold->steps->folder = g_strdup(folder);
    return TRUE;
}

/* Returns: path -> its step's number, plus one. */
static GHashTable *number_steps(const CordonWrites *steps)
{
    GHashTable *numbers = cordon_change_path_table(NULL);

    for (guint i = 0; i < steps->steps->len; i++)
        g_hash_table_insert(numbers, g_strdup(path_at(steps, i)), GUINT_TO_POINTER(i + 1));
    return numbers;
}

/* A folder that only an earlier round made was not there before the run. */
static void add_later_parents(CordonFold *fold, const CordonWrites *earlier,
                              const CordonWrites *later)
{
    g_autoptr(GHashTable) settled = cordon_change_path_table(NULL);

    for (guint i = 0; i < earlier->steps->len; i++) {
        g_autofree char *above = g_strdup(path_at(earlier, i));

        while (cordon_change_path_ascend(above) && g_hash_table_add(settled, g_strdup(above)))
            continue;
    }
    add_parents(fold->steps, later, settled);
}

static gboolean join_step(CordonFold *fold, const CordonWrites *earlier, guint i,
                          const CordonWrites *later, guint n, GError **error)
{
    g_auto(CordonContent) now = { 0 }, after = { 0 };

    return cordon_writes_read(later, n, CORDON_OLD, &now, error) &&
           cordon_writes_read(later, n, CORDON_NEW, &after, error) &&
           cordon_fold_carry(fold, earlier, i, &now, &after, error);
}

static gboolean join_steps(CordonFold *fold, const CordonWrites *earlier, const CordonWrites *later,
                           GError **error)
{
    g_autoptr(GHashTable) unjoined = number_steps(later);

    for (guint i = 0; i < earlier->steps->len; i++) {
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(unjoined, path_at(earlier, i)));

        g_hash_table_remove(unjoined, path_at(earlier, i));
        if (number == 0 ? !cordon_writes_share(fold->steps, earlier, i, error)
                        : !join_step(fold, earlier, i, later, number - 1, error))
            return FALSE;
    }
    for (guint n = 0; n < later->steps->len; n++) {
        if (g_hash_table_contains(unjoined, path_at(later, n)) &&
            !cordon_writes_share(fold->steps, later, n, error))
            return FALSE;
    }
    add_later_parents(fold, earlier, later);
    return TRUE;
}

static gboolean join(const Place *place, const char *first, const char *second, GError **error)
{
    g_auto(CordonFold) earlier = { 0 }, later = { 0 }, both = { 0 };

    return cordon_fold_load(&earlier, first, error) && cordon_fold_load(&later, second, error) &&
           cordon_fold_begin(&both, place, &earlier, error) &&
           join_steps(&both, earlier.steps, later.steps, error) &&
           cordon_fold_commit(&both, second, error) && cordon_journal_delete(place, first, error);
}

/* A run that has come to nothing must not be what `cordon undo` takes back. */
static gboolean drop_if_empty(const Place *place, const char *folder, GError **error)
{
    g_auto(CordonFold) fold = { 0 };

    return cordon_fold_load(&fold, folder, error) &&
           (fold.steps->steps->len + g_hash_table_size(fold.tangled) > 0 ||
            cordon_journal_delete(place, folder, error));
}

gboolean cordon_fold_last(const Place *place, GError **error)
{
    g_autoptr(GPtrArray) folders = cordon_journal_list(place->key, error);

    if (folders == NULL || folders->len == 0)
        return folders != NULL;

    const char *last = folders->pdata[folders->len - 1];
    if (!cordon_journal_is_live(last))
        return TRUE;
    for (guint i = folders->len - 1; i-- > 0 && cordon_journal_is_live(folders->pdata[i]) &&
                                     cordon_journals_share_machine(folders->pdata[i], last);) {
        if (!join(place, folders->pdata[i], last, error))
            return FALSE;
    }
    return drop_if_empty(place, last, error);
}
