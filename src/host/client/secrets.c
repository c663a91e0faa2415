#include "client/secrets.h"

#include "base/error.h"
#include "base/file.h"
#include "base/message.h"
#include "base/notice.h"
#include "base/process.h"
#include "client/model-server.h"
#include "control/trusted-cas.h"
#include "os/os.h"

void cordon_secrets_protect_process(void)
{
    cordon_os_hide_memory();
    /* Both are still malloc's, so it does not matter what jansson has allocated already. */
    json_set_alloc_funcs(malloc, cordon_os_free_wiped);
}

static gboolean read_value(json_t *into, const char *name, const CordonSecretSource *source,
                           GError **error)
{
    cordon_secrets_protect_process();
    char *value = cordon_secret_source_read(source, error);
    if (!value) {
        g_prefix_error(error, "secret %s: ", name);
        return FALSE;
    }
    json_object_set_new(into, name, json_string(value));
    cordon_os_free_wiped(value);
    return TRUE;
}

static gboolean read_values(json_t *keys, const CordonPolicy *policy, GError **error)
{
    g_autoptr(json_t) values = json_object();

    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];
        if (!json_object_get(values, secret->name) &&
            !read_value(values, secret->name, &secret->source, error))
            return FALSE;
    }
    if (json_object_size(values) > 0)
        json_object_set(keys, "values", values);
    return TRUE;
}

static gboolean read_model_server(json_t *routes, json_t *keys, const CordonPolicy *policy,
                                  GError **error)
{
    const CordonSecretSource *key = &policy->model_key;

    if ((key->variable || key->file || key->command) && !read_value(keys, "model_key", key, error))
        return FALSE;
    json_t *server = cordon_model_server_find(policy, cordon_json_string(keys, "model_key"), error);
    g_autofree char *warning = cordon_model_server_context_warning(server);
    if (warning)
        cordon_tell("%s", warning);
    return server && json_object_set_new(routes, "model_server", server) == 0;
}

static gboolean take_login(json_t *routes, json_t *keys, json_t *login, GError **error)
{
    cordon_secrets_protect_process();
    /* Without its tokens the gateway would let them go anywhere. */
    if (json_object_set(keys, "tokens", json_object_get(login, "tokens")) < 0)
        return cordon_fail(error, "the login has been handed over already");
    json_object_del(login, "tokens");
    json_object_set_new(routes, "login",
                        json_pack("{sO*}", "rules", json_object_get(login, "rules")));
    return TRUE;
}

static const char *first_set(const char *const *variables)
{
    for (; *variables; variables++) {
        const char *value = g_getenv(*variables);
        if (value && value[0] && g_utf8_validate(value, -1, NULL))
            return value;
    }
    return NULL;
}

/*
 * Puts the login in @url, if any, in @keys as @name. Returns: the address, which is empty for a
 * proxy that cordon cannot use: that is an error only once the proxy is needed.
 */
static json_t *split_proxy(const char *url, json_t *keys, const char *name)
{
    if (!url)
        return NULL;
    g_autofree char *whole = g_strconcat(strstr(url, "://") ? "" : "http://", url, NULL);
    g_autoptr(GUri) uri = g_uri_parse(whole, G_URI_FLAGS_PARSE_RELAXED, NULL);

    if (!uri || !g_str_equal(g_uri_get_scheme(uri), "http") || !g_uri_get_host(uri))
        return json_object();

    const char *user = g_uri_get_userinfo(uri);
    if (user) {
        g_autofree char *encoded = g_base64_encode((const guint8 *)user, strlen(user));
        json_object_set_new(keys, name, json_sprintf("Basic %s", encoded));
    }
    return json_pack("{so si}", "host", cordon_json_from_bytes(g_uri_get_host(uri)), "port",
                     g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : 80);
}

static json_t *read_proxies(json_t *keys)
{
    const char *http = first_set(CORDON_STRV("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"));
    const char *https =
        first_set(CORDON_STRV("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"));

    return json_pack("{so* so* ss*}", "http", split_proxy(http, keys, "http_proxy_login"), "https",
                     split_proxy(https, keys, "https_proxy_login"), "none",
                     first_set(CORDON_STRV("no_proxy", "NO_PROXY")));
}

/* Unlike a file, a socket is in the kernel's memory alone, and is empty once it has been read. */
static int post(json_t *keys, GError **error)
{
    int pair[2];

    if (cordon_os_packet_pair(pair) < 0) {
        cordon_fail_errno(error, "cannot make a socket");
        return -1;
    }
    cordon_autofd int writer = pair[0], reader = pair[1];
    return cordon_message_send(writer, json_incref(keys), NULL, 0, error) ? g_steal_fd(&reader)
                                                                          : -1;
}

CordonSecrets *cordon_secrets_read(const CordonPolicy *policy, json_t *login, GError **error)
{
    g_autoptr(json_t) keys = json_object();
    g_autoptr(json_t) routes =
        json_pack("{so so*}", "proxy", read_proxies(keys), "ca", cordon_trusted_cas_settings());

    if (!read_values(keys, policy, error) ||
        (policy->local_models->len > 0 && !read_model_server(routes, keys, policy, error)) ||
        (login && !take_login(routes, keys, login, error)))
        return NULL;
    json_object_set_new(routes, "private", json_boolean(json_object_size(keys) > 0));

    CordonSecrets secrets = { .keys = post(keys, error) };
    if (secrets.keys < 0)
        return NULL;
    secrets.routes = g_steal_pointer(&routes);
    return g_memdup2(&secrets, sizeof secrets);
}

void cordon_secrets_free(CordonSecrets *secrets)
{
    json_decref(secrets->routes);
    cordon_close(&secrets->keys);
    g_free(secrets);
}
