#include "serve/sandbox.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/mutex.h"
#include "base/notice.h"
#include "client/lasting.h"
#include "serve/bounds.h"
#include "serve/fault.h"
#include "serve/home.h"
#include "serve/machine.h"

enum {
    FACTS_VERSION = 1,
    ID_DIGITS = 20,
    RETRY_S = 30
};

struct CordonSandbox {
    const CordonSandboxSite *site;
    char *id, *file;
    GMutex turn;
    gboolean counted; /* as running, in the quota */

    GMutex lock;   /* for the rest, and never held for long */
    json_t *facts; /* replaced, by whoever has the turn, and never changed */
    gboolean gone;
    gint64 not_due_before;
    guint calls;
};

static CordonSandbox *sandbox_new(const CordonSandboxSite *site, const char *id)
{
    CordonSandbox *sandbox = g_atomic_rc_box_new0(CordonSandbox);

    sandbox->site = site;
    sandbox->id = g_strdup(id);
    sandbox->file = g_strdup_printf("%s/%s.json", site->folder, id);
    g_mutex_init(&sandbox->turn);
    g_mutex_init(&sandbox->lock);
    return sandbox;
}

static void sandbox_clear(gpointer data)
{
    CordonSandbox *sandbox = data;

    g_mutex_clear(&sandbox->turn);
    g_mutex_clear(&sandbox->lock);
    json_decref(sandbox->facts);
    g_free(sandbox->id);
    g_free(sandbox->file);
}

CordonSandbox *cordon_sandbox_ref(CordonSandbox *sandbox)
{
    return g_atomic_rc_box_acquire(sandbox);
}

void cordon_sandbox_unref(CordonSandbox *sandbox)
{
    g_atomic_rc_box_release_full(sandbox, sandbox_clear);
}

const char *cordon_sandbox_id(const CordonSandbox *sandbox)
{
    return sandbox->id;
}

json_t *cordon_sandbox_facts(CordonSandbox *sandbox)
{
    CORDON_HOLD(&sandbox->lock);

    return json_incref(sandbox->facts);
}

gboolean cordon_sandbox_is_gone(CordonSandbox *sandbox)
{
    CORDON_HOLD(&sandbox->lock);

    return sandbox->gone;
}

gboolean cordon_sandbox_refuse_missing(const char *id, gboolean inward, GError **error)
{
    return cordon_refuse(error, inward ? CORDON_FAULT_GONE : CORDON_FAULT_NOT_FOUND,
                         "the sandbox %.80s was not found", id);
}

static gboolean is(const CordonSandbox *sandbox, const char *fact)
{
    return cordon_json_bool(sandbox->facts, fact);
}

/* Takes @changes, which is NULL after a failure. They hold only once they are stored. */
static gboolean note(CordonSandbox *sandbox, json_t *changes, GError **error)
{
    g_autoptr(json_t) taken = changes;
    g_autoptr(json_t) facts = json_copy(sandbox->facts);
    const char *name;
    json_t *value;

    json_object_foreach (taken, name, value) {
        if (json_is_null(value))
            json_object_del(facts, name);
        else
            json_object_set(facts, name, value);
    }
    if (taken == NULL || !cordon_json_save(sandbox->file, facts, FACTS_VERSION, error))
        return FALSE;

    CORDON_HOLD(&sandbox->lock);
    json_decref(sandbox->facts);
    sandbox->facts = g_steal_pointer(&facts);
    return TRUE;
}

static void uncount(CordonSandbox *sandbox)
{
    cordon_quota_count(sandbox->site->quota, -sandbox->counted, 0);
    sandbox->counted = FALSE;
}

static gboolean destroy(CordonSandbox *sandbox, const char *reason, GError **error)
{
    /* On a full disk this fails, and dropping the machine is what helps. */
    if (is(sandbox, "ready"))
        note(sandbox, json_pack("{sb}", "ready", FALSE), NULL);
    if (!cordon_serve_machine_drop(sandbox->id, is(sandbox, "snapshot") ? NULL : reason, error) ||
        !cordon_remove_tree(sandbox->file, error))
        return FALSE;
    uncount(sandbox);
    cordon_quota_count(sandbox->site->quota, 0, -1);

    CORDON_HOLD(&sandbox->lock);
    sandbox->gone = TRUE;
    return TRUE;
}

