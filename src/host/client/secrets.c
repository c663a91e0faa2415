#include "client/secrets.h"

#include "base/json.h"
#include "base/notice.h"
#include "base/process.h"
#include "client/model-server.h"
#include "control/trusted-cas.h"

#include <sys/prctl.h>

void cordon_secrets_protect_process(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}

gboolean cordon_secrets_are_private(const json_t *secrets)
{
    const json_t *proxy = json_object_get(secrets, "proxy");

    for (const char *const *key = CORDON_STRV("http", "https"); *key; key++) {
        const char *url = cordon_json_string(proxy, *key);
        if (url && strchr(url, '@'))
            return TRUE;
    }
    return json_object_size(json_object_get(secrets, "values")) > 0 ||
           json_object_get(secrets, "model_key") || json_object_get(secrets, "login");
}

static gboolean read_value(json_t *into, const char *name, const CordonSecretSource *source,
                           GError **error)
{
    cordon_secrets_protect_process();
    g_autofree char *value = cordon_secret_source_read(source, error);
    if (!value) {
        g_prefix_error(error, "secret %s: ", name);
        return FALSE;
    }
    json_object_set_new(into, name, json_string(value));
    explicit_bzero(value, strlen(value));
    return TRUE;
}

static gboolean read_model_server(json_t *secrets, const CordonPolicy *policy, GError **error)
{
    const CordonSecretSource *key = &policy->model_key;

    if ((key->variable || key->file || key->command) &&
        !read_value(secrets, "model_key", key, error))
        return FALSE;
    json_t *server =
        cordon_model_server_find(policy, cordon_json_string(secrets, "model_key"), error);
    g_autofree char *warning = cordon_model_server_context_warning(server);
    if (warning)
        cordon_tell("%s", warning);
    return server && json_object_set_new(secrets, "model_server", server) == 0;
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

static json_t *read_proxy(void)
{
    return json_pack("{ss* ss* ss*}", "http",
                     first_set(CORDON_STRV("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")),
                     "https",
                     first_set(CORDON_STRV("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")),
                     "none", first_set(CORDON_STRV("no_proxy", "NO_PROXY")));
}

json_t *cordon_secrets_read(const CordonPolicy *policy, GError **error)
{
    json_t *values = json_object();
    g_autoptr(json_t) secrets = json_pack("{so so* so*}", "values", values, "proxy", read_proxy(),
                                          "ca", cordon_trusted_cas_settings());

    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];
        if (!json_object_get(values, secret->name) &&
            !read_value(values, secret->name, &secret->source, error))
            return NULL;
    }
    if (policy->local_models->len > 0 && !read_model_server(secrets, policy, error))
        return NULL;
    return g_steal_pointer(&secrets);
}
