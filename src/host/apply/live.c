#include "apply/live.h"

#include "apply/fold.h"
#include "apply/undo.h"
#include "base/file.h"
#include "base/notice.h"

/* Renaming a new file over one that is open would lose what its writer has yet to write. */
static GHashTable *find_ready(const CordonChanges *changes, GError **error)
{
    cordon_autofd int root = cordon_worktree_open(changes->project, error);
    GHashTable *ready = root >= 0 ? cordon_change_path_table(NULL) : NULL;

    for (guint i = 0; ready != NULL && i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (!cordon_worktree_is_busy(root, change->path))
            g_hash_table_add(ready, g_strdup(change->path));
    }
    return ready;
}

/* Every version of a file that passes would otherwise stay in the base. */
static gboolean tidy(const CordonChanges *changes, GError **error)
{
    g_auto(Place) place = { 0 };
    g_autoptr(CordonBase) base = NULL;

    return cordon_journal_enter(&place, changes->project, error) &&
           cordon_fold_last(&place, error) &&
           cordon_journal_open_base(changes->name, &base, error) &&
           (base == NULL || cordon_base_sweep(base, error));
}

static CordonApplied *apply_around(CordonChanges *changes, GHashTable *ready, GPtrArray *conflicts,
                                   GError **error)
{
    for (;;) {
        g_autoptr(CordonApplied) applied =
            cordon_apply(changes, &(CordonApplyOptions){ .only = ready }, error);

        if (applied == NULL || applied->conflicts->len == 0)
            return g_steal_pointer(&applied);
        for (guint i = 0; i < applied->conflicts->len; i++) {
            if (g_hash_table_remove(ready, applied->conflicts->pdata[i]))
                g_ptr_array_add(conflicts, g_strdup(applied->conflicts->pdata[i]));
        }
    }
}

CordonApplied *cordon_apply_live(CordonChanges *changes, GError **error)
{
    g_autoptr(GHashTable) ready = find_ready(changes, error);
    g_autoptr(GPtrArray) conflicts = g_ptr_array_new_with_free_func(g_free);
    CordonApplied *applied = ready != NULL ? apply_around(changes, ready, conflicts, error) : NULL;
    g_autoptr(GError) untidy = NULL;

    if (applied == NULL)
        return NULL;
    g_ptr_array_extend_and_steal(applied->conflicts, g_steal_pointer(&conflicts));
    /* The files are written and can be taken back, and the next round tries this again. */
    if (applied->applied->len > 0 && !tidy(changes, &untidy))
        cordon_tell("%s", untidy->message);
    return applied;
}
