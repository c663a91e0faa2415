/* The policy object, and the decisions made from it. Nothing here does I/O. */
#include "policy/deny.h"
#include "policy/settings.h"

#include "base/text.h"

void cordon_secret_source_set(CordonSecretSource *source, const CordonSecretSource *from)
{
    g_free(source->variable);
    g_free(source->file);
    g_free(source->command);
    source->variable = g_strdup(from->variable);
    source->file = g_strdup(from->file);
    source->command = g_strdup(from->command);
}

void cordon_secret_source_clear(CordonSecretSource *source)
{
    cordon_secret_source_set(source, &(CordonSecretSource){ 0 });
}

static void secret_free(gpointer data)
{
    CordonSecret *secret = data;

    cordon_secret_source_clear(&secret->source);
    g_free(secret->name);
    g_free(secret->host);
    g_free(secret);
}

static void resolve_free(gpointer data)
{
    CordonResolve *resolve = data;

    g_free(resolve->host);
    g_free(resolve->address);
    g_free(resolve);
}

static void hide_source_free(gpointer data)
{
    CordonHideSource *source = data;

    g_free(source->pattern);
    g_free(source->label);
    g_free(source);
}

static GPtrArray *strings_new(void)
{
    return g_ptr_array_new_null_terminated(1, g_free, TRUE);
}

static void steps_clear(CordonSteps *steps)
{
    g_ptr_array_unref(steps->run);
    g_ptr_array_unref(steps->allow);
    g_ptr_array_unref(steps->inputs);
}

CordonPolicy *cordon_policy_new(void)
{
    CordonPolicy *policy = g_new0(CordonPolicy, 1);

    for (const CordonSetting *setting = cordon_settings; setting->name; setting++) {
        if (setting->kind == CORDON_SETTING_LIST)
            G_STRUCT_MEMBER(GPtrArray *, policy, setting->offset) = strings_new();
    }
    policy->rules = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_rule_free);
    policy->denials = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_rule_free);
    policy->hide_sources = g_ptr_array_new_with_free_func(hide_source_free);
    policy->secrets = g_ptr_array_new_with_free_func(secret_free);
    policy->resolves = g_ptr_array_new_with_free_func(resolve_free);
    policy->host_ports = g_array_new(FALSE, FALSE, sizeof(guint16));
    policy->publish = g_array_new(FALSE, FALSE, sizeof(CordonPublish));
    policy->setup = (CordonSteps){ strings_new(), strings_new(), strings_new() };
    policy->prepare = (CordonSteps){ strings_new(), strings_new(), strings_new() };
    policy->notices = strings_new();
    return policy;
}

void cordon_policy_free(CordonPolicy *policy)
{
    cordon_secret_source_clear(&policy->model_key);
    for (const CordonSetting *setting = cordon_settings; setting->name; setting++) {
        if (setting->kind == CORDON_SETTING_LIST)
            g_ptr_array_unref(G_STRUCT_MEMBER(GPtrArray *, policy, setting->offset));
        else if (setting->kind == CORDON_SETTING_TEXT)
            g_free(G_STRUCT_MEMBER(char *, policy, setting->offset));
    }
    g_ptr_array_unref(policy->rules);
    g_ptr_array_unref(policy->denials);
    g_ptr_array_unref(policy->hide_sources);
    g_ptr_array_unref(policy->secrets);
    g_ptr_array_unref(policy->resolves);
    g_array_unref(policy->host_ports);
    g_array_unref(policy->publish);
    steps_clear(&policy->setup);
    steps_clear(&policy->prepare);
    g_ptr_array_unref(policy->notices);
    g_free(policy->project);
    g_free(policy);
}

void cordon_policy_notice(CordonPolicy *policy, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(policy->notices, cordon_text_escape(line));
}

gboolean cordon_secret_is_bound(const CordonSecret *secret, const char *host, guint16 port)
{
    return g_str_equal(secret->host, host) && (!secret->port || secret->port == port);
}

const CordonResolve *cordon_policy_find_resolve(const CordonPolicy *policy, const char *host,
                                                guint16 port)
{
    for (guint i = 0; i < policy->resolves->len; i++) {
        const CordonResolve *resolve = policy->resolves->pdata[i];

        if (resolve->port == port && g_str_equal(resolve->host, host))
            return resolve;
    }
    return NULL;
}

gboolean cordon_policy_allows_name(const CordonPolicy *policy, const char *host)
{
    if (cordon_deny_refuses_endpoint(policy, host, 0))
        return FALSE;
    for (guint i = 0; i < policy->rules->len; i++) {
        if (cordon_rule_matches_name(policy->rules->pdata[i], host))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_secret(const CordonPolicy *policy, const char *host, guint16 port)
{
    for (guint i = 0; i < policy->secrets->len; i++) {
        if (cordon_secret_is_bound(policy->secrets->pdata[i], host, port))
            return TRUE;
    }
    return FALSE;
}

static CordonGrant strongest_grant(const CordonPolicy *policy, const char *host, guint16 port,
                                   gboolean tcp)
{
    CordonGrant grant = CORDON_GRANT_NONE;

    /* Raw bytes could carry a request that is denied. */
    if (cordon_deny_refuses_endpoint(policy, host, port) ||
        (tcp && cordon_deny_inspects(policy, host, port)))
        return grant;
    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];

        if (rule->tcp == tcp && cordon_rule_matches_endpoint(rule, host, port))
            grant = MAX(grant, rule->wildcard ? CORDON_GRANT_WILDCARD : CORDON_GRANT_EXACT);
    }
    return grant && cordon_policy_find_resolve(policy, host, port) ? CORDON_GRANT_PINNED : grant;
}

CordonRoute cordon_policy_route(const CordonPolicy *policy, const char *host, guint16 port,
                                CordonGrant *grant)
{
    CordonGrant http = strongest_grant(policy, host, port, FALSE);
    CordonGrant tcp = strongest_grant(policy, host, port, TRUE);

    for (guint i = 0; g_str_equal(host, "localhost") && i < policy->host_ports->len; i++) {
        if (g_array_index(policy->host_ports, guint16, i) == port)
            tcp = CORDON_GRANT_PINNED;
    }
    if (http && has_secret(policy, host, port))
        tcp = CORDON_GRANT_NONE;
    if (grant)
        *grant = tcp ? tcp : http;
    if (tcp)
        return CORDON_ROUTE_TCP;
    return http ? CORDON_ROUTE_HTTP : CORDON_ROUTE_REFUSED;
}

gboolean cordon_policy_denies(const CordonPolicy *policy, const char *host, guint16 port,
                              const char *method, const char *target)
{
    return method ? cordon_deny_refuses_request(policy, host, port, method, target)
                  : cordon_deny_refuses_endpoint(policy, host, port);
}

gboolean cordon_policy_allows_request(const CordonPolicy *policy, const char *host, guint16 port,
                                      const char *method, const char *target)
{
    if (cordon_deny_refuses_request(policy, host, port, method, target))
        return FALSE;
    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];

        if (cordon_rule_matches_endpoint(rule, host, port) &&
            cordon_rule_matches_request(rule, method, target))
            return TRUE;
    }
    return FALSE;
}