/* Returns: when it is to be paused or killed. */
static gint64 due_at(const json_t *facts)
{
    gint64 end = cordon_json_int(facts, "endAt");
    const json_t *retention = json_object_get(facts, "pausedRetentionSeconds");

    if (!cordon_json_bool(facts, "paused"))
        return end;
    return retention != NULL ? end + json_integer_value(retention) * G_USEC_PER_SEC : G_MAXINT64;
}

/* A snapshot has no end, nor has a sandbox that is still being made. */
static gboolean is_due(const json_t *facts)
{
    return json_object_get(facts, "endAt") != NULL && due_at(facts) <= g_get_real_time();
}

static gboolean pauses_when_due(const json_t *facts)
{
    return cordon_json_bool(facts, "ready") && cordon_json_bool(facts, "autoPause") &&
           !cordon_json_bool(facts, "paused");
}

const char *cordon_sandbox_state(CordonSandbox *sandbox)
{
    g_autoptr(json_t) facts = cordon_sandbox_facts(sandbox);

    if (!cordon_json_bool(facts, "ready") || (is_due(facts) && !pauses_when_due(facts)))
        return NULL;

    g_autoptr(CordonWorkspace) workspace = cordon_serve_machine_load(sandbox->id, NULL);
    if (workspace == NULL)
        return NULL;
    return cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING ? "running" : "paused";
}

static gboolean pause_now(CordonSandbox *sandbox, const CordonWorkspace *workspace,
                          gboolean keep_memory, gboolean *saved, GError **error)
{
    /* Noted first, or a server that ended in between would leave it to be killed at its time. */
    g_autoptr(json_t) before =
        json_pack("{sb sb sO}", "paused", is(sandbox, "paused"), "boot", is(sandbox, "boot"),
                  "endAt", json_object_get(sandbox->facts, "endAt"));

    if (!note(sandbox,
              json_pack("{sb sb sI}", "paused", TRUE, "boot", !keep_memory, "endAt",
                        (json_int_t)g_get_real_time()),
              error))
        return FALSE;
    if (!cordon_serve_machine_stop(workspace, saved, error)) {
        note(sandbox, g_steal_pointer(&before), NULL);
        return FALSE;
    }
    uncount(sandbox);
    return TRUE;
}

static gboolean runs(const CordonWorkspace *workspace)
{
    return cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING;
}

static gboolean govern(CordonSandbox *sandbox, GError **error)
{
    return note(
        sandbox,
        cordon_serve_machine_govern(sandbox->id, sandbox->site->terms, sandbox->facts, error),
        error);
}

static gboolean is_governed(const CordonSandbox *sandbox)
{
    return g_strcmp0(cordon_json_string(sandbox->facts, "policy"),
                     sandbox->site->terms->fingerprint) == 0;
}

/* No machine starts but under today's terms. */
static gboolean run_again(CordonSandbox *sandbox, gboolean boot, GError **error)
{
    if (!is_governed(sandbox) && !govern(sandbox, error))
        return FALSE;
    cordon_quota_enter(sandbox->site->quota);
    gboolean done = cordon_serve_machine_resume(sandbox->id, boot, error);
    cordon_quota_leave(sandbox->site->quota);
    return done;
}

/* A running gateway only gains rules, so the machine is paused for a moment. */
static gboolean keep_governed(CordonSandbox *sandbox, const CordonWorkspace *workspace,
                              GError **error)
{
    gboolean saved;

    if (is_governed(sandbox) || !runs(workspace))
        return TRUE;
    /* If it cannot be saved it is ended, for it must not run on as it was. */
    cordon_serve_machine_stop(workspace, &saved, NULL);
    return run_again(sandbox, FALSE, error);
}

