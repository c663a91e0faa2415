/* From the text of one option to its place in the policy. */
#include "policy/settings.h"
#include "policy/deny.h"
#include "policy/units.h"

#include "base/error.h"

#include <arpa/inet.h>
#include <limits.h>
#include <string.h>

static gboolean parse_arch(CordonPolicy *policy, const char *value, GError **error)
{
    CordonArch arch;

    /* Also as Docker and `uname -m` write it. */
    if (g_str_has_prefix(value, "linux/"))
        value += strlen("linux/");
    for (int i = 0; i < CORDON_ARCH_COUNT; i++) {
        if (g_str_equal(value, cordon_arch_uname((CordonArch)i)))
            value = cordon_arch_name((CordonArch)i);
    }
    if (!cordon_arch_parse(value, &arch, error))
        return FALSE;
    g_free(policy->arch);
    policy->arch = g_strdup(value);
    return TRUE;
}

static gboolean parse_mirror(char **url, const char *value, GError **error)
{
    if (strchr(value, '@') != NULL)
        return cordon_fail(error, "expected a URL with no login; put that in ~/.netrc");
    if (!g_regex_match_simple("\\Ahttps?://[][A-Za-z0-9.:_-]+(/[A-Za-z0-9._~%+=/-]*)?\\z", value,
                              G_REGEX_RAW, 0))
        return cordon_fail(error, "expected a URL such as https://HOST/debian");
    g_free(*url);
    *url = g_strdup(value);
    while (g_str_has_suffix(*url, "/"))
        (*url)[strlen(*url) - 1] = '\0';
    return TRUE;
}

static gboolean parse_debian_mirror(CordonPolicy *policy, const char *value, GError **error)
{
    return parse_mirror(&policy->debian_mirror, value, error);
}

static gboolean parse_debian_security_mirror(CordonPolicy *policy, const char *value,
                                             GError **error)
{
    return parse_mirror(&policy->debian_security_mirror, value, error);
}

static gboolean parse_accel(CordonPolicy *policy, const char *value, GError **error)
{
    if (!g_strv_contains((const char *[]){ "auto", "kvm", "hvf", "tcg", NULL }, value))
        return cordon_fail(error, "expected auto, kvm, hvf or tcg");
    g_free(policy->accel);
    policy->accel = g_str_equal(value, "auto") ? NULL : g_strdup(value);
    return TRUE;
}

