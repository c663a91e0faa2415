/* Starting, joining and leaving a workspace. */
#include "client/session-private.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/process.h"
#include "client/late-grants.h"
#include "client/secrets.h"
#include "client/standby.h"
#include "control/control.h"
#include "control/host-locale.h"
#include "policy/presets.h"
#include "policy/saved.h"
#include "project/pack.h"
#include "store/record.h"
#include "vm/vm.h"
#include "wire/protocol.h"

#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SERVICE_PATIENCE_S = 180
};

/* Takes @workspace, which may be NULL after a failure. */
static CordonSession *session_new(CordonWorkspace *workspace, GError **error)
{
    if (workspace == NULL)
        return NULL;
    if (cordon_is_standby(workspace)) {
        cordon_fail(error, "%s is unused, and waits for a `cordon run --standby`", workspace->name);
        cordon_workspace_free(workspace);
        return NULL;
    }
    g_autoptr(CordonSession) session = g_new(CordonSession, 1);

    *session =
        (CordonSession){ .workspace = workspace,
                         .line = -1,
                         .lock = -1,
                         .pool = -1,
                         .patience = SERVICE_PATIENCE_S,
                         .kind = workspace->lasting ? CORDON_KIND_RESUMED : CORDON_KIND_RUN };
    session->policy = cordon_policy_from_facts(workspace->facts, error);
    return session->policy != NULL ? g_steal_pointer(&session) : NULL;
}

CordonSession *cordon_session_load(const char *name, GError **error)
{
    return session_new(cordon_workspace_load(name, error), error);
}

static void let_go(CordonSession *session)
{
    cordon_close(&session->line);
    if (session->supervisor > 0)
        cordon_wait(session->supervisor);
    session->supervisor = 0;
}

static gpointer reap(gpointer pid)
{
    cordon_wait(GPOINTER_TO_INT(pid));
    return NULL;
}

void cordon_session_disown(CordonSession *session)
{
    g_thread_unref(g_thread_new("reaper", reap, GINT_TO_POINTER(session->supervisor)));
    session->supervisor = 0;
}

void cordon_session_free(CordonSession *session)
{
    let_go(session);
    cordon_close(&session->lock);
    cordon_close(&session->pool);
    g_clear_pointer(&session->policy, cordon_policy_free);
    cordon_workspace_free(session->workspace);
    g_free(session->unwanted);
    g_free(session);
}

CordonWorkspace *cordon_session_workspace(const CordonSession *session)
{
    return session->workspace;
}

const CordonPolicy *cordon_session_policy(const CordonSession *session)
{
    return session->policy;
}

typedef struct {
    const char *folder;   /* NULL for machine/ */
    const char *unwanted; /* to delete, unless the machine gets used */
    CordonKind kind;
    gboolean boot; /* from the disk, whether or not there is saved memory */
} Boot;

/* Returns at once: the machine starts while the caller packs. */
static gboolean boot(CordonSession *session, int lock, const Boot *how, GError **error)
{
    const CordonWorkspace *workspace = session->workspace;
    g_autofree char *usual = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    const char *folder = how->folder != NULL ? how->folder : usual;
    gboolean lasting = cordon_kind_is_lasting(how->kind);

    session->kind = how->kind;
    if (!cordon_workspace_settle_here(workspace, error) || !cordon_make_dir(folder, error))
        return FALSE;
    session->line = cordon_control_spawn(workspace, lasting ? -1 : cordon_listener_output(),
                                         &session->supervisor, error);
    if (session->line < 0)
        return FALSE;
    json_t *request = json_pack("{ss si sO* so so sb}", "op", "boot", "kind", how->kind, "machine",
                                json_object_get(workspace->facts, "machine"), "folder",
                                cordon_json_from_bytes(folder), "unwanted",
                                cordon_json_from_bytes(how->unwanted), "boot", how->boot);
    return cordon_control_send(session->line, request, &lock, 1, error);
}

static gboolean uses_standby(const CordonSession *session)
{
    return session->policy->standby && session->kind == CORDON_KIND_RUN;
}