/* With the turn. Returns: its workspace, once what was due has been done. */
static CordonWorkspace *settle(CordonSandbox *sandbox, gboolean inward, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(CordonWorkspace) workspace =
        is(sandbox, "ready") ? cordon_serve_machine_load(sandbox->id, &failure) : NULL;
    gboolean saved,
        with_memory = !json_is_false(json_object_get(sandbox->facts, "autoPauseMemory"));

    if (failure != NULL && cordon_error_code(failure) != CORDON_ERROR_NOT_FOUND) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    if (workspace != NULL && !is_due(sandbox->facts))
        return keep_governed(sandbox, workspace, error) ? g_steal_pointer(&workspace) : NULL;
    if (workspace != NULL && pauses_when_due(sandbox->facts))
        return pause_now(sandbox, workspace, with_memory, &saved, error)
                   ? g_steal_pointer(&workspace)
                   : NULL;
    if (sandbox->gone || destroy(sandbox, workspace != NULL ? "timeout" : "unfinished", error))
        cordon_sandbox_refuse_missing(sandbox->id, inward, error);
    return NULL;
}

/* The server's --timeout counts from each start, and no client's goes beyond it. */
static json_int_t end_after(const CordonSandbox *sandbox, gint64 started, gint64 seconds)
{
    gint64 most = (gint64)sandbox->site->terms->policy->timeout;
    gint64 end = g_get_real_time() + seconds * G_USEC_PER_SEC;

    return most > 0 && most <= (end - started) / G_USEC_PER_SEC ? started + most * G_USEC_PER_SEC
                                                                : end;
}

static gboolean note_start(CordonSandbox *sandbox, gint64 started, gint64 seconds, GError **error)
{
    return note(sandbox,
                json_pack("{sb sb sb sI sI}", "ready", TRUE, "paused", FALSE, "boot", FALSE,
                          "startedAt", (json_int_t)started, "endAt",
                          end_after(sandbox, started, seconds)),
                error);
}

static gboolean resume(CordonSandbox *sandbox, gint64 seconds, gboolean boot, GError **error)
{
    if (!cordon_quota_take(sandbox->site->quota, !sandbox->counted, 0, error))
        return FALSE;
    sandbox->counted = TRUE;
    if (run_again(sandbox, boot || is(sandbox, "boot"), error))
        return note_start(sandbox, g_get_real_time(), seconds, error);
    if (is(sandbox, "paused"))
        uncount(sandbox);
    return FALSE;
}

CordonSandbox *cordon_sandbox_new(const CordonSandboxSite *site, const json_t *facts,
                                  GError **error)
{
    gboolean snapshot = cordon_json_bool(facts, "snapshot");
    g_autofree char *id = cordon_serve_random_name(snapshot ? "snap" : "sbx", ID_DIGITS, error);

    if (id == NULL || !cordon_quota_take(site->quota, !snapshot, 1, error))
        return NULL;

    CordonSandbox *sandbox = sandbox_new(site, id);
    sandbox->counted = !snapshot;
    sandbox->facts = json_deep_copy(facts);
    json_object_set_new(sandbox->facts, "createdAt", json_integer(g_get_real_time()));
    return sandbox;
}

/* The last server may have ended in the middle of a pause. */
static gboolean take_over(CordonSandbox *sandbox, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = settle(sandbox, FALSE, error);
    gboolean saved;

    return workspace != NULL &&
           (!is(sandbox, "paused") || cordon_serve_machine_stop(workspace, &saved, error));
}

CordonSandbox *cordon_sandbox_load(const CordonSandboxSite *site, const char *id, GError **error)
{
    g_autoptr(CordonSandbox) sandbox = sandbox_new(site, id);
    g_autoptr(GError) failure = NULL;

    if ((sandbox->facts = cordon_json_load(sandbox->file, FACTS_VERSION, error)) == NULL)
        return NULL;
    sandbox->counted = !is(sandbox, "paused");
    cordon_quota_count(site->quota, sandbox->counted, 1);
    if (!take_over(sandbox, &failure) && !sandbox->gone)
        cordon_tell("%s: %s", id, failure->message);
    return g_steal_pointer(&sandbox);
}

static gboolean start_fresh(CordonSandbox *sandbox, GError **error)
{
    cordon_quota_enter(sandbox->site->quota);
    json_t *notes =
        cordon_serve_machine_start(sandbox->id, sandbox->site->terms, sandbox->facts, error);
    cordon_quota_leave(sandbox->site->quota);
    return note(sandbox, notes, error);
}

