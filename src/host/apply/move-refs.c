#include "apply/move-refs.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "changes/refs.h"
#include "discover/project.h"
#include "review/journals.h"

#include <unistd.h>

typedef struct {
    char *ref;
    const char *before, *after;
} Move;

typedef gboolean (*Action)(const CordonRepository *repository, const CordonRefs *refs,
                           const GArray *moves, GError **error);

static void move_clear(gpointer data)
{
    g_free(((Move *)data)->ref);
}

/* Returns: the folder of a repository -> GArray of Move. */
static GHashTable *group_moves(const json_t *facts)
{
    GHashTable *homes = cordon_change_path_table((GDestroyNotify)g_array_unref);
    const json_t *entry;
    gsize i;

    json_array_foreach (json_object_get(facts, "branches"), i, entry) {
        g_autofree char *named = cordon_json_to_bytes(json_object_get(entry, "repository"));
        const char *home = named != NULL ? named : "";
        GArray *moves = g_hash_table_lookup(homes, home);
        Move move = { cordon_ref_expand(cordon_json_string(entry, "name")),
                      cordon_json_string(entry, "before"), cordon_json_string(entry, "after") };

        if (moves == NULL) {
            moves = g_array_new(FALSE, FALSE, sizeof(Move));
            g_array_set_clear_func(moves, move_clear);
            g_hash_table_insert(homes, g_strdup(home), moves);
        }
        g_array_append_val(moves, move);
    }
    return homes;
}

static gboolean in_each_repository(const json_t *facts, Action act, GError **error)
{
    g_autofree char *project = cordon_journal_project(facts);
    g_autoptr(GHashTable) homes = group_moves(facts);
    g_autoptr(GPtrArray) folders = cordon_path_keys(homes);

    for (guint i = 0; i < folders->len; i++) {
        g_autoptr(CordonRepository) repository = cordon_refs_open_repository(
            cordon_project_open, project, folders->pdata[i], NULL, error);
        g_autoptr(CordonRefs) refs =
            repository != NULL ? cordon_refs_read(repository, error) : NULL;

        if (refs == NULL ||
            !act(repository, refs, g_hash_table_lookup(homes, folders->pdata[i]), error))
            return FALSE;
    }
    return TRUE;
}

static void append_order(GString *orders, const char *ref, const char *from, const char *to)
{
    if (from == NULL)
        g_string_append_printf(orders, "create %s %s\n", ref, to);
    else if (to == NULL)
        g_string_append_printf(orders, "delete %s %s\n", ref, from);
    else
        g_string_append_printf(orders, "update %s %s %s\n", ref, to, from);
}

/* A linked worktree's repository may lie on another disk than the project. */
static gboolean transact(const CordonRepository *repository, const GString *orders, GError **error)
{
    g_autoptr(GBytes) nothing = cordon_repository_run(
        repository, CORDON_STRV("update-ref", "--no-deref", "-m", "cordon", "--stdin"), orders,
        error);

    return nothing != NULL && cordon_sync_file_system(repository->project->common_dir, error);
}

static gboolean go_forward(const CordonRepository *repository, const CordonRefs *refs G_GNUC_UNUSED,
                           const GArray *moves, GError **error)
{
    g_autoptr(GString) orders = g_string_new(NULL);

    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);

        append_order(orders, move->ref, move->before, move->after);
    }
    return transact(repository, orders, error);
}

static gboolean go_back(const CordonRepository *repository, const CordonRefs *refs,
                        const GArray *moves, GError **error)
{
    g_autoptr(GString) orders = g_string_new(NULL);

    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        g_autofree char *lock =
            g_strdup_printf("%s/%s.lock", repository->project->common_dir, move->ref);

        /* A git that died with the apply leaves this, and no other has business with these refs. */
        unlink(lock);
        if (g_strcmp0(cordon_refs_lookup(refs, move->ref), move->after) == 0)
            append_order(orders, move->ref, move->after, move->before);
    }
    return transact(repository, orders, error);
}

static gboolean check_unused(const CordonRepository *repository G_GNUC_UNUSED,
                             const CordonRefs *refs, const GArray *moves, GError **error)
{
    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        const char *now = cordon_refs_lookup(refs, move->ref);

        if (now != NULL &&
            (g_strcmp0(now, move->after) != 0 || cordon_refs_is_checked_out(refs, move->ref))) {
            g_set_error(error, CORDON_ERROR, CORDON_ERROR_CONFLICT,
                        "nothing was undone: the %s %s has moved or is checked out",
                        cordon_ref_is_branch(move->ref) ? "branch" : "ref",
                        cordon_ref_shorten(move->ref));
            return FALSE;
        }
    }
    return TRUE;
}

gboolean cordon_journal_move_refs(const json_t *facts, gboolean forward, GError **error)
{
    return in_each_repository(facts, forward ? go_forward : go_back, error);
}

gboolean cordon_journal_check_refs(const json_t *facts, GError **error)
{
    return in_each_repository(facts, check_unused, error);
}
