#include "serve/narrow.h"

#include "base/json.h"
#include "serve/fault.h"

/* One of a client's two lists. */
typedef struct {
    GPtrArray *names; /* CordonRule, each with only a host */
    gboolean everything, localhost;
} Hosts;

static void hosts_clear(Hosts *hosts)
{
    g_clear_pointer(&hosts->names, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hosts, hosts_clear)

static gboolean add_host(Hosts *hosts, const char *entry)
{
    g_autofree char *name = cordon_host_normalize(entry + (g_str_has_prefix(entry, "*.") ? 2 : 0));
    CordonRule *rule = name != NULL ? cordon_rule_parse(entry, NULL) : NULL;

    if (rule != NULL)
        g_ptr_array_add(hosts->names, rule);
    else if (g_str_equal(entry, "0.0.0.0/0") || g_str_equal(entry, "::/0"))
        hosts->everything = TRUE;
    else if (g_str_equal(entry, "localhost"))
        hosts->localhost = TRUE;
    else
        return FALSE;
    return TRUE;
}

static gboolean read_hosts(Hosts *hosts, const json_t *wishes, const char *key, GError **error)
{
    const json_t *list = json_object_get(json_object_get(wishes, "network"), key);

    hosts->names = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_rule_free);
    for (gsize i = 0; i < json_array_size(list); i++) {
        const char *entry = json_string_value(json_array_get(list, i));

        if (!add_host(hosts, entry))
            return cordon_refuse(error, CORDON_FAULT_UNSUPPORTED,
                                 "cordon serve does not support \"%.80s\" in %s; cordon grants by "
                                 "name, so give host, *.host or 0.0.0.0/0",
                                 entry, key);
    }
    return TRUE;
}

/* Whether each name of @inner is one of @outer. */
static gboolean covers(const CordonRule *outer, const CordonRule *inner)
{
    if (!inner->wildcard)
        return cordon_rule_matches_name(outer, inner->host);
    return outer->wildcard &&
           (g_str_equal(outer->host, inner->host) || cordon_rule_matches_name(outer, inner->host));
}

static gboolean is_granted(const CordonPolicy *server, const CordonRule *host)
{
    if (!host->wildcard)
        return cordon_policy_allows_name(server, host->host);
    for (guint i = 0; i < server->rules->len; i++) {
        if (covers(server->rules->pdata[i], host) || covers(host, server->rules->pdata[i]))
            return TRUE;
    }
    return FALSE;
}

static gboolean refuse_grant(const char *host, const char *option, GError **error)
{
    return cordon_refuse(error, CORDON_FAULT_FORBIDDEN,
                         "the server does not grant %s, and a client cannot; give `cordon serve` "
                         "that with %s",
                         host, option);
}

gboolean cordon_narrow_check(const CordonPolicy *server, const json_t *wishes, GError **error)
{
    g_auto(Hosts) allowed = { 0 }, denied = { 0 };

    if (!read_hosts(&allowed, wishes, "allowOut", error) ||
        !read_hosts(&denied, wishes, "denyOut", error))
        return FALSE;
    if (allowed.localhost && server->host_ports->len + server->local_models->len == 0)
        return refuse_grant("localhost", "--host-port", error);
    for (guint i = 0; i < allowed.names->len; i++) {
        const CordonRule *host = allowed.names->pdata[i];

        if (!is_granted(server, host))
            return refuse_grant(host->text, "--allow", error);
    }
    return TRUE;
}

static gboolean has_rule(const GPtrArray *rules, const char *text)
{
    for (guint i = 0; i < rules->len; i++) {
        if (g_str_equal(((CordonRule *)rules->pdata[i])->text, text))
            return TRUE;
    }
    return FALSE;
}

/* Gives @policy the part of the server's @rule that is for @host, ports, methods and path kept. */
static void keep_part(CordonPolicy *policy, const CordonPolicy *server, const CordonRule *rule,
                      const CordonRule *host)
{
    g_autoptr(GString) text = g_string_new(rule->text);

    if (!covers(host, rule)) {
        g_autofree char *wildcard = g_strconcat("*.", rule->host, NULL);

        if (!covers(rule, host))
            return;
        g_string_replace(text, wildcard, host->text, 1);
    }
    CordonRule *part =
        has_rule(policy->rules, text->str) ? NULL : cordon_rule_parse(text->str, NULL);
    if (part == NULL)
        return;
    g_ptr_array_add(policy->rules, part);
    if (!has_rule(server->rules, part->text))
        g_ptr_array_add(policy->public_only, g_strdup(part->text));
}

static void keep_only(CordonPolicy *policy, const CordonPolicy *server, const GPtrArray *hosts)
{
    g_ptr_array_set_size(policy->rules, 0);
    for (guint i = 0; i < server->rules->len; i++) {
        for (guint j = 0; j < hosts->len; j++)
            keep_part(policy, server, server->rules->pdata[i], hosts->pdata[j]);
    }
    /* A secret that was left would bring its host back. */
    for (guint i = policy->secrets->len; i-- > 0;) {
        if (!cordon_policy_allows_name(policy, ((CordonSecret *)policy->secrets->pdata[i])->host))
            g_ptr_array_remove_index(policy->secrets, i);
    }
}

static gboolean apply(CordonPolicy *policy, const CordonPolicy *server, const json_t *wishes,
                      GError **error)
{
    g_auto(Hosts) allowed = { 0 }, denied = { 0 };

    if (!read_hosts(&allowed, wishes, "allowOut", error) ||
        !read_hosts(&denied, wishes, "denyOut", error))
        return FALSE;

    gboolean closed = denied.everything ||
                      json_is_false(json_object_get(wishes, "allow_internet_access")) ||
                      ((allowed.names->len > 0 || allowed.localhost) && !allowed.everything);
    if (closed)
        keep_only(policy, server, allowed.names);
    /* A port of the host may well lead on to the internet. */
    if (denied.localhost || (closed && !allowed.localhost)) {
        g_array_set_size(policy->host_ports, 0);
        g_ptr_array_set_size(policy->local_models, 0);
    }
    for (guint i = 0; i < denied.names->len; i++) {
        if (!cordon_policy_amend(policy, "deny", ((CordonRule *)denied.names->pdata[i])->text,
                                 error))
            return FALSE;
    }
    return TRUE;
}

CordonPolicy *cordon_narrow(const CordonPolicy *server, const json_t *wishes, GError **error)
{
    g_autoptr(json_t) whole = cordon_policy_to_json(server);
    g_autoptr(CordonPolicy) policy = cordon_policy_from_json(whole, error);

    return policy != NULL && apply(policy, server, wishes, error) ? g_steal_pointer(&policy) : NULL;
}