/* A new sandbox's turn is always taken before an older one's. */
static gboolean copy_from(CordonSandbox *sandbox, CordonSandbox *source, GError **error)
{
    CORDON_HOLD(&source->turn);
    g_autoptr(CordonWorkspace) workspace = settle(source, FALSE, error);

    return workspace != NULL && cordon_lasting_copy(workspace, sandbox->id, error) &&
           note(sandbox,
                json_pack("{sO* sb}", "denied", json_object_get(source->facts, "denied"), "boot",
                          is(sandbox, "boot") || (is(source, "boot") && !runs(workspace))),
                error);
}

static gboolean make(CordonSandbox *sandbox, CordonSandbox *source, GError **error)
{
    if (!note(sandbox, json_object(), error) ||
        !(source != NULL ? copy_from(sandbox, source, error) && govern(sandbox, error)
                         : start_fresh(sandbox, error)))
        return FALSE;
    if (is(sandbox, "snapshot"))
        return note(sandbox, json_pack("{sb sb}", "ready", TRUE, "paused", TRUE), error);
    return (source == NULL || run_again(sandbox, is(sandbox, "boot"), error)) &&
           note_start(sandbox, g_get_real_time(), cordon_json_int(sandbox->facts, "timeout"),
                      error);
}

gboolean cordon_sandbox_make(CordonSandbox *sandbox, CordonSandbox *source, GError **error)
{
    CORDON_HOLD(&sandbox->turn);

    if (make(sandbox, source, error))
        return TRUE;
    destroy(sandbox, NULL, NULL);
    return FALSE;
}

static gboolean move_end(CordonSandbox *sandbox, gint64 seconds, gint64 earliest, GError **error)
{
    json_int_t end = end_after(sandbox, cordon_json_int(sandbox->facts, "startedAt"), seconds);

    /* The user may have started one that was paused. */
    cordon_quota_count(sandbox->site->quota, !sandbox->counted, 0);
    sandbox->counted = TRUE;
    return note(
        sandbox,
        json_pack("{sI sb sb}", "endAt", MAX(end, earliest), "paused", FALSE, "boot", FALSE),
        error);
}

gboolean cordon_sandbox_connect(CordonSandbox *sandbox, gint64 seconds, gboolean boot,
                                gboolean *resumed, GError **error)
{
    CORDON_HOLD(&sandbox->turn);
    g_autoptr(CordonWorkspace) workspace = settle(sandbox, FALSE, error);
    gboolean saved;

    if (workspace == NULL || (cordon_serve_machine_is_halted(workspace) &&
                              !cordon_serve_machine_stop(workspace, &saved, error)))
        return FALSE;
    *resumed = !runs(workspace);
    return *resumed ? resume(sandbox, seconds, boot, error)
                    : move_end(sandbox, seconds, cordon_json_int(sandbox->facts, "endAt"), error);
}

gboolean cordon_sandbox_set_timeout(CordonSandbox *sandbox, gint64 seconds, GError **error)
{
    CORDON_HOLD(&sandbox->turn);
    g_autoptr(CordonWorkspace) workspace = settle(sandbox, FALSE, error);

    if (workspace != NULL && !runs(workspace))
        return cordon_refuse(error, CORDON_FAULT_INVALID,
                             "the sandbox %s is paused; connect to it first", sandbox->id);
    return workspace != NULL && move_end(sandbox, seconds, 0, error);
}

gboolean cordon_sandbox_pause(CordonSandbox *sandbox, gboolean keep_memory, gboolean strict,
                              GError **error)
{
    CORDON_HOLD(&sandbox->turn);
    g_autoptr(CordonWorkspace) workspace = settle(sandbox, FALSE, error);
    gboolean saved = FALSE;

    if (workspace != NULL && is(sandbox, "paused") && !runs(workspace))
        return cordon_refuse(error, CORDON_FAULT_EXISTS, "the sandbox %s is already paused",
                             sandbox->id);
    if (workspace == NULL || !pause_now(sandbox, workspace, keep_memory, &saved, error))
        return FALSE;
    return saved || !strict ||
           cordon_fail(error, "%s did not answer, so it is paused with its files only",
                       sandbox->id);
}