static gboolean boot_fresh(CordonSession *session, int lock, const char *scratch, GError **error)
{
    const Boot how = { .folder = scratch, .unwanted = session->unwanted, .kind = session->kind };

    if (scratch != NULL)
        return cordon_workspace_lend_disk(session->workspace, scratch, error) &&
               boot(session, lock, &how, error);
    if (uses_standby(session)) {
        session->pool = cordon_standby_join();
        session->line = cordon_standby_adopt(session->workspace, lock, how.unwanted);
    }
    return session->line >= 0 || boot(session, lock, &how, error);
}

/* @secrets is NULL for a sealed machine. */
static gboolean set_up(CordonSession *session, const CordonSecrets *secrets, gboolean *booted,
                       GError **error)
{
    g_auto(CordonMessage) reply = { 0 };

    /* Only now, while the machine starts anyway, and once the default image has been built. */
    if (secrets != NULL)
        json_object_set_new(secrets->routes, "presets", cordon_presets_describe());

    json_t *request = json_pack("{ss ss sO*}", "op", "setup", "name", session->workspace->name,
                                "routes", secrets != NULL ? secrets->routes : NULL);

    if (!cordon_control_send(session->line, request, secrets != NULL ? &secrets->keys : NULL,
                             secrets != NULL, error) ||
        !cordon_control_reply(session->line, &reply, error))
        return FALSE;
    if (booted != NULL)
        *booted = cordon_json_bool(reply.body, "booted");
    return TRUE;
}

/* Returns: the machine's exact shape, which is also what pins its disks. */
static json_t *prepare_machine(const CordonPolicy *policy, const CordonImage *image, GError **error)
{
    const char *const *images = (const char *const *)image->disks->pdata;
    CordonMachine machine = { .arch = cordon_policy_arch(policy),
                              .cpus = (guint)MIN(policy->cpus, G_MAXUINT),
                              .memory = policy->memory,
                              .disk = policy->disk,
                              .kernel = image->kernel,
                              .images = images };

    if ((policy->accel != NULL && !cordon_accel_parse(policy->accel, &machine.accel, error)) ||
        !cordon_machine_prepare(&machine, error))
        return NULL;
    return json_pack("{ss ss sI sI sI so so}", "arch", cordon_arch_name(machine.arch),
                     "accelerator", cordon_accel_name(machine.accel), "cpus",
                     (json_int_t)machine.cpus, "memory", (json_int_t)machine.memory, "disk",
                     (json_int_t)machine.disk, "kernel", cordon_json_from_bytes(machine.kernel),
                     "images", cordon_json_from_strv(images));
}

static json_t *gather_facts(const CordonSessionSpec *spec, GError **error)
{
    g_autoptr(json_t) given = cordon_policy_to_json(spec->policy);
    g_autoptr(CordonPolicy) policy = cordon_policy_from_json(given, error);
    json_t *machine = policy != NULL && cordon_late_grants_add(policy, spec->policy, error)
                          ? prepare_machine(policy, spec->image, error)
                          : NULL;

    if (machine == NULL)
        return NULL;
    /* What cordon's own machines build is cached, and must not depend on who asked. */
    json_t *locale = spec->internal ? NULL : cordon_host_locale_describe();

    return json_pack("{so* ss? sO? so so so so so}", "locale", locale, "agent", spec->agent,
                     "manner", spec->image->manner, "conversation",
                     cordon_json_from_strv(spec->conversation), "machine", machine, "policy",
                     cordon_policy_to_json(policy), "image_env",
                     cordon_json_from_strv((const char *const *)spec->image->env), "env",
                     cordon_json_from_strv(spec->env));
}

static gboolean is_continued(const CordonSessionSpec *spec)
{
    return spec->policy->continue_run && !spec->internal && !spec->lasting;
}

static CordonWorkspace *reclaim(const char *name, int *lock, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, error);

    if (workspace == NULL || (*lock = cordon_workspace_lock(workspace, error)) < 0)
        return NULL;
    g_autofree char *machine = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    workspace->created = g_get_real_time();

    /* The mark comes before the guest, which until it is restored would be collected as empty. */
    return cordon_workspace_drop_machine(workspace, CORDON_VERDICT_INCOMPLETE, error) &&
                   cordon_make_dir(machine, error) &&
                   cordon_workspace_mark(workspace, CORDON_MARK_RESTORING, TRUE, error)
               ? g_steal_pointer(&workspace)
               : NULL;
}

