/*
 * Each side only says that something may have changed, and the two directions take turns.
 *
 * The guest's edits are collected, judged and applied as at the end of a run, and that is the only
 * place where two edits of a file are merged. The user's go in by a sync that replaces only what
 * the guest has not touched. Were it to merge, the user's next edit of a file would turn the
 * guest's held `git stash` of it into an ordinary change. Either write wakes the other side, which
 * is how a merge gets back to the guest.
 *
 * All state is in the base and the journal, so a crash at any point only delays things.
 */
#include "client/live.h"

#include "apply/live.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/path.h"
#include "changes/patterns.h"
#include "client/events.h"
#include "client/session-changes.h"
#include "client/session-private.h"
#include "client/sync.h"
#include "client/transfer.h"
#include "os/os.h"
#include "project/watch.h"
#include "review/journals.h"

#include <sys/file.h>
#include <unistd.h>

enum {
    PATIENCE_S = 30,
    REST_MS = 20, /* between steps, whatever a guest sends */
    RETRY_MS = 100,
    RETRY_DOUBLINGS = 8,
    FAILURES_EXCUSED = 3, /* an edit that crosses another fails a turn, and that is no trouble */
    CLAIM_TRIES = 20,
    NOTICES_MAX = 20,
    NAMES_RECORDED = 1000
};

typedef struct {
    gboolean due;
    gboolean waiting; /* something stayed behind, which an edit on the other side may free */
    guint failures;   /* in a row */
    char *failure;
} Direction;

struct CordonLive {
    CordonSession *session; /* its own, so that it hears none of the command's news */
    CordonSync *sync;
    CordonWatcher *watcher;
    int claim, signals, stamps, stop;
    Direction out, in;
    CordonLiveTally *tally;
    GThread *thread;
    GPtrArray *notices;
};

static CordonLiveTally *tally_new(void)
{
    CordonLiveTally *tally = g_new0(CordonLiveTally, 1);
    GHashTable **sets[] = { &tally->applied, &tally->merged, &tally->sent, &tally->held,
                            &tally->conflicts };

    for (guint i = 0; i < G_N_ELEMENTS(sets); i++)
        *sets[i] = cordon_change_path_table(NULL);
    return tally;
}

void cordon_live_tally_free(CordonLiveTally *tally)
{
    GHashTable *sets[] = { tally->applied, tally->merged, tally->sent, tally->held,
                           tally->conflicts };

    for (guint i = 0; i < G_N_ELEMENTS(sets); i++)
        g_hash_table_unref(sets[i]);
    g_free(tally->trouble);
    g_free(tally);
}

static void add_all(GHashTable *set, const GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++)
        g_hash_table_add(set, g_strdup(paths->pdata[i]));
}

static const char *trouble_of(const Direction *direction)
{
    return direction->failures > FAILURES_EXCUSED ? direction->failure : NULL;
}

CordonLiveTally *cordon_live_take_tally(CordonLive *live)
{
    CordonLiveTally *tally = live->tally;
    g_autoptr(GPtrArray) held = cordon_path_keys(tally->held);
    g_autoptr(GPtrArray) conflicts = cordon_path_keys(tally->conflicts);

    live->tally = tally_new();
    live->tally->ended = tally->ended;
    add_all(live->tally->held, held);
    add_all(live->tally->conflicts, conflicts);
    tally->trouble = g_strdup(trouble_of(trouble_of(&live->out) ? &live->out : &live->in));
    return tally;
}

/* Two guests would be fed each other's edits, and neither's run would be one undo. */
static int claim_project(const char *project, GError **error)
{
    g_autofree char *key = cordon_journal_key(project);
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "live", NULL);
    g_autofree char *file = g_build_filename(folder, key, NULL);

    if (!cordon_make_dir(folder, error))
        return -1;
    /* One whose workspace has just stopped needs a moment to see that. */
    for (int try = 0; try < CLAIM_TRIES; try++) {
        g_autoptr(GError) failure = NULL;
        int lock = cordon_lock(file, LOCK_EX | LOCK_NB, &failure);

        if (lock >= 0)
            return lock;
        if (cordon_error_code(failure) != CORDON_ERROR_BUSY) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return -1;
        }
        g_usleep(RETRY_MS * G_TIME_SPAN_MILLISECOND);
    }
    cordon_fail_as(error, CORDON_ERROR_BUSY,
                   "a workspace of this project is live already, and only one can be; stop that "
                   "one (see `cordon ls`), or leave out --live");
    return -1;
}

gboolean cordon_live_check(const CordonPolicy *policy, GError **error)
{
    if (policy->from != NULL)
        return cordon_fail(error,
                           "--live follows your work tree, which --from leaves out; drop one");

    cordon_autofd int claim = claim_project(policy->project, error);
    return claim >= 0;
}

