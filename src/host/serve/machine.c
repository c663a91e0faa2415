#include "serve/machine.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/process.h"
#include "client/events.h"
#include "client/lasting.h"
#include "client/package-settings.h"
#include "client/start.h"
#include "control/control.h"
#include "serve/narrow.h"
#include "store/record.h"

/* The settings that describe a machine, which no later policy can change. */
static const char *const shape[] = { "image", "cpus", "memory", "disk", "arch", "accel", NULL };

enum {
    STOP_PATIENCE_MS = 20 * 1000
};

/* The user may have removed it, and given its name to a workspace of their own. */
static CordonWorkspace *load_own(const char *id, GError **error)
{
    g_autofree char *folder = cordon_workspace_folder(id);
    g_autofree char *file = g_build_filename(folder, CORDON_WORKSPACE_FACTS, NULL);

    if (!cordon_is_missing(file)) {
        g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(id, error);

        if (workspace == NULL || (workspace->lasting && workspace->project == NULL))
            return g_steal_pointer(&workspace);
    }
    cordon_fail_as(error, CORDON_ERROR_NOT_FOUND, "%s has been removed", id);
    return NULL;
}

CordonWorkspace *cordon_serve_machine_load(const char *id, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = load_own(id, error);

    if (workspace != NULL && cordon_workspace_state(workspace) == CORDON_WORKSPACE_CLOSED) {
        cordon_fail_as(error, CORDON_ERROR_NOT_FOUND, "%s has no disk any more", id);
        return NULL;
    }
    return g_steal_pointer(&workspace);
}

static json_t *describe(const CordonWorkspace *workspace, const CordonTerms *terms,
                        const CordonPolicy *policy)
{
    const json_t *machine = json_object_get(workspace->facts, "machine");

    return json_pack("{sI sI sI ss so}", "cpuCount", (json_int_t)cordon_json_int(machine, "cpus"),
                     "memoryMB", (json_int_t)cordon_json_int(machine, "memory") >> 20, "diskSizeMB",
                     (json_int_t)cordon_json_int(machine, "disk") >> 20, "policy",
                     terms->fingerprint, "denied",
                     cordon_json_from_strv((const char *const *)policy->deny->pdata));
}

json_t *cordon_serve_machine_start(const char *id, const CordonTerms *terms, const json_t *facts,
                                   GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_terms_for_new(terms, facts, error);
    const CordonSessionSpec spec = { .policy = policy, .name = id, .lasting = TRUE };
    g_autoptr(CordonSession) session = policy != NULL ? cordon_session_start(&spec, error) : NULL;

    if (session == NULL)
        return NULL;
    cordon_event_start(session, CORDON_STRV("cordon", "serve"));
    /* The copy has no mirrors, which would have brought back their grants. */
    cordon_package_settings_write(session, terms->policy);
    return describe(cordon_session_workspace(session), terms, policy);
}

static gboolean keep_denials(CordonPolicy *policy, const CordonWorkspace *workspace,
                             const json_t *facts, GError **error)
{
    g_autoptr(CordonPolicy) before = cordon_policy_from_facts(workspace->facts, error);
    g_auto(GStrv) ours = cordon_json_to_strv(json_object_get(facts, "denied"));

    for (guint i = 0; before != NULL && i < before->deny->len; i++) {
        const char *rule = before->deny->pdata[i];

        if (!g_strv_contains((const char *const *)ours, rule) &&
            !cordon_policy_amend(policy, "deny", rule, error))
            return FALSE;
    }
    return before != NULL;
}

json_t *cordon_serve_machine_govern(const char *id, const CordonTerms *terms, const json_t *facts,
                                    GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_serve_machine_load(id, error);
    cordon_autofd int lock = workspace != NULL ? cordon_lasting_seize(workspace, error) : -1;
    g_autoptr(CordonPolicy) policy = lock >= 0 ? cordon_narrow(terms->policy, facts, error) : NULL;
    g_autoptr(json_t) notes = policy != NULL ? describe(workspace, terms, policy) : NULL;

    if (notes == NULL || !keep_denials(policy, workspace, facts, error))
        return NULL;

    g_autoptr(json_t) stored = cordon_policy_to_json(policy);
    json_t *before = json_object_get(workspace->facts, "policy");
    for (const char *const *key = shape; *key; key++) {
        json_object_del(stored, *key);
        json_object_set(stored, *key, json_object_get(before, *key));
    }
    if (json_equal(stored, before))
        return g_steal_pointer(&notes);
    json_object_set(workspace->facts, "policy", stored);

    g_autoptr(CordonPolicy) whole = cordon_policy_from_facts(workspace->facts, error);
    return whole != NULL && cordon_workspace_save(workspace, error) &&
                   cordon_record_add(workspace->dir, "policy",
                                     json_pack("{so}", "policy", cordon_policy_describe(whole)),
                                     error)
               ? g_steal_pointer(&notes)
               : NULL;
}

gboolean cordon_serve_machine_is_halted(const CordonWorkspace *workspace)
{
    g_autoptr(json_t) status =
        cordon_control_call(workspace, json_pack("{ss}", "op", "status"), NULL);

    return json_object_get(status, "halt") != NULL;
}

gboolean cordon_serve_machine_stop(const CordonWorkspace *workspace, gboolean *saved,
                                   GError **error)
{
    *saved = TRUE;
    return cordon_workspace_state(workspace) != CORDON_WORKSPACE_RUNNING ||
           cordon_lasting_stop(workspace, STOP_PATIENCE_MS, saved, error);
}

gboolean cordon_serve_machine_resume(const char *id, gboolean boot, GError **error)
{
    g_autoptr(CordonSession) session =
        boot ? cordon_session_reboot(id, error) : cordon_session_resume(id, FALSE, error);

    return session != NULL;
}

gboolean cordon_serve_machine_drop(const char *id, const char *reason, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(CordonWorkspace) workspace = load_own(id, &failure);

    if (workspace == NULL)
        return cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND ||
               cordon_fail(error, "%s", failure->message);

    cordon_autofd int lock = cordon_lasting_seize(workspace, &failure);
    g_autofree char *snapshots = cordon_workspace_path(workspace, "snapshots");
    /* A supervisor whose server ended during the start removes the workspace itself. */
    if (lock < 0)
        return cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND ||
               cordon_fail(error, "%s", failure->message);
    if (reason == NULL)
        return cordon_workspace_remove(workspace, CORDON_VERDICT_DROPPED, error);
    cordon_event_outcome(id, "kill", json_pack("{ss}", "reason", reason));
    return cordon_remove_tree(snapshots, error) &&
           cordon_workspace_drop_machine(workspace, CORDON_VERDICT_DROPPED, error);
}
