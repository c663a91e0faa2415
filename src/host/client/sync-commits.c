/*
 * The user's commits go in first, so that the collection knows them for the user's. The guest's
 * then come out by an apply that takes no file. Both are costly, so each waits for a change of
 * refs.
 */
#include "client/sync-commits.h"

#include "base/error.h"
#include "client/events.h"
#include "client/session-changes.h"
#include "client/sync-git.h"
#include "project/delivery.h"
#include "review/stored.h"

struct CordonCommitSync {
    const CordonSession *session;
    char *watcher;   /* (nullable) names this watch, to the guest and in the journal */
    char *digest;    /* (nullable) of the user's refs, when they were last sent */
    gboolean busy;   /* one of them is to be tried again */
    gboolean news;   /* the guest has refs that have not been asked for */
    char *shown_set; /* (nullable) the id of a set that stood in the way of a new collection */
};

void cordon_carried_clear(CordonCarried *carried)
{
    g_clear_pointer(&carried->sent, g_ptr_array_unref);
    g_clear_pointer(&carried->refused, g_free);
    g_clear_pointer(&carried->received, cordon_applied_free);
}

CordonCommitSync *cordon_commit_sync_new(const CordonSession *session, gboolean watch)
{
    CordonCommitSync *sync = g_new0(CordonCommitSync, 1);

    sync->session = session;
    sync->watcher = watch ? g_uuid_string_random() : NULL;
    return sync;
}

void cordon_commit_sync_free(CordonCommitSync *sync)
{
    g_free(sync->watcher);
    g_free(sync->digest);
    g_free(sync->shown_set);
    g_free(sync);
}

static gboolean guest_has_news(const CordonCommitSync *sync)
{
    g_autoptr(CordonBase) base =
        cordon_base_load(cordon_session_workspace(sync->session)->dir, NULL);
    const CordonGiven *given = base != NULL ? cordon_base_repository(base, "") : NULL;
    GHashTableIter iter;
    char *name, *id;

    if (given == NULL)
        return FALSE;

    g_autoptr(GString) lines = g_string_new(NULL);
    g_hash_table_iter_init(&iter, given->refs);
    while (g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&id))
        g_string_append_printf(lines, "%s %s\n", id, name);
    if (given->host_head != NULL)
        g_string_append_printf(lines, "%s HEAD\n", given->host_head);
    return cordon_sync_git_has_news(sync->session, lines, sync->watcher);
}

static gboolean shown_set_is_gone(const CordonCommitSync *sync)
{
    if (sync->shown_set == NULL)
        return FALSE;

    g_autoptr(CordonChanges) changes =
        cordon_changes_load(cordon_session_workspace(sync->session)->name, NULL);
    return changes == NULL || !g_str_equal(changes->id, sync->shown_set);
}

static gboolean has_news(CordonCommitSync *sync)
{
    sync->news = sync->news || guest_has_news(sync) || shown_set_is_gone(sync);
    return sync->news;
}

gboolean cordon_commit_sync_is_due(CordonCommitSync *sync)
{
    g_autofree char *digest =
        cordon_delivery_digest(cordon_session_workspace(sync->session)->project);

    return g_strcmp0(digest, sync->digest) != 0 || has_news(sync);
}

static gboolean send_in(CordonCommitSync *sync, gboolean hold, CordonCarried *carried,
                        GError **error)
{
    g_autofree char *digest =
        cordon_delivery_digest(cordon_session_workspace(sync->session)->project);
    g_autoptr(GError) failure = NULL;

    if (digest == NULL || sync->busy || g_strcmp0(digest, sync->digest) != 0)
        carried->sent = cordon_commits_send(sync->session, hold, &failure);
    if (carried->sent == NULL)
        carried->sent = g_ptr_array_new();
    if (failure != NULL && cordon_error_code(failure) != CORDON_ERROR_REFUSED) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    carried->refused = failure != NULL ? g_strdup(failure->message) : NULL;
    g_free(sync->digest);
    sync->digest = g_steal_pointer(&digest);
    sync->busy = FALSE;
    for (guint i = 0; i < carried->sent->len; i++)
        sync->busy |= ((CordonSentRef *)carried->sent->pdata[i])->follow == CORDON_FOLLOW_BUSY;
    return TRUE;
}

static void record(const char *name, const CordonApplied *applied)
{
    json_t *branches = json_array();

    for (guint i = 0; i < applied->branches->len; i++)
        json_array_append_new(branches, cordon_json_from_bytes(applied->branches->pdata[i]));
    cordon_event_outcome(name, "apply",
                         json_pack("{s[] si so}", "files", "count", 0, "branches", branches));
}

/* As for any apply, a set that the user has been shown is not replaced behind their back. */
static gboolean receive(CordonCommitSync *sync, CordonCarried *carried, GError **error)
{
    const char *name = cordon_session_workspace(sync->session)->name;
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, error);
    gboolean shown = workspace != NULL && cordon_workspace_shown_is_stale(workspace);

    sync->news = FALSE;
    g_clear_pointer(&sync->shown_set, g_free);
    if (workspace == NULL || !cordon_workspace_refresh_unshown(workspace, error))
        return FALSE;
    if (!cordon_workspace_has_changes(workspace))
        return TRUE;

    g_autoptr(CordonChanges) changes = cordon_changes_load(name, error);
    const CordonApplyOptions options = { .commits_only = TRUE, .series = sync->watcher };

    if (changes == NULL || (carried->received = cordon_apply(changes, &options, error)) == NULL)
        return FALSE;
    carried->as_shown = shown;
    sync->shown_set = shown ? g_strdup(changes->id) : NULL;
    if (carried->received->branches->len + carried->received->refs->len > 0)
        record(name, carried->received);
    return TRUE;
}

gboolean cordon_commit_sync_run(CordonCommitSync *sync, gboolean hold, CordonCarried *carried,
                                GError **error)
{
    return send_in(sync, hold, carried, error) &&
           (!has_news(sync) || receive(sync, carried, error));
}