static int watch_guest(const CordonSession *session, GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);

    if (patterns == NULL)
        return -1;

    const CordonTreeRequest request = { .flags = CORDON_TREE_WATCH,
                                        .skip = cordon_patterns_left_behind(patterns) };
    return cordon_transfer_open(session, CORDON_SERVICE_COLLECT, &request, error);
}

CordonLive *cordon_live_new(const char *name, GError **error)
{
    g_autoptr(CordonLive) live = g_new(CordonLive, 1);

    *live = (CordonLive){ .watcher = cordon_watcher_new(),
                          .claim = -1,
                          .signals = -1,
                          .stamps = cordon_os_memory_file(),
                          .stop = -1,
                          .in.due = TRUE,
                          .tally = tally_new(),
                          .notices = g_ptr_array_new_with_free_func(g_free) };
    if (live->stamps < 0) {
        cordon_fail_errno(error, "cannot make a file in memory");
        return NULL;
    }
    if ((live->session = cordon_session_open(name, error)) == NULL ||
        (live->sync = cordon_sync_new(live->session, error)) == NULL ||
        (live->claim = claim_project(live->session->workspace->project, error)) < 0 ||
        (live->signals = watch_guest(live->session, error)) < 0 ||
        !cordon_workspace_mark(live->session->workspace, CORDON_MARK_LIVE, TRUE, error))
        return NULL;
    live->session->patience = PATIENCE_S;
    cordon_sync_make_live(live->sync);
    cordon_event_outcome(name, "live", NULL);
    return g_steal_pointer(&live);
}

void cordon_live_free(CordonLive *live)
{
    cordon_live_stop(live);
    g_clear_pointer(&live->sync, cordon_sync_free);
    g_clear_pointer(&live->session, cordon_session_free);
    cordon_watcher_free(live->watcher);
    cordon_close(&live->claim);
    cordon_close(&live->signals);
    cordon_close(&live->stamps);
    cordon_close(&live->stop);
    cordon_live_tally_free(live->tally);
    g_ptr_array_unref(live->notices);
    g_free(live->out.failure);
    g_free(live->in.failure);
    g_free(live);
}

/* Only the first time, or a guest that writes without pause would fill the record. */
static void record_applied(CordonLive *live, const GPtrArray *paths)
{
    g_autoptr(json_t) files = json_array();
    guint count = 0;

    for (guint i = 0; i < paths->len; i++) {
        if (g_hash_table_add(live->tally->applied, g_strdup(paths->pdata[i])) &&
            count++ < NAMES_RECORDED)
            json_array_append_new(files, cordon_json_from_bytes(paths->pdata[i]));
    }
    if (count > 0)
        cordon_event_outcome(live->session->workspace->name, "apply",
                             json_pack("{sO si sb}", "files", files, "count", count, "live", TRUE));
}

static gboolean apply(CordonLive *live, CordonChanges *changes, GError **error)
{
    CordonLiveTally *tally = live->tally;
    g_autoptr(CordonApplied) applied = NULL;

    if (changes->files->len > 0 && (applied = cordon_apply_live(changes, error)) == NULL)
        return FALSE;
    g_hash_table_remove_all(tally->held);
    g_hash_table_remove_all(tally->conflicts);
    live->out.waiting = applied != NULL && applied->applied->len < changes->files->len;
    if (applied == NULL)
        return TRUE;
    record_applied(live, applied->applied);
    add_all(tally->merged, applied->merged);
    add_all(tally->held, applied->held);
    add_all(tally->conflicts, applied->conflicts);
    return cordon_remove_tree(changes->folder, error);
}

/* Returns: the change set's lock, or -1. An undo ends the run under that lock. */
static int take_turn(CordonLive *live, int how, GError **error)
{
    const CordonWorkspace *workspace = live->session->workspace;
    cordon_autofd int lock = cordon_workspace_lock_changes(workspace, LOCK_EX | how, error);

    live->tally->ended |= lock >= 0 && cordon_workspace_lacks(workspace, CORDON_MARK_LIVE);
    return live->tally->ended ? -1 : g_steal_fd(&lock);
}

static gboolean bring_out(CordonLive *live, int how, int cancel_fd, GError **error)
{
    cordon_autofd int lock = take_turn(live, how, error);
    g_autoptr(CordonChanges) changes =
        lock >= 0 ? cordon_session_collect_live(live->session, live->stamps, cancel_fd, error)
                  : NULL;

    return changes != NULL && apply(live, changes, error);
}

static gboolean send_in(CordonLive *live, GError **error)
{
    cordon_autofd int lock = take_turn(live, LOCK_NB, error);

    if (lock < 0)
        return FALSE;
    /* The sync takes it for itself. */
    cordon_close(&lock);

    g_autoptr(CordonSynced) synced = cordon_sync_run(live->sync, error);
    if (synced == NULL)
        return FALSE;
    add_all(live->tally->sent, synced->updated);
    live->in.waiting = synced->conflicts->len > 0;
    live->in.due = cordon_watcher_cover(live->watcher, cordon_sync_inventory(live->sync));
    return TRUE;
}