static CordonWorkspace *claim(const CordonSessionSpec *spec, int *lock, GError **error)
{
    g_autoptr(json_t) facts = gather_facts(spec, error);

    if (facts == NULL)
        return NULL;
    CordonWorkspace *workspace =
        is_continued(spec)
            ? reclaim(spec->name, lock, error)
            : cordon_workspace_create(spec->name, spec->project, spec->lasting, lock, error);
    if (workspace != NULL)
        json_object_update(workspace->facts, facts);
    return workspace;
}

void cordon_session_abandon(CordonSession *session)
{
    let_go(session);
    cordon_remove_tree(session->unwanted, NULL);
}

CordonSession *cordon_session_create(const CordonSessionSpec *spec, const CordonSecrets *secrets,
                                     GError **error)
{
    cordon_autofd int lock = -1;
    cordon_autofd int caches = cordon_caches_lock(LOCK_SH, error);
    g_autoptr(CordonSession) session =
        caches >= 0 ? session_new(claim(spec, &lock, error), error) : NULL;

    if (session == NULL)
        return NULL;
    const CordonWorkspace *workspace = session->workspace;
    gboolean has_past = is_continued(spec) || cordon_workspace_has_keepsakes(workspace);

    session->unwanted = cordon_workspace_path(workspace, has_past ? CORDON_MACHINE_DIR : NULL);
    session->kind = spec->internal  ? CORDON_KIND_ERRAND
                    : spec->lasting ? CORDON_KIND_CREATED
                                    : CORDON_KIND_RUN;
    if (cordon_workspace_save(workspace, error) &&
        boot_fresh(session, lock, spec->scratch, error) &&
        (spec->project == NULL ||
         cordon_project_pack(spec->project, spec->policy, workspace->dir, spec->internal, error)) &&
        set_up(session, secrets, NULL, error))
        return g_steal_pointer(&session);

    cordon_session_abandon(session);
    return NULL;
}

/* Takes @taken, which may be NULL after a failure. */
static CordonSession *join(CordonSession *taken, GError **error)
{
    g_autoptr(CordonSession) session = taken;
    g_auto(CordonMessage) reply = { 0 };

    if (session == NULL ||
        (session->line = cordon_control_connect(session->workspace, error)) < 0 ||
        !cordon_control_send(session->line, json_pack("{ss}", "op", "join"), NULL, 0, error) ||
        !cordon_control_reply(session->line, &reply, error))
        return NULL;
    return g_steal_pointer(&session);
}

CordonSession *cordon_session_open(const char *name, GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_load(name, error);

    /* The restore would write over what this client does, and drops the disk if it fails. */
    if (session != NULL && cordon_control_await(session->workspace) == CORDON_WORKSPACE_RUNNING &&
        cordon_workspace_has(session->workspace, CORDON_MARK_RESTORING)) {
        cordon_fail_as(error, CORDON_ERROR_BUSY, "%s is still getting its changes back; try again",
                       name);
        return NULL;
    }
    return join(g_steal_pointer(&session), error);
}

CordonSession *cordon_session_open_now(const char *name, GError **error)
{
    return join(cordon_session_load(name, error), error);
}

/* Adds the project's saved denials to a lasting workspace that is starting, and to its @policy. */
static gboolean take_saved_denials(CordonWorkspace *workspace, CordonPolicy *policy, GError **error)
{
    guint before = policy->denials->len;

    if (policy->project != NULL && !cordon_saved_apply(policy, TRUE, error))
        return FALSE;
    if (policy->denials->len == before)
        return TRUE;
    json_object_set_new(workspace->facts, "policy", cordon_policy_to_json(policy));
    return cordon_workspace_save(workspace, error);
}

CordonSession *cordon_session_start_again(const char *name, int lock, gboolean from_disk,
                                          GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_load(name, error);
    g_autoptr(CordonSecrets) secrets =
        session != NULL ? cordon_secrets_read(session->policy, NULL, error) : NULL;

    if (secrets == NULL || !take_saved_denials(session->workspace, session->policy, error) ||
        !cordon_workspace_mark(session->workspace, CORDON_MARK_COLLECTED, FALSE, error) ||
        !boot(session, lock, &(Boot){ .kind = CORDON_KIND_RESUMED, .boot = from_disk }, error) ||
        !set_up(session, secrets, &session->booted, error))
        return NULL;
    cordon_session_disown(session);
    if (session->booted)
        cordon_tell("%s had no memory that could be resumed, so it booted from its disk: files are "
                    "intact, processes are gone",
                    name);
    cordon_record_add(session->workspace->dir, "resume",
                      json_pack("{sb}", "booted", session->booted), NULL);
    return g_steal_pointer(&session);
}

