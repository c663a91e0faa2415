/* What a run could reach, for `cordon plan`. */
#include "policy/environment.h"
#include "policy/settings.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"

static gboolean can_write(const CordonPolicy *policy, GString *hosts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];

        if (cordon_rule_can_write(rule) && g_hash_table_add(seen, rule->host))
            g_string_append_printf(hosts, ", %s%s", rule->wildcard ? "*." : "", rule->host);
    }
    for (guint i = 0; i < policy->host_ports->len; i++)
        g_string_append_printf(hosts, ", localhost:%u",
                               g_array_index(policy->host_ports, guint16, i));
    return hosts->len > 0;
}

static char *warning(const CordonPolicy *policy, gboolean private_files)
{
    g_autoptr(GString) hosts = g_string_new(NULL);

    if (!private_files || !can_write(policy, hosts))
        return NULL;
    return g_strdup_printf("the run can read private files and can write to %s, so it could send "
                           "them there. Use --hide, or narrow the rule, as in 'GET HOST'",
                           hosts->str + 2);
}

static json_t *limits(const CordonPolicy *policy)
{
    json_t *set = json_object();

    for (const CordonSetting *setting = cordon_settings; setting->name; setting++) {
        if (!(setting->flags & CORDON_SETTING_NARROWS) || setting->kind == CORDON_SETTING_LIST ||
            setting->kind == CORDON_SETTING_SWITCH)
            continue;

        gint64 value = G_STRUCT_MEMBER(gint64, policy, setting->offset);
        if (value > 0)
            json_object_set_new(set, setting->name, json_integer(value));
    }
    return set;
}

static void add_forwards(json_t *publish, const CordonPolicy *policy)
{
    for (guint i = 0; policy->devcontainer && i < policy->devcontainer->ports->len; i++) {
        guint16 port = g_array_index(policy->devcontainer->ports, guint16, i);

        if (cordon_policy_forwards(policy, port))
            json_array_append_new(publish, json_sprintf("%u:%u", port, port));
    }
}

json_t *cordon_policy_plan_json(const CordonPolicy *policy, gboolean private_files)
{
    static const char *const lists[][2] = {
        { "secrets", "secret" },  { "resolve", "resolve" }, { "host_ports", "host-port" },
        { "publish", "publish" }, { "env", "env" },         { "local_models", "local-model" },
        { "denied", "deny" },
    };
    g_autoptr(json_t) described = cordon_policy_describe(policy);
    g_autofree char *line = warning(policy, private_files);
    json_t *hosts = json_array();

    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];

        json_array_append_new(hosts, json_pack("{s:s, s:b, s:b}", "rule", rule->text, "inspected",
                                               !rule->tcp, "writes", cordon_rule_can_write(rule)));
    }

    json_t *plan = json_pack("{s:o, s:b, s:[s*]}", "hosts", hosts, "provider_tools",
                             policy->provider_tools, "warnings", line);
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        json_t *list = json_object_get(described, lists[i][1]);

        json_object_set_new(plan, lists[i][0], list ? json_incref(list) : json_array());
    }
    add_forwards(json_object_get(plan, "publish"), policy);
    json_object_set_new(plan, "environment", cordon_policy_describe_environment(policy));
    json_object_set_new(plan, "arch", json_string(cordon_arch_name(cordon_policy_arch(policy))));
    json_object_set_new(plan, "limits", limits(policy));
    json_object_set_new(plan, "approve",
                        cordon_json_from_strv((const char *const *)policy->approve->pdata));
    return plan;
}

static void add_list(GString *text, const char *title, const json_t *list)
{
    if (json_array_size(list) > 0)
        g_string_append_printf(text, "%s:\n", title);
    for (gsize i = 0; i < json_array_size(list); i++) {
        g_autofree char *shown = cordon_text_escape(json_string_value(json_array_get(list, i)));

        g_string_append_printf(text, "  %s\n", shown);
    }
}

static void add_hosts(GString *text, const CordonPolicy *policy)
{
    g_string_append(text, policy->rules->len ? "Hosts:\n" : "Hosts: none\n");
    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];
        const char *access = cordon_rule_can_write(rule) ? "read and write" : "read only";

        g_string_append_printf(text, "  %-48s %s\n", rule->text,
                               rule->tcp ? "not inspected" : access);
    }
}

static void add_secrets(GString *text, const CordonPolicy *policy)
{
    g_string_append(text,
                    policy->secrets->len ? "Secrets, kept on the host:\n" : "Secrets: none\n");
    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];
        const char *variable = secret->source.variable;

        g_string_append_printf(text, "  %s toward %s", secret->name, secret->host);
        if (secret->port)
            g_string_append_printf(text, ":%u", secret->port);
        g_string_append(text, secret->path ? secret->path : "");
        g_string_append(text, variable && !cordon_secret_variable_is_set(variable) ? " (not set)\n"
                                                                                   : "\n");
    }
}

static void add_limits(GString *text, json_t *set)
{
    const char *name;
    json_t *value;

    g_string_append(text, json_object_size(set) ? "Budgets:\n" : "Budgets: none\n");
    json_object_foreach (set, name, value) {
        CordonSettingKind kind = cordon_setting_find(name)->kind;
        guint64 number = (guint64)json_integer_value(value);
        g_autofree char *shown = kind == CORDON_SETTING_SIZE
                                     ? cordon_text_size(number)
                                     : g_strdup_printf("%" G_GUINT64_FORMAT, number);

        g_string_append_printf(text, "  %s %s%s\n", name, shown,
                               kind == CORDON_SETTING_DURATION ? " s" : "");
    }
}

char *cordon_policy_plan_text(const CordonPolicy *policy, gboolean private_files)
{
    g_autoptr(json_t) plan = cordon_policy_plan_json(policy, private_files);
    g_autoptr(json_t) all = cordon_policy_describe(policy);
    GString *text = g_string_new(NULL);

    if (cordon_policy_arch(policy) != CORDON_ARCH_HOST)
        g_string_append_printf(text, "Architecture: %s, under emulation\n", policy->arch);
    add_list(text, policy->devcontainer ? "Environment, with devcontainer.json" : "Environment",
             json_object_get(plan, "environment"));
    add_hosts(text, policy);
    add_list(text, "Denied, whatever grants them", json_object_get(plan, "denied"));
    add_list(text, "Dialled at a fixed address", json_object_get(plan, "resolve"));
    add_list(text, "Ports of the host, in the guest", json_object_get(plan, "host_ports"));
    add_list(text, "Ports of the guest, on the host", json_object_get(plan, "publish"));
    add_list(text, "Local models", json_object_get(plan, "local_models"));
    add_list(text, "Hosts for setup steps only",
             json_object_get(json_object_get(all, "setup"), "allow"));
    add_list(text, "Hosts for prepare steps only",
             json_object_get(json_object_get(all, "prepare"), "allow"));
    add_secrets(text, policy);
    add_list(text, "Variables, readable in the guest", json_object_get(plan, "env"));
    add_limits(text, json_object_get(plan, "limits"));
    add_list(text, "Held files that are approved in advance", json_object_get(plan, "approve"));
    if (policy->provider_tools)
        g_string_append(text, "The model provider may fetch any URL for the guest.\n");
    add_list(text, "Warning", json_object_get(plan, "warnings"));
    return g_string_free(text, FALSE);
}
