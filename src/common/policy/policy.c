/* The policy object, and the decisions made from it. Nothing here does I/O. */
#include "policy/policy-private.h"

#include "base/error.h"
#include "base/text.h"
#include "policy/mirror.h"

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
    g_free(secret->path);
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

/* clang-format off */
#define AT(field) offsetof(CordonPolicy, field)
static const gsize strings[] = {
    AT(project), AT(name), AT(image), AT(accel), AT(from), AT(continue_name), AT(result),
    AT(arch), AT(model_server), AT(anthropic_base_url), AT(openai_base_url),
    AT(build.dockerfile), AT(build.context), AT(build.target), AT(debian_mirror),
    AT(debian_security_mirror),
};
static const gsize string_lists[] = {
    AT(env), AT(include), AT(hide), AT(out), AT(ro), AT(deny), AT(upstream_cas), AT(local_models),
    AT(setup.run), AT(setup.allow), AT(setup.inputs),
    AT(prepare.run), AT(prepare.allow), AT(prepare.inputs), AT(notices), AT(approve),
    AT(build.args), AT(build.allow), AT(public_only),
};
/* clang-format on */

CordonPolicy *cordon_policy_new(void)
{
    CordonPolicy *policy = g_new0(CordonPolicy, 1);

    for (gsize i = 0; i < G_N_ELEMENTS(string_lists); i++)
        G_STRUCT_MEMBER(GPtrArray *, policy, string_lists[i]) = strings_new();
    policy->rules = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_rule_free);
    policy->denials = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_rule_free);
    policy->mirrors = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_mirrors_free);
    policy->hide_sources = g_ptr_array_new_with_free_func(hide_source_free);
    policy->secrets = g_ptr_array_new_with_free_func(secret_free);
    policy->resolves = g_ptr_array_new_with_free_func(resolve_free);
    policy->host_ports = g_array_new(FALSE, FALSE, sizeof(guint16));
    policy->publish = g_array_new(FALSE, FALSE, sizeof(CordonPublish));
    return policy;
}

