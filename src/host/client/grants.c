#include "client/grants.h"

#include "base/error.h"
#include "base/json.h"
#include "base/notice.h"
#include "client/late-grants.h"
#include "client/package-settings.h"
#include "control/control.h"
#include "policy/deny.h"
#include "policy/mirrors.h"
#include "policy/presets.h"
#include "policy/saved.h"

#define LAPSED_NAMED 6

static gboolean set_all(CordonPolicy *policy, const char *kind, const char *const *rules,
                        GError **error)
{
    for (; rules != NULL && *rules != NULL; rules++) {
        if (!cordon_policy_set(policy, kind, *rules, error))
            return FALSE;
    }
    return TRUE;
}

/* Denials first, so that a grant that one of them would beat is an error. */
static gboolean try_on(CordonPolicy *policy, const CordonGrants *grants, GError **error)
{
    return policy != NULL && set_all(policy, "deny", grants->deny, error) &&
           set_all(policy, "allow", grants->allow, error) && cordon_deny_check(policy, error);
}

static gboolean send_rule(const CordonWorkspace *workspace, const char *kind,
                          const CordonRule *rule, GError **error)
{
    g_autoptr(json_t) reply =
        cordon_control_call(workspace, json_pack("{ss ss}", "op", kind, "rule", rule->text), error);

    if (reply != NULL)
        cordon_tell("%s may %s reach %s", workspace->name,
                    g_str_equal(kind, "deny") ? "no longer" : "now", rule->text);
    return reply != NULL;
}

/* Gives @added the rules that its presets come by late. @whole has the workspace's routes. */
static gboolean finish_presets(CordonPolicy *added, CordonPolicy *whole, GError **error)
{
    guint known = whole->rules->len;

    if (!cordon_late_grants_add(whole, added, error))
        return FALSE;
    for (guint i = known; i < whole->rules->len; i++) {
        if (!cordon_policy_set(added, "allow", ((CordonRule *)whole->rules->pdata[i])->text, error))
            return FALSE;
    }
    cordon_mirrors_explain(added, whole);
    for (guint i = 0; i < added->notices->len; i++)
        cordon_tell("%s", (const char *)added->notices->pdata[i]);
    return TRUE;
}

static gboolean tell_guest(const CordonWorkspace *workspace, const CordonPolicy *added,
                           GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_open(workspace->name, error);

    if (session != NULL)
        cordon_package_settings_write(session, added);
    return session != NULL;
}

gboolean cordon_grants_add(const CordonWorkspace *workspace, const CordonGrants *grants,
                           GError **error)
{
    if (cordon_workspace_state(workspace) != CORDON_WORKSPACE_RUNNING)
        return cordon_fail(error, "%s is not running; %s", workspace->name,
                           workspace->lasting
                               ? "start it first with `cordon start`"
                               : "add --save, or give the next run the same rule with --allow");

    /* Presets are expanded here, where the user's own mirror settings are in view. */
    g_autoptr(CordonPolicy) present = cordon_policy_from_facts(workspace->facts, error),
                            added = cordon_policy_new();
    gboolean ok = try_on(present, grants, error) && try_on(added, grants, error) &&
                  finish_presets(added, present, error);

    for (guint i = 0; ok && i < added->denials->len; i++)
        ok = send_rule(workspace, "deny", added->denials->pdata[i], error);
    for (guint i = 0; ok && i < added->rules->len; i++)
        ok = send_rule(workspace, "allow", added->rules->pdata[i], error);
    return ok && (added->mirrors->len == 0 || tell_guest(workspace, added, error));
}

static gboolean save_all(const char *project, const char *kind, const char *const *rules,
                         GError **error)
{
    for (; rules != NULL && *rules != NULL; rules++) {
        if (!cordon_saved_add(project, kind, *rules, error))
            return FALSE;
        cordon_tell("saved for this project: %s %s", kind, *rules);
    }
    return TRUE;
}

gboolean cordon_grants_save(const char *project, const CordonGrants *grants, GError **error)
{
    if (project == NULL)
        return cordon_fail(error, "this workspace has no project to save a rule for");

    /* A rule that would keep every later run from starting is refused now. */
    g_autoptr(CordonPolicy) next = cordon_policy_load(NULL, project, NULL, error);
    return try_on(next, grants, error) && save_all(project, "deny", grants->deny, error) &&
           save_all(project, "allow", grants->allow, error);
}