static gboolean check_variable(const char *name, GError **error)
{
    if (!*name || g_ascii_isdigit(*name) ||
        name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")])
        return cordon_fail(error, "expected the name of a variable, such as API_KEY, with no $");
    return TRUE;
}

static gboolean parse_env(CordonPolicy *policy, const char *value, GError **error)
{
    const char *equals = strchr(value, '=');
    g_autofree char *name = g_strndup(value, strcspn(value, "="));

    if (!check_variable(name, error))
        return FALSE;
    value = equals ? equals + 1 : g_getenv(name);
    if (value)
        cordon_policy_put_env(policy, name, value, TRUE);
    return TRUE;
}

/* The stronger of an image and a Dockerfile wins. */
static gboolean choose_image(CordonPolicy *policy, char **field, const char *value)
{
    g_clear_pointer(&policy->image, g_free);
    g_clear_pointer(&policy->build.dockerfile, g_free);
    g_clear_pointer(&policy->build.text, g_bytes_unref);
    *field = g_strdup(value);
    return TRUE;
}

static gboolean parse_image(CordonPolicy *policy, const char *value, GError **error G_GNUC_UNUSED)
{
    return choose_image(policy, &policy->image, value);
}

static gboolean parse_dockerfile(CordonPolicy *policy, const char *value,
                                 GError **error G_GNUC_UNUSED)
{
    return choose_image(policy, &policy->build.dockerfile, value);
}

static gboolean parse_build_arg(CordonPolicy *policy, const char *value, GError **error)
{
    if (value[0] == '=' || !strchr(value, '='))
        return cordon_fail(error, "expected NAME=VALUE");
    g_ptr_array_add(policy->build.args, g_strdup(value));
    return TRUE;
}

/* Presets are expanded only when something is built. */
static gboolean parse_build_allow(CordonPolicy *policy, const char *value, GError **error)
{
    g_autoptr(CordonRule) rule = value[0] == '@' ? NULL : cordon_rule_parse(value, error);

    if (value[0] != '@' && !rule)
        return FALSE;
    g_ptr_array_add(policy->build.allow, g_strdup(value));
    return TRUE;
}

static gboolean parse_continue(CordonPolicy *policy, const char *value,
                               GError **error G_GNUC_UNUSED)
{
    policy->continue_run = g_strcmp0(value, "false") != 0;
    g_clear_pointer(&policy->continue_name, g_free);
    if (policy->continue_run && value && *value && !g_str_equal(value, "true"))
        policy->continue_name = g_strdup(value);
    return TRUE;
}

static gboolean parse_secret(CordonPolicy *policy, const char *value, GError **error)
{
    const char *at = strchr(value, '@');
    g_autofree char *name = g_strndup(value, strcspn(value, "@"));

    if (!at)
        return cordon_fail(error, "expected VAR@HOST, such as GITHUB_TOKEN@api.github.com");
    return cordon_policy_bind_secret(policy, name, at + 1,
                                     &(CordonSecretSource){ .variable = name }, error);
}

static gboolean parse_model_key(CordonPolicy *policy, const char *value, GError **error)
{
    if (!check_variable(value, error))
        return FALSE;
    cordon_secret_source_set(&policy->model_key,
                             &(CordonSecretSource){ .variable = (char *)value });
    return TRUE;
}

/* Checked at once, since a policy is stored and a URL may hold a password. */
static gboolean parse_base_url(char **field, const char *value, GError **error)
{
    g_autoptr(CordonBaseUrl) url = cordon_base_url_parse(value, error);

    if (!url)
        return FALSE;
    g_free(*field);
    *field = g_strdup(url->text);
    return TRUE;
}

static gboolean parse_anthropic_base_url(CordonPolicy *policy, const char *value, GError **error)
{
    return parse_base_url(&policy->anthropic_base_url, value, error);
}

static gboolean parse_openai_base_url(CordonPolicy *policy, const char *value, GError **error)
{
    return parse_base_url(&policy->openai_base_url, value, error);
}

static gboolean is_address(const char *text)
{
    struct in6_addr unused;

    return inet_pton(AF_INET, text, &unused) == 1 || inet_pton(AF_INET6, text, &unused) == 1;
}

static gboolean parse_resolve(CordonPolicy *policy, const char *value, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(value, "=", 2);
    g_autofree char *name = NULL, *host = NULL, *address = NULL;
    guint16 port = 0, address_port = 0;

    if (g_strv_length(sides) == 2 && cordon_endpoint_split(sides[0], &name, &port, NULL) &&
        cordon_endpoint_split(sides[1], &address, &address_port, NULL))
        host = cordon_host_normalize(name);
    if (!host || !port || !address_port || !is_address(address))
        return cordon_fail(error, "expected HOST:PORT=ADDRESS:PORT with a numeric address, such as "
                                  "api.test:443=127.0.0.1:8443 or api.test:443=[::1]:8443");

    const CordonResolve *earlier = cordon_policy_find_resolve(policy, host, port);
    if (earlier)
        g_ptr_array_remove(policy->resolves, (gpointer)earlier);

    CordonResolve entry = { g_steal_pointer(&host), port, g_steal_pointer(&address), address_port };
    g_ptr_array_add(policy->resolves, g_memdup2(&entry, sizeof entry));
    return TRUE;
}

static gboolean parse_host_port(CordonPolicy *policy, const char *value, GError **error)
{
    guint16 port;

    if (!cordon_port_parse(value, &port, error))
        return FALSE;
    if (cordon_policy_route(policy, "localhost", port, NULL) == CORDON_ROUTE_REFUSED)
        g_array_append_val(policy->host_ports, port);
    return TRUE;
}

static gboolean parse_publish(CordonPolicy *policy, const char *value, GError **error)
{
    g_auto(GStrv) ports = g_strsplit(value, ":", 2);
    CordonPublish entry;

    if (!cordon_port_parse(ports[0], &entry.host_port, NULL) ||
        !cordon_port_parse(ports[1] ? ports[1] : ports[0], &entry.guest_port, NULL))
        return cordon_fail(error, "expected PORT or HOST_PORT:PORT, each from 1 to 65535");
    for (guint i = 0; i < policy->publish->len; i++) {
        if (g_array_index(policy->publish, CordonPublish, i).host_port == entry.host_port)
            g_array_remove_index(policy->publish, i);
    }
    g_array_append_val(policy->publish, entry);
    return TRUE;
}

const CordonOption cordon_policy_options[] = {
#define OPTION(name, letter, argument, kind, field, parse, flags, help) \
    { name, letter, argument, help },
#include "policy/options.def"
#undef OPTION
    { 0 },
};

enum {
    PROJECT = CORDON_SETTING_PROJECT,
    NARROWS = CORDON_SETTING_NARROWS,
    GRANTS = CORDON_SETTING_GRANTS,
    HOST_PATH = CORDON_SETTING_HOST_PATH,
};

const CordonSetting cordon_settings[] = {
#define OPTION(name, letter, argument, kind, field, parse, flags, help) \
    { name, CORDON_SETTING_##kind, offsetof(CordonPolicy, field), parse, flags },
#include "policy/options.def"
#undef OPTION
    { 0 },
};

const CordonSetting *cordon_setting_find(const char *name)
{
    for (const CordonSetting *setting = cordon_settings; setting->name; setting++) {
        if (g_str_equal(setting->name, name))
            return setting;
    }
    return NULL;
}

gboolean cordon_setting_parse_switch(const char *text, gboolean *on, GError **error)
{
    g_autofree char *word = g_ascii_strdown(text ? text : "true", -1);

    *on = g_strv_contains((const char *[]){ "true", "yes", "on", NULL }, word);
    return *on || g_strv_contains((const char *[]){ "false", "no", "off", NULL }, word) ||
           cordon_fail(error, "expected true or false");
}

/* Zero would read as "no limit", the opposite of what someone who writes it may want. */
static gboolean parse_number(const CordonSetting *setting, const char *text, guint64 *number,
                             GError **error)
{
    gboolean budget = (setting->flags & NARROWS) != 0;

    *number = 0;
    if (budget && g_str_equal(text, "none"))
        return TRUE;
    if (setting->kind == CORDON_SETTING_SIZE && !cordon_size_parse(text, number, error))
        return FALSE;
    if (setting->kind == CORDON_SETTING_DURATION && !cordon_duration_parse(text, number, error))
        return FALSE;
    if (setting->kind == CORDON_SETTING_COUNT &&
        !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, number, NULL))
        return cordon_fail(error, "expected a whole number, in digits only");
    if (*number == 0)
        return cordon_fail(error, "must be more than 0%s",
                           budget ? "; write none for no limit" : "");
    if (setting->kind == CORDON_SETTING_SIZE && !budget && *number < 1 << 20)
        return cordon_fail(error, "give a unit, as in 512M or 4G");
    return TRUE;
}

char *cordon_setting_path(const char *path, const char *folder)
{
    if (g_str_has_prefix(path, "~/"))
        return g_canonicalize_filename(path + 2, g_get_home_dir());
    return g_canonicalize_filename(path, folder);
}

static gboolean append(GPtrArray *list, const char *text, GError **error)
{
    if (list->len >= CORDON_POLICY_LIST_MAX)
        return cordon_fail(error, "more than %d entries", CORDON_POLICY_LIST_MAX);
    if (!g_ptr_array_find_with_equal_func(list, text, g_str_equal, NULL))
        g_ptr_array_add(list, g_strdup(text));
    return TRUE;
}

gboolean cordon_setting_apply(const CordonSetting *setting, CordonPolicy *policy, const char *value,
                              const char *folder, GError **error)
{
    gpointer field = G_STRUCT_MEMBER_P(policy, setting->offset);
    g_autofree char *path = NULL;

    if (setting->kind == CORDON_SETTING_SWITCH) {
        if (!cordon_setting_parse_switch(value, field, error))
            return FALSE;
        /* A stronger setting overrules the opposite answer of a weaker one. */
        policy->apply = policy->apply && !(field == &policy->discard && policy->discard);
        policy->live = policy->live && !(field == &policy->discard && policy->discard);
        policy->discard = policy->discard && !policy->apply && !policy->live;
        return TRUE;
    }
    if (setting->parse != parse_continue && (!value || !*value))
        return cordon_fail(error, "needs a value");
    if (setting->parse)
        return setting->parse(policy, value, error);
    if (setting->flags & HOST_PATH)
        value = path = cordon_setting_path(value, folder);
    if (setting->kind == CORDON_SETTING_LIST)
        return append(*(GPtrArray **)field, value, error);
    if (setting->kind != CORDON_SETTING_TEXT)
        return parse_number(setting, value, field, error);
    g_free(*(char **)field);
    *(char **)field = g_strdup(value);
    return TRUE;
}

gboolean cordon_policy_add_hide(CordonPolicy *policy, const char *text, const char *label,
                                CordonHideScope scope, GError **error)
{
    if (!text || !*text)
        return cordon_fail(error, "needs a value");
    if (strlen(text) > PATH_MAX)
        return cordon_fail(error, "longer than %d bytes", PATH_MAX);
    if (policy->hide_sources->len >= CORDON_POLICY_LIST_MAX)
        return cordon_fail(error, "more than %d entries", CORDON_POLICY_LIST_MAX);

    CordonHideSource *source = g_new(CordonHideSource, 1);
    source->pattern = g_str_has_prefix(text, "~/")
                          ? g_build_filename(g_get_home_dir(), text + 1, NULL)
                          : g_strdup(text);
    source->label = g_strdup(label);
    source->scope = scope;
    g_ptr_array_add(policy->hide_sources, source);
    return append(policy->hide, source->pattern, error);
}

gboolean cordon_setting_narrows(const CordonSetting *setting, const CordonPolicy *policy,
                                const char *value)
{
    gboolean on;
    guint64 wanted;

    if (!(setting->flags & NARROWS))
        return FALSE;
    /* No entry takes back what another hides or denies. */
    if (setting->kind == CORDON_SETTING_LIST)
        return TRUE;
    /* A malformed limit counts as narrowing, so that it is reported rather than skipped. */
    if (setting->kind == CORDON_SETTING_SWITCH)
        return !cordon_setting_parse_switch(value, &on, NULL) || on || !policy->no_history;

    guint64 now = G_STRUCT_MEMBER(guint64, policy, setting->offset);
    return !parse_number(setting, value, &wanted, NULL) || now == 0 || (wanted && wanted <= now);
}

static gboolean same_source(const CordonSecretSource *a, const CordonSecretSource *b)
{
    return g_strcmp0(a->variable, b->variable) == 0 && g_strcmp0(a->file, b->file) == 0 &&
           g_strcmp0(a->command, b->command) == 0;
}

gboolean cordon_policy_bind_secret(CordonPolicy *policy, const char *name, const char *endpoint,
                                   const CordonSecretSource *source, GError **error)
{
    return cordon_policy_bind_secret_beneath(policy, name, endpoint, NULL, source, error);
}

gboolean cordon_policy_bind_secret_beneath(CordonPolicy *policy, const char *name,
                                           const char *endpoint, const char *path,
                                           const CordonSecretSource *source, GError **error)
{
    if (!check_variable(name, error))
        return FALSE;

    g_autoptr(CordonRule) rule = cordon_rule_parse(endpoint, error);
    if (!rule)
        return FALSE;
    if (rule->wildcard || rule->tcp || rule->methods || rule->path)
        return cordon_fail(error, "a secret is bound to one exact host; limit its paths with an "
                                  "--allow rule for that host");

    /* A name has one value, which must not inherit the hosts of the value it replaces. */
    for (guint i = policy->secrets->len; i-- > 0;) {
        const CordonSecret *old = policy->secrets->pdata[i];

        if (g_str_equal(old->name, name) &&
            (!same_source(&old->source, source) ||
             (g_str_equal(old->host, rule->host) && old->port == rule->port)))
            g_ptr_array_remove_index(policy->secrets, i);
    }

    CordonSecret *secret = g_new0(CordonSecret, 1);
    secret->name = g_strdup(name);
    secret->host = g_strdup(rule->host);
    secret->port = rule->port;
    secret->path = g_strdup(path);
    cordon_secret_source_set(&secret->source, source);
    g_ptr_array_add(policy->secrets, secret);
    return TRUE;
}

gboolean cordon_policy_set_base_url(CordonPolicy *policy, CordonBaseUrl *url,
                                    const CordonSecretSource *source, GError **error)
{
    g_auto(CordonSecretSource) kept = { 0 };

    /* It may be that of a binding which is about to go. */
    cordon_secret_source_set(&kept, source);
    policy->base_url = url;
    for (guint i = policy->secrets->len; i-- > 0;) {
        if (g_str_equal(((CordonSecret *)policy->secrets->pdata[i])->name, url->key))
            g_ptr_array_remove_index(policy->secrets, i);
    }
    return cordon_policy_bind_secret(policy, url->key, url->endpoint, &kept, error);
}