void cordon_policy_free(CordonPolicy *policy)
{
    cordon_secret_source_clear(&policy->model_key);
    g_clear_pointer(&policy->base_url, cordon_base_url_free);
    for (gsize i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(G_STRUCT_MEMBER(char *, policy, strings[i]));
    for (gsize i = 0; i < G_N_ELEMENTS(string_lists); i++)
        g_ptr_array_unref(G_STRUCT_MEMBER(GPtrArray *, policy, string_lists[i]));
    g_ptr_array_unref(policy->rules);
    g_ptr_array_unref(policy->denials);
    g_ptr_array_unref(policy->mirrors);
    g_ptr_array_unref(policy->hide_sources);
    g_ptr_array_unref(policy->secrets);
    g_ptr_array_unref(policy->resolves);
    g_array_unref(policy->host_ports);
    g_array_unref(policy->publish);
    g_clear_pointer(&policy->build.text, g_bytes_unref);
    g_clear_pointer(&policy->devcontainer, cordon_devcontainer_free);
    g_free(policy);
}

CordonArch cordon_policy_arch(const CordonPolicy *policy)
{
    CordonArch arch;

    return cordon_arch_parse(policy->arch, &arch, NULL) ? arch : CORDON_ARCH_HOST;
}

void cordon_policy_notice(CordonPolicy *policy, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *shown = cordon_text_escape(line);
    if (!g_ptr_array_find_with_equal_func(policy->notices, shown, g_str_equal, NULL))
        g_ptr_array_add(policy->notices, g_steal_pointer(&shown));
}

gboolean cordon_policy_add_rule(CordonPolicy *policy, const char *text, GError **error)
{
    g_autoptr(CordonRule) rule = cordon_rule_parse(text, error);

    if (!rule)
        return FALSE;
    if (policy->rules->len >= CORDON_POLICY_LIST_MAX)
        return cordon_fail(error, "more than %d rules", CORDON_POLICY_LIST_MAX);
    for (guint i = 0; i < policy->rules->len; i++) {
        if (g_str_equal(((CordonRule *)policy->rules->pdata[i])->text, rule->text))
            return TRUE;
    }
    g_ptr_array_add(policy->rules, g_steal_pointer(&rule));
    return TRUE;
}

void cordon_policy_put_env(CordonPolicy *policy, const char *name, const char *value,
                           gboolean replace)
{
    g_autofree char *prefix = g_strconcat(name, "=", NULL);

    for (guint i = 0; i < policy->env->len; i++) {
        if (!g_str_has_prefix(policy->env->pdata[i], prefix))
            continue;
        if (!replace)
            return;
        g_ptr_array_remove_index(policy->env, i);
    }
    g_ptr_array_add(policy->env, g_strconcat(prefix, value, NULL));
}

gboolean cordon_secret_is_bound(const CordonSecret *secret, const char *host, guint16 port)
{
    return g_str_equal(secret->host, host) && (!secret->port || secret->port == port);
}

gboolean cordon_secret_covers(const CordonSecret *secret, const char *target)
{
    if (!secret->path)
        return TRUE;

    g_autofree char *beneath = g_strconcat(secret->path, "/*", NULL);
    return cordon_rule_matches_request(&(CordonRule){ .path = secret->path }, "POST", target) ||
           cordon_rule_matches_request(&(CordonRule){ .path = beneath }, "POST", target);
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

/* A denial is read widely: with no port it holds on every port. */
static gboolean concerns(const CordonRule *denial, const char *host, guint16 port)
{
    return cordon_rule_matches_name(denial, host) && (!denial->port || denial->port == port);
}

static gboolean is_total(const CordonRule *denial)
{
    return !denial->methods && !denial->path;
}

const CordonRule *cordon_policy_find_denial(const CordonPolicy *policy, const char *host,
                                            guint16 port, gboolean total)
{
    for (guint i = 0; i < policy->denials->len; i++) {
        const CordonRule *denial = policy->denials->pdata[i];

        if (is_total(denial) == total && concerns(denial, host, port))
            return denial;
    }
    return NULL;
}

static gboolean denies_request(const CordonPolicy *policy, const char *host, guint16 port,
                               const char *method, const char *target)
{
    for (guint i = 0; i < policy->denials->len; i++) {
        const CordonRule *denial = policy->denials->pdata[i];

        if (concerns(denial, host, port) && cordon_rule_may_match_request(denial, method, target))
            return TRUE;
    }
    return FALSE;
}

gboolean cordon_policy_allows_name(const CordonPolicy *policy, const char *host)
{
    if (cordon_policy_find_denial(policy, host, 0, TRUE))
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

static CordonGrant grant_of(const CordonPolicy *policy, const CordonRule *rule)
{
    return rule->wildcard ||
                   g_strv_contains((const char *const *)policy->public_only->pdata, rule->text)
               ? CORDON_GRANT_WILDCARD
               : CORDON_GRANT_EXACT;
}

static CordonGrant strongest_grant(const CordonPolicy *policy, const char *host, guint16 port,
                                   gboolean tcp)
{
    CordonGrant grant = CORDON_GRANT_NONE;

    /* Raw bytes could carry a request that is denied. */
    if (cordon_policy_find_denial(policy, host, port, TRUE) ||
        (tcp && cordon_policy_find_denial(policy, host, port, FALSE)))
        return grant;
    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];

        if (rule->tcp == tcp && cordon_rule_matches_endpoint(rule, host, port))
            grant = MAX(grant, grant_of(policy, rule));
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
    return method ? denies_request(policy, host, port, method, target)
                  : cordon_policy_find_denial(policy, host, port, TRUE) != NULL;
}

gboolean cordon_policy_allows_request(const CordonPolicy *policy, const char *host, guint16 port,
                                      const char *method, const char *target)
{
    if (denies_request(policy, host, port, method, target))
        return FALSE;
    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];

        if (cordon_rule_matches_endpoint(rule, host, port) &&
            cordon_rule_matches_request(rule, method, target))
            return TRUE;
    }
    return FALSE;
}