CordonWorkspace *cordon_grants_find_running(const char *project, GError **error)
{
    g_autoptr(GPtrArray) list = cordon_workspace_list(project);
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = list->len; i-- > 0;) {
        const CordonWorkspace *workspace = list->pdata[i];

        if (cordon_workspace_state(workspace) != CORDON_WORKSPACE_RUNNING)
            g_ptr_array_remove_index(list, i);
        else
            g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", workspace->name);
    }
    if (list->len == 1)
        return g_ptr_array_steal_index(list, 0);
    if (list->len > 1)
        cordon_fail(error, "several workspaces of this project are running (%s); name one",
                    names->str);
    else
        cordon_fail_as(error, CORDON_ERROR_NOT_FOUND,
                       "no workspace of this project is running; add --save to keep the rule for "
                       "its next runs");
    return NULL;
}

/* Adds @rule to @policy. Returns: whether that gave it anything. */
static gboolean widen(CordonPolicy *policy, const char *rule)
{
    guint before = policy->rules->len;

    return rule != NULL && cordon_policy_set(policy, "allow", rule, NULL) &&
           policy->rules->len > before;
}

json_t *cordon_grants_wanted(const char *name, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, error);
    g_autoptr(CordonPolicy) policy =
        workspace != NULL ? cordon_policy_from_facts(workspace->facts, error) : NULL;
    g_autoptr(json_t) status =
        policy != NULL ? cordon_control_call(workspace, json_pack("{ss}", "op", "status"), error)
                       : NULL;
    const json_t *refusals = json_object_get(json_object_get(status, "network"), "refusals");
    json_t *wanted = status != NULL ? json_array() : NULL;

    for (gsize i = json_array_size(refusals); i-- > 0;) {
        json_t *refusal = json_array_get(refusals, i);

        if (widen(policy, cordon_json_string(refusal, "rule")))
            json_array_append(wanted, refusal);
    }
    return wanted;
}

static gboolean has_rule(const CordonPolicy *policy, const CordonRule *rule)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        if (g_str_equal(((const CordonRule *)policy->rules->pdata[i])->text, rule->text))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_all(const CordonPolicy *policy, const CordonPolicy *other)
{
    for (guint i = 0; i < other->rules->len; i++) {
        if (!has_rule(policy, other->rules->pdata[i]))
            return FALSE;
    }
    return TRUE;
}

static gboolean has_all_of(const CordonPolicy *policy, const char *grant)
{
    g_autoptr(CordonPolicy) alone = cordon_policy_new();

    return widen(alone, grant) && has_all(policy, alone);
}

void cordon_grants_mark_given(const char *name, json_t *refusals)
{
    g_autoptr(CordonWorkspace) workspace =
        json_array_size(refusals) > 0 ? cordon_workspace_load(name, NULL) : NULL;
    g_autoptr(CordonPolicy) policy =
        workspace != NULL ? cordon_policy_from_facts(workspace->facts, NULL) : NULL;

    for (gsize i = 0; policy != NULL && i < json_array_size(refusals); i++) {
        json_t *refusal = json_array_get(refusals, i);

        if (has_all_of(policy, cordon_json_string(refusal, "rule")))
            json_object_set_new(refusal, "granted", json_true());
    }
}

/* Returns: what @now lacks of the rules of @earlier, as the user would type it; and adds that. */
static GPtrArray *make_up_for(CordonPolicy *now, const CordonPolicy *earlier)
{
    GPtrArray *lapsed = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) presets = cordon_preset_names();

    for (gsize i = 0; presets[i] != NULL; i++) {
        if (has_all_of(earlier, presets[i]) && widen(now, presets[i]))
            g_ptr_array_add(lapsed, g_strdup(presets[i]));
    }
    for (guint i = 0; i < earlier->rules->len; i++) {
        const char *text = ((const CordonRule *)earlier->rules->pdata[i])->text;

        if (widen(now, text))
            g_ptr_array_add(lapsed,
                            strpbrk(text, " *") != NULL ? g_shell_quote(text) : g_strdup(text));
    }
    return lapsed;
}

void cordon_grants_tell_lapsed(const CordonPolicy *earlier, const CordonPolicy *policy)
{
    g_autoptr(json_t) json = cordon_policy_to_json(policy);
    g_autoptr(CordonPolicy) now = cordon_policy_from_json(json, NULL);
    g_autoptr(GPtrArray) lapsed =
        now != NULL && cordon_late_grants_add_known(now, policy) && !has_all(now, earlier)
            ? make_up_for(now, earlier)
            : g_ptr_array_new();
    g_autoptr(GString) rules = g_string_new(NULL);

    for (guint i = 0; i < MIN(lapsed->len, LAPSED_NAMED); i++)
        g_string_append_printf(rules, " %s", (const char *)lapsed->pdata[i]);
    if (lapsed->len > LAPSED_NAMED)
        g_string_append_printf(rules, " and %u more", lapsed->len - LAPSED_NAMED);
    if (lapsed->len > 0)
        cordon_tell("grants that lapsed with the last run:%s. Give --allow again, or keep a rule "
                    "for the project with `cordon allow --save RULE`",
                    rules->str);
}