gboolean cordon_sandbox_amend(CordonSandbox *sandbox, json_t *changes, GError **error)
{
    g_autoptr(json_t) taken = changes;
    CORDON_HOLD(&sandbox->turn);
    g_autoptr(CordonWorkspace) workspace = settle(sandbox, FALSE, error);

    if (json_object_get(taken, "network") != NULL)
        json_object_set(taken, "policy", json_null());
    return workspace != NULL && note(sandbox, json_incref(taken), error) &&
           keep_governed(sandbox, workspace, error);
}

gboolean cordon_sandbox_kill(CordonSandbox *sandbox, GError **error)
{
    CORDON_HOLD(&sandbox->turn);
    gboolean was_there = !sandbox->gone && cordon_sandbox_state(sandbox) != NULL;

    if (!sandbox->gone && !destroy(sandbox, was_there ? "request" : "timeout", error))
        return FALSE;
    return was_there || cordon_sandbox_refuse_missing(sandbox->id, FALSE, error);
}

gboolean cordon_sandbox_falls_due(CordonSandbox *sandbox)
{
    CORDON_HOLD(&sandbox->lock);

    /* One that is not ready still has a disk that could not be dropped. */
    if (sandbox->gone || (is(sandbox, "ready") && !is_due(sandbox->facts)) ||
        g_get_monotonic_time() < sandbox->not_due_before)
        return FALSE;
    sandbox->not_due_before = G_MAXINT64;
    return TRUE;
}

static void put_off(CordonSandbox *sandbox, gint64 seconds)
{
    CORDON_HOLD(&sandbox->lock);

    sandbox->not_due_before = g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
}

void cordon_sandbox_expire(CordonSandbox *sandbox)
{
    CORDON_HOLD(&sandbox->turn);
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonWorkspace) workspace = settle(sandbox, FALSE, &error);

    if (workspace == NULL && !sandbox->gone)
        cordon_tell("%s could not be killed or paused, and will be tried again: %s", sandbox->id,
                    error->message);
    put_off(sandbox, workspace == NULL ? RETRY_S : 0);
}

void cordon_sandbox_recount(CordonSandbox *sandbox)
{
    g_autoptr(GError) failure = NULL;

    /* Whoever has the turn may keep it for long, and sees to the count. */
    if (!g_mutex_trylock(&sandbox->turn))
        return;

    g_autoptr(CordonWorkspace) workspace = cordon_serve_machine_load(sandbox->id, &failure);
    if (workspace != NULL && !runs(workspace))
        uncount(sandbox);
    if (workspace == NULL && !sandbox->gone && cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND)
        destroy(sandbox, "unfinished", NULL);
    g_mutex_unlock(&sandbox->turn);
}

static gboolean wake(CordonSandbox *sandbox, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = settle(sandbox, TRUE, error);

    if (workspace == NULL || runs(workspace))
        return workspace != NULL;
    if (is(sandbox, "paused") &&
        cordon_json_bool(json_object_get(sandbox->facts, "autoResume"), "enabled"))
        return resume(sandbox, cordon_json_int(sandbox->facts, "timeout"), FALSE, error);
    return cordon_refuse(error, CORDON_FAULT_GONE,
                         "a running sandbox %s was not found; it is paused, so connect to it",
                         sandbox->id);
}

/* In one turn, or a pause or a kill in between would look like a fault of the server. */
static CordonSession *open_session(CordonSandbox *sandbox, GError **error)
{
    CORDON_HOLD(&sandbox->turn);

    return wake(sandbox, error) ? cordon_session_open(sandbox->id, error) : NULL;
}

CordonSession *cordon_sandbox_enter(CordonSandbox *sandbox, GError **error)
{
    g_autoptr(CordonSession) session = open_session(sandbox, error);
    CORDON_HOLD(&sandbox->lock);

    if (session != NULL && sandbox->calls >= CORDON_SERVE_CALLS) {
        cordon_refuse(error, CORDON_FAULT_LIMIT, "the sandbox has %d calls in progress already",
                      CORDON_SERVE_CALLS);
        return NULL;
    }
    sandbox->calls += session != NULL;
    return g_steal_pointer(&session);
}

void cordon_sandbox_leave(CordonSandbox *sandbox)
{
    CORDON_HOLD(&sandbox->lock);

    sandbox->calls--;
}