/* Takes @error. While a review has the change set, edits just wait. */
static void note_outcome(CordonLive *live, Direction *direction, GError *error)
{
    g_autoptr(GError) failure = error;

    if (failure == NULL) {
        direction->failures = 0;
        return;
    }
    direction->due = TRUE;
    if (cordon_error_code(failure) == CORDON_ERROR_BUSY) {
        direction->failures = MAX(direction->failures, 1);
        return;
    }
    g_free(direction->failure);
    direction->failure = g_strdup(failure->message);
    if (direction->failures++ == FAILURES_EXCUSED)
        cordon_event_outcome(live->session->workspace->name, "live",
                             json_pack("{so}", "error", cordon_json_from_bytes(failure->message)));
}

/* Returns: the sooner of @ms, which may be -1 for never, and the next turn of @direction. */
static int sooner(int ms, const Direction *direction)
{
    int own =
        direction->failures > 0 ? RETRY_MS << MIN(direction->failures - 1, RETRY_DOUBLINGS) : 0;

    return direction->due && (ms < 0 || own < ms) ? own : ms;
}

/* What the guest sends is not looked at: that it sends anything is the news. */
static gboolean hear_guest(const CordonLive *live)
{
    char unread[4096];

    return read(live->signals, unread, sizeof unread) > 0;
}

static gboolean await_edits(CordonLive *live, int cancel_fd)
{
    struct pollfd ready[3] = { { cancel_fd, POLLIN, 0 }, { live->signals, POLLIN, 0 } };
    int ms = cordon_watcher_prepare(live->watcher, &ready[2]);

    poll(ready, 1, REST_MS);
    poll(ready, G_N_ELEMENTS(ready), sooner(sooner(ms, &live->in), &live->out));
    if (ready[1].revents != 0 && !hear_guest(live))
        return FALSE;

    gboolean guest = ready[1].revents != 0, host = cordon_watcher_check(live->watcher, &ready[2]);
    live->out.due |= guest || (host && live->out.waiting);
    live->in.due |= host || (guest && live->in.waiting);
    return TRUE;
}

static gboolean is_raised(int fd)
{
    return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) > 0;
}

gboolean cordon_live_step(CordonLive *live, int cancel_fd)
{
    GError *error = NULL;

    if (!await_edits(live, cancel_fd))
        return FALSE;
    if (is_raised(cancel_fd))
        return TRUE;
    if (live->in.due) {
        send_in(live, &error);
        note_outcome(live, &live->in, g_steal_pointer(&error));
    }
    if (live->out.due) {
        live->out.due = FALSE;
        bring_out(live, LOCK_NB, cancel_fd, &error);
        note_outcome(live, &live->out, g_steal_pointer(&error));
    }
    return !live->tally->ended;
}

static void keep_notice(CordonNoticeKind kind, const char *text, gpointer data)
{
    GPtrArray *notices = data;

    if (kind == CORDON_NOTICE_NEWS && notices->len < NOTICES_MAX &&
        !g_ptr_array_find_with_equal_func(notices, text, g_str_equal, NULL))
        g_ptr_array_add(notices, g_strdup(text));
}

static gpointer flow(gpointer data)
{
    CordonLive *live = data;
    const CordonListener listener = { keep_notice, live->notices, -1 };

    cordon_listen(&listener);
    while (cordon_live_step(live, live->stop) && !is_raised(live->stop))
        continue;
    cordon_listen(NULL);
    if (live->tally->ended)
        cordon_close(&live->claim);
    return NULL;
}

gboolean cordon_live_start(CordonLive *live, GError **error)
{
    if ((live->stop = cordon_os_event()) < 0)
        return cordon_fail_errno(error, "cannot make an event");
    live->thread = g_thread_try_new("live", flow, live, error);
    return live->thread != NULL;
}

void cordon_live_stop(CordonLive *live)
{
    if (live->thread == NULL)
        return;
    cordon_os_event_raise(live->stop);
    g_thread_join(g_steal_pointer(&live->thread));
    cordon_close(&live->stop);
    for (guint i = 0; i < live->notices->len; i++)
        cordon_tell_as(CORDON_NOTICE_NEWS, live->notices->pdata[i]);
    g_ptr_array_set_size(live->notices, 0);
}

void cordon_live_flush(CordonLive *live)
{
    GError *error = NULL;

    /* There is no next try. */
    live->out.failures = FAILURES_EXCUSED;
    bring_out(live, 0, -1, &error);
    note_outcome(live, &live->out, error);
}