CordonSession *cordon_session_start_sealed(const char *name, int lock, const char *folder,
                                           gboolean temporary, gboolean from_disk, GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_load(name, error);
    Boot how = { .folder = folder,
                 .unwanted = temporary ? folder : NULL,
                 .kind = CORDON_KIND_SEALED,
                 .boot = from_disk };

    if (session == NULL || !boot(session, lock, &how, error) || !set_up(session, NULL, NULL, error))
        return NULL;
    return g_steal_pointer(&session);
}

const char *cordon_end_name(CordonEnd end)
{
    static const char *const names[] = { "exit",   "signal",    "timeout",
                                         "budget", "cancelled", "detached" };

    return names[end];
}

void cordon_exit_note(json_t *result, const CordonExit *exit)
{
    gboolean has_status = exit->end != CORDON_END_TIMEOUT && exit->end != CORDON_END_BUDGET;

    json_object_set_new(result, "ended", json_string(cordon_end_name(exit->end)));
    json_object_set_new(result, "status", has_status ? json_integer(exit->status) : json_null());
}

json_t *cordon_session_end(CordonSession *session, const CordonExit *exit, CordonVerdict verdict,
                           GError **error)
{
    g_auto(CordonMessage) reply = { 0 };
    json_t *request = json_pack("{ss si}", "op", "close", "verdict", verdict);

    if (exit != NULL)
        json_object_update_new(request, json_pack("{ss si}", "reason", cordon_end_name(exit->end),
                                                  "status", exit->status));
    if (!cordon_control_send(session->line, request, NULL, 0, error) ||
        !cordon_control_reply(session->line, &reply, error))
        return NULL;
    cordon_close(&session->line);
    /* It has settled all that is stored, and may still be taking QEMU down. */
    if (session->supervisor > 0)
        cordon_session_disown(session);
    cordon_close(&session->pool);
    if (uses_standby(session))
        cordon_standby_offer(session->workspace);
    return json_incref(reply.body);
}

gboolean cordon_session_close(CordonSession *session, GError **error)
{
    g_autoptr(json_t) status = cordon_session_end(session, NULL, CORDON_VERDICT_INCOMPLETE, error);

    return status != NULL;
}

json_t *cordon_session_status(const CordonSession *session, GError **error)
{
    return cordon_control_call(session->workspace, json_pack("{ss}", "op", "status"), error);
}

int cordon_session_bell(const CordonSession *session)
{
    cordon_autofd int line = cordon_control_connect(session->workspace, NULL);
    g_auto(CordonMessage) reply = { 0 };

    return line >= 0 && cordon_control_send(line, json_pack("{ss}", "op", "bell"), NULL, 0, NULL) &&
                   cordon_control_reply(line, &reply, NULL) && reply.n_fds == 1
               ? g_steal_fd(&reply.fds[0])
               : -1;
}

int cordon_session_request(const CordonSession *session, guint service, CordonMessage *reply,
                           GError **error)
{
    cordon_autofd int line = cordon_control_connect(session->workspace, error);

    if (line < 0 ||
        !cordon_control_send(line, json_pack("{ss si}", "op", "service", "service", service), NULL,
                             0, error) ||
        !cordon_control_reply(line, reply, error)) {
        cordon_control_explain(session->line, error);
        return -1;
    }
    if (reply->n_fds != cordon_service_streams(service)) {
        cordon_fail(error, "cannot receive a stream: too many open files");
        return -1;
    }
    return g_steal_fd(&line);
}

void cordon_stream_set_patience(int stream, int seconds)
{
    struct timeval limit = { .tv_sec = seconds };

    setsockopt(stream, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(stream, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

int cordon_session_service(const CordonSession *session, guint service, GError **error)
{
    g_auto(CordonMessage) reply = { 0 };
    cordon_autofd int line = cordon_session_request(session, service, &reply, error);

    if (line < 0)
        return -1;
    if (service != CORDON_SERVICE_DIAL)
        cordon_stream_set_patience(reply.fds[0], session->patience);
    return g_steal_fd(&reply.fds[0]);
}
