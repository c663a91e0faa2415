/*
 * A policy as JSON, keyed by the option names. Lists hold what their options take, so that loading
 * goes through the same parsers as the flags did.
 */
#include "policy/settings.h"

#include "base/error.h"
#include "base/json.h"

#include <string.h>

enum {
    POLICY_VERSION = 1
};

static void put_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, cordon_json_from_bytes(text));
}

static void put_list(json_t *object, const char *key, json_t *list)
{
    if (json_array_size(list) > 0)
        json_object_set(object, key, list);
    json_decref(list);
}

static json_t *strings_to_json(const GPtrArray *strings)
{
    return cordon_json_from_strv((const char *const *)strings->pdata);
}

static json_t *source_to_json(const CordonSecretSource *source)
{
    json_t *object = json_object();

    put_text(object, "variable", source->variable);
    put_text(object, "file", source->file);
    put_text(object, "command", source->command);
    return object;
}

static void put_steps(json_t *object, const char *key, const CordonSteps *steps)
{
    if (steps->run->len + steps->allow->len + steps->inputs->len > 0)
        json_object_set_new(object, key,
                            json_pack("{s:o, s:o, s:o}", "run", strings_to_json(steps->run),
                                      "allow", strings_to_json(steps->allow), "inputs",
                                      strings_to_json(steps->inputs)));
}

static void put_plain(json_t *object, const CordonPolicy *policy, const CordonSetting *setting)
{
    gconstpointer field = (const char *)policy + setting->offset;

    switch (setting->kind) {
    case CORDON_SETTING_TEXT:
        put_text(object, setting->name, *(char *const *)field);
        break;
    case CORDON_SETTING_SWITCH:
        if (*(const gboolean *)field)
            json_object_set_new(object, setting->name, json_true());
        break;
    case CORDON_SETTING_LIST:
        put_list(object, setting->name, strings_to_json(*(GPtrArray *const *)field));
        break;
    case CORDON_SETTING_OTHER:
        break;
    default:
        if (*(const guint64 *)field)
            json_object_set_new(object, setting->name, json_integer(*(const gint64 *)field));
    }
}

static void put_network(json_t *object, const CordonPolicy *policy)
{
    json_t *rules = json_array(), *secrets = json_array(), *resolves = json_array();
    json_t *host_ports = json_array(), *publish = json_array();

    for (guint i = 0; i < policy->rules->len; i++)
        json_array_append_new(rules, json_string(((CordonRule *)policy->rules->pdata[i])->text));
    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];
        json_t *host = secret->port ? json_sprintf("%s:%u", secret->host, secret->port)
                                    : json_string(secret->host);

        json_array_append_new(secrets, json_pack("{s:s, s:o, s:s*, s:o}", "name", secret->name,
                                                 "host", host, "path", secret->path, "source",
                                                 source_to_json(&secret->source)));
    }
    for (guint i = 0; i < policy->resolves->len; i++) {
        const CordonResolve *to = policy->resolves->pdata[i];
        gboolean v6 = strchr(to->address, ':') != NULL;

        json_array_append_new(resolves, json_sprintf(v6 ? "%s:%u=[%s]:%u" : "%s:%u=%s:%u", to->host,
                                                     to->port, to->address, to->address_port));
    }
    for (guint i = 0; i < policy->host_ports->len; i++)
        json_array_append_new(host_ports,
                              json_sprintf("%u", g_array_index(policy->host_ports, guint16, i)));
    for (guint i = 0; i < policy->publish->len; i++) {
        CordonPublish ports = g_array_index(policy->publish, CordonPublish, i);

        json_array_append_new(publish, json_sprintf("%u:%u", ports.host_port, ports.guest_port));
    }
    put_list(object, "allow", rules);
    put_list(object, "public-only", strings_to_json(policy->public_only));
    put_list(object, "secret", secrets);
    put_list(object, "resolve", resolves);
    put_list(object, "host-port", host_ports);
    put_list(object, "publish", publish);
}

json_t *cordon_policy_to_json(const CordonPolicy *policy)
{
    json_t *object = json_pack("{s:i}", "version", POLICY_VERSION);

    put_text(object, "project", policy->project);
    for (const CordonSetting *setting = cordon_settings; setting->name; setting++)
        put_plain(object, policy, setting);
    if (policy->continue_run && !policy->continue_name)
        json_object_set_new(object, "continue", json_true());
    if (policy->model_key.variable || policy->model_key.file || policy->model_key.command)
        json_object_set_new(object, "model-key", source_to_json(&policy->model_key));
    if (policy->base_url)
        json_object_set_new(object, "base-url", cordon_base_url_to_json(policy->base_url));
    put_network(object, policy);
    put_steps(object, "setup", &policy->setup);
    put_steps(object, "prepare", &policy->prepare);
    return object;
}

