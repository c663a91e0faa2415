#include "apply/ungive.h"

#include "base/file.h"
#include "base/path.h"
#include "changes/refs.h"
#include "discover/project.h"
#include "review/journals.h"
#include "store/workspace.h"

/* Returns: @commit, and those that build on it among what the @synced ids reach. */
static GPtrArray *find_dependent(const CordonRepository *repository, GHashTable *synced,
                                 const char *commit, GError **error)
{
    g_autoptr(GPtrArray) ids = cordon_path_keys(synced);
    g_autoptr(GString) input = g_string_new(NULL);

    g_string_printf(input, "^%s\n", commit);
    for (guint i = 0; i < ids->len; i++)
        g_string_append_printf(input, "%s\n", (char *)ids->pdata[i]);

    g_autoptr(GBytes) list = cordon_repository_run(
        repository, CORDON_STRV("rev-list", "--ancestry-path", "--ignore-missing", "--stdin"),
        input, error);
    GPtrArray *found = list != NULL ? cordon_git_lines(list) : NULL;

    if (found != NULL)
        g_ptr_array_add(found, g_strdup(commit));
    return found;
}

/* Returns: the set of synced ids that build on a branch of @moves. */
static GHashTable *find_undone(const CordonRepository *repository, const CordonGiven *given,
                               const GPtrArray *moves, GError **error)
{
    g_autoptr(GHashTable) undone = cordon_change_path_table(NULL);

    for (guint i = 0; i < moves->len; i++) {
        g_autoptr(GPtrArray) found = find_dependent(
            repository, given->synced, cordon_json_string(moves->pdata[i], "after"), error);

        if (found == NULL)
            return NULL;
        for (guint n = 0; n < found->len; n++) {
            if (g_hash_table_contains(given->synced, found->pdata[n]))
                g_hash_table_add(undone, g_strdup(found->pdata[n]));
        }
    }
    return g_steal_pointer(&undone);
}

static char *ref_of(const json_t *move)
{
    return cordon_ref_expand(cordon_json_string(move, "name"));
}

/* Returns: the journal's moves of a branch of the project's own repository, a merge's too. */
static GPtrArray *list_moves(const json_t *facts)
{
    GPtrArray *moves = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    json_t *move;
    gsize i;

    json_array_foreach (json_object_get(facts, "branches"), i, move) {
        const char *home = cordon_json_string(move, "repository");
        g_autofree char *ref = ref_of(move);

        if ((home == NULL || *home == '\0') && cordon_ref_is_branch(ref))
            g_ptr_array_add(moves, json_incref(move));
    }

    const json_t *head = json_object_get(facts, "head"), *commit = json_object_get(head, "commit");
    json_t *branch = json_array_get(json_object_get(head, "branch"), CORDON_NEW);

    /* A merge that is left open has not moved the branch, and the commit is the user's own. */
    if (head != NULL && !json_is_string(json_object_get(head, "unmerged")))
        g_ptr_array_add(moves, json_pack("{ss sO sO}", "name",
                                         json_is_string(branch)
                                             ? cordon_ref_shorten(json_string_value(branch))
                                             : "HEAD",
                                         "before", json_object_get(head, "left"), "after",
                                         json_array_get(commit, CORDON_NEW)));
    return moves;
}

/* What the user had on a branch before the apply went in with it, and is still the user's. */
static void take_back(CordonGiven *given, const GPtrArray *moves, GHashTable *undone)
{
    GHashTableIter iter;
    gpointer id;

    for (guint i = 0; i < moves->len; i++) {
        g_autofree char *ref = ref_of(moves->pdata[i]);
        const char *before = cordon_json_string(moves->pdata[i], "before");
        const char *sent = g_hash_table_lookup(given->refs, ref);

        if (before != NULL && sent != NULL && g_hash_table_contains(undone, sent)) {
            cordon_given_remember(given, ref, before);
            g_hash_table_replace(given->refs, g_strdup(ref), g_strdup(before));
        }
    }
    g_hash_table_iter_init(&iter, undone);
    while (g_hash_table_iter_next(&iter, &id, NULL))
        cordon_given_forget(given, id);
}

gboolean cordon_journal_ungive(const json_t *facts, GError **error)
{
    g_autofree char *workspace = cordon_workspace_folder(cordon_json_string(facts, "name"));
    g_autofree char *pack = g_build_filename(workspace, CORDON_PACK_RUN, NULL);
    g_autoptr(GPtrArray) moves = list_moves(facts);

    if (moves->len == 0 || cordon_is_missing(pack))
        return TRUE;

    cordon_autofd int lock = cordon_base_lock_given(workspace, error);
    g_autoptr(CordonBase) base = lock >= 0 ? cordon_base_load(workspace, error) : NULL;
    CordonGiven *given = base != NULL ? cordon_base_edit_given(base) : NULL;

    if (given == NULL || g_hash_table_size(given->synced) == 0)
        return base != NULL;

    g_autofree char *project = cordon_journal_project(facts);
    g_autoptr(CordonRepository) repository =
        cordon_refs_open_repository(cordon_project_open, project, "", NULL, error);
    g_autoptr(GHashTable) undone =
        repository != NULL ? find_undone(repository, given, moves, error) : NULL;

    if (undone == NULL)
        return FALSE;
    take_back(given, moves, undone);
    return cordon_base_save_given(base, error);
}
