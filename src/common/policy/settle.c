/* What follows from the settings taken together. */
#include "policy/deny.h"
#include "policy/settings.h"

#include "base/error.h"

#define BRIDGE_URL "http://127.0.0.1:" G_STRINGIFY(CORDON_BRIDGE_PORT)

static gboolean is_named_by_a_rule(const CordonPolicy *policy, const CordonSecret *secret)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];

        if (!rule->tcp &&
            (secret->port ? cordon_rule_matches_endpoint(rule, secret->host, secret->port)
                          : cordon_rule_matches_name(rule, secret->host)))
            return TRUE;
    }
    return FALSE;
}

static gboolean settle_secret(CordonPolicy *policy, const CordonSecret *secret, GError **error)
{
    if (g_environ_getenv((char **)policy->env->pdata, secret->name))
        return cordon_fail(error, "%s is a secret, and -e would put it in the guest; drop the -e",
                           secret->name);
    if (is_named_by_a_rule(policy, secret))
        return TRUE;

    g_autofree char *rule = secret->port ? g_strdup_printf("%s:%u", secret->host, secret->port)
                                         : g_strdup(secret->host);
    return cordon_policy_add_rule(policy, rule, error);
}

gboolean cordon_policy_settle(CordonPolicy *policy, GError **error)
{
    for (guint i = 0; i < policy->secrets->len; i++) {
        if (!settle_secret(policy, policy->secrets->pdata[i], error))
            return FALSE;
    }
    if (policy->local_models->len == 0)
        return TRUE;
    if (cordon_policy_route(policy, "localhost", CORDON_BRIDGE_PORT, NULL) != CORDON_ROUTE_REFUSED)
        return cordon_fail(error, "--local-model answers on port %d; drop --host-port %d",
                           CORDON_BRIDGE_PORT, CORDON_BRIDGE_PORT);
    cordon_policy_put_env(policy, "OPENAI_BASE_URL", BRIDGE_URL "/v1", FALSE);
    cordon_policy_put_env(policy, "ANTHROPIC_BASE_URL", BRIDGE_URL, FALSE);
    cordon_policy_put_env(policy, "OLLAMA_HOST", BRIDGE_URL, FALSE);
    return TRUE;
}

gboolean cordon_policy_amend(CordonPolicy *policy, const char *kind, const char *rule,
                             GError **error)
{
    if (g_str_equal(kind, "allow") && !cordon_deny_check_grant(policy, rule, error))
        return FALSE;
    return cordon_setting_apply(cordon_setting_find(kind), policy, rule, NULL, error) &&
           cordon_policy_settle(policy, error);
}