json_t *cordon_policy_describe(const CordonPolicy *policy)
{
    json_t *object = cordon_policy_to_json(policy);
    json_t *names = json_array(), *secrets = json_object_get(object, "secret");

    for (guint i = 0; i < policy->env->len; i++) {
        const char *entry = policy->env->pdata[i];

        json_array_append_new(names, json_stringn(entry, strcspn(entry, "=")));
    }
    put_list(object, "env", names);
    for (gsize i = 0; i < json_array_size(secrets); i++)
        json_object_del(json_array_get(secrets, i), "source");
    json_object_del(object, "model-key");
    return object;
}

static char *get_text(const json_t *object, const char *key)
{
    return cordon_json_to_bytes(json_object_get(object, key));
}

static void load_source(CordonSecretSource *source, const json_t *object)
{
    source->variable = get_text(object, "variable");
    source->file = get_text(object, "file");
    source->command = get_text(object, "command");
}

static gboolean load_secret(CordonPolicy *policy, const json_t *object, GError **error)
{
    g_autofree char *name = get_text(object, "name"), *host = get_text(object, "host");
    g_auto(CordonSecretSource) source = { 0 };

    load_source(&source, json_object_get(object, "source"));
    if (!name || !host || !(source.variable || source.file || source.command))
        return cordon_fail(error, "expected a name, a host and a source");
    return cordon_policy_bind_secret_beneath(policy, name, host, cordon_json_string(object, "path"),
                                             &source, error);
}

static gboolean load_value(CordonPolicy *policy, const CordonSetting *setting, const json_t *value,
                           GError **error)
{
    gboolean number = setting->kind == CORDON_SETTING_COUNT ||
                      setting->kind == CORDON_SETTING_SIZE ||
                      setting->kind == CORDON_SETTING_DURATION;

    if (g_str_equal(setting->name, "secret"))
        return load_secret(policy, value, error);
    if (g_str_equal(setting->name, "model-key")) {
        cordon_secret_source_clear(&policy->model_key);
        load_source(&policy->model_key, value);
        return TRUE;
    }
    if (number && json_integer_value(value) > 0) {
        G_STRUCT_MEMBER(gint64, policy, setting->offset) = json_integer_value(value);
        return TRUE;
    }

    g_autofree char *text = json_is_true(value) ? g_strdup("true") : cordon_json_to_bytes(value);
    if (!text)
        return cordon_fail(error, "the value has the wrong type");
    return cordon_setting_apply(setting, policy, text, "/", error);
}

static gboolean load_setting(CordonPolicy *policy, const CordonSetting *setting,
                             const json_t *value, GError **error)
{
    if (!json_is_array(value))
        return !value || load_value(policy, setting, value, error);
    for (gsize i = 0; i < json_array_size(value); i++) {
        if (!load_value(policy, setting, json_array_get(value, i), error))
            return FALSE;
    }
    return TRUE;
}

static void load_strings(GPtrArray *strings, const json_t *list)
{
    for (gsize i = 0; i < json_array_size(list); i++) {
        char *text = cordon_json_to_bytes(json_array_get(list, i));

        if (text)
            g_ptr_array_add(strings, text);
    }
}

static void load_steps(CordonSteps *steps, const json_t *object)
{
    load_strings(steps->run, json_object_get(object, "run"));
    load_strings(steps->allow, json_object_get(object, "allow"));
    load_strings(steps->inputs, json_object_get(object, "inputs"));
}

CordonPolicy *cordon_policy_from_json(const json_t *json, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();

    if (json_integer_value(json_object_get(json, "version")) != POLICY_VERSION) {
        cordon_fail(error, "the stored policy is not version %d; upgrade cordon", POLICY_VERSION);
        return NULL;
    }
    policy->project = get_text(json, "project");
    for (const CordonSetting *setting = cordon_settings; setting->name; setting++) {
        if (!load_setting(policy, setting, json_object_get(json, setting->name), error)) {
            g_prefix_error(error, "the stored policy is damaged: %s: ", setting->name);
            return NULL;
        }
    }

    const json_t *base_url = json_object_get(json, "base-url");
    if (base_url && !(policy->base_url = cordon_base_url_from_json(base_url, error))) {
        g_prefix_error(error, "the stored policy is damaged: base-url: ");
        return NULL;
    }
    load_strings(policy->public_only, json_object_get(json, "public-only"));
    load_steps(&policy->setup, json_object_get(json, "setup"));
    load_steps(&policy->prepare, json_object_get(json, "prepare"));
    return g_steal_pointer(&policy);
}

CordonPolicy *cordon_policy_from_facts(const json_t *facts, GError **error)
{
    return cordon_policy_from_json(json_object_get(facts, "policy"), error);
}
