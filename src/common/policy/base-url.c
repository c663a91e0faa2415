#include "policy/base-url.h"

#include "base/error.h"
#include "base/json.h"
#include "policy/rule.h"

#include <string.h>

#define PATH_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/-._~%@:+=,"

static gboolean has_text(const char *part)
{
    return part != NULL && part[0] != '\0';
}

static gboolean check_form(GUri *uri, GError **error)
{
    if (uri == NULL || !has_text(g_uri_get_host(uri)) || g_uri_get_port(uri) == 0 ||
        !g_strv_contains((const char *[]){ "http", "https", NULL }, g_uri_get_scheme(uri)))
        return cordon_fail(error, "expected a URL such as https://models.example.com/v1");
    if (g_uri_get_userinfo(uri) != NULL || has_text(g_uri_get_query(uri)) ||
        has_text(g_uri_get_fragment(uri)))
        return cordon_fail(error, "the agent would see a password or a query in the URL; end it "
                                  "at its path, and put the key in a variable");

    const char *path = g_uri_get_path(uri);
    return path[strspn(path, PATH_BYTES)] == '\0' ||
           cordon_fail(error, "write the URL's path as it is sent, percent-encoded");
}

/* A server close by has more to lose than a provider, and the bridge is made to guard it. */
static gboolean check_host(GUri *uri, guint16 port, GError **error)
{
    g_autofree char *host = cordon_host_normalize(g_uri_get_host(uri));

    if (!g_hostname_is_ip_address(g_uri_get_host(uri)) && g_strcmp0(host, "localhost") != 0 &&
        !(host != NULL && g_str_has_suffix(host, ".localhost")))
        return TRUE;

    g_autofree char *server = g_uri_join(G_URI_FLAGS_NONE, g_uri_get_scheme(uri), NULL,
                                         g_uri_get_host(uri), port, "", NULL, NULL);
    return cordon_fail(error,
                       "a server on this machine, or one with no name, is reached through the "
                       "bridge; pass --local-model MODEL --model-server %s, and --model-key VAR "
                       "if it needs a key",
                       server);
}

static CordonRule *rule_for(const CordonBaseUrl *url, const char *method, const char *path,
                            GError **error)
{
    g_autofree char *text = g_strconcat(method, url->endpoint, url->prefix, path, NULL);

    return cordon_rule_parse(text, error);
}

CordonBaseUrl *cordon_base_url_parse(const char *text, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    g_autoptr(GUri) uri = g_uri_parse(trimmed, G_URI_FLAGS_ENCODED, NULL);
    g_autoptr(CordonBaseUrl) url = g_new0(CordonBaseUrl, 1);

    url->calls = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_rule_free);
    if (!check_form(uri, error))
        return NULL;
    url->tls = g_str_equal(g_uri_get_scheme(uri), "https");

    int usual_port = url->tls ? 443 : 80;
    url->port = (guint16)(g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : usual_port);
    if (!check_host(uri, url->port, error))
        return NULL;
    url->host = cordon_host_normalize(g_uri_get_host(uri));
    if (url->host == NULL) {
        cordon_fail(error, "the URL's host is not a host name");
        return NULL;
    }
    url->endpoint = g_strdup_printf("%s:%u", url->host, url->port);
    url->prefix = g_strdup(g_uri_get_path(uri));
    while (g_str_has_suffix(url->prefix, "/"))
        url->prefix[strlen(url->prefix) - 1] = '\0';
    url->text = g_strconcat(g_uri_get_scheme(uri), "://",
                            url->port == usual_port ? url->host : url->endpoint, url->prefix, NULL);

    g_autoptr(CordonRule) all = rule_for(url, "", "/*", error);
    return all != NULL ? g_steal_pointer(&url) : NULL;
}

void cordon_base_url_free(CordonBaseUrl *url)
{
    g_free(url->text);
    g_free(url->host);
    g_free(url->endpoint);
    g_free(url->prefix);
    g_ptr_array_unref(url->calls);
    g_free(url->key);
    g_free(url->name);
    g_free(url);
}

gboolean cordon_base_url_add_call(CordonBaseUrl *url, const char *path, GError **error)
{
    if (path[0] != '/')
        return cordon_fail(error, "a model's path begins with a slash");

    CordonRule *rule = rule_for(url, "POST ", path, error);
    if (rule != NULL)
        g_ptr_array_add(url->calls, rule);
    return rule != NULL;
}

json_t *cordon_base_url_to_json(const CordonBaseUrl *url)
{
    json_t *paths = json_array();

    for (guint i = 0; i < url->calls->len; i++) {
        const CordonRule *call = url->calls->pdata[i];

        json_array_append_new(paths, json_string(call->path + strlen(url->prefix)));
    }
    return json_pack("{ss so ss}", "url", url->text, "paths", paths, "key", url->key);
}

CordonBaseUrl *cordon_base_url_from_json(const json_t *json, GError **error)
{
    const char *text = cordon_json_string(json, "url");
    g_autoptr(CordonBaseUrl) url = cordon_base_url_parse(text != NULL ? text : "", error);
    g_auto(GStrv) paths = cordon_json_to_strv(json_object_get(json, "paths"));

    if (url == NULL)
        return NULL;
    for (char **path = paths; *path != NULL; path++) {
        if (!cordon_base_url_add_call(url, *path, error))
            return NULL;
    }
    url->key = g_strdup(cordon_json_string(json, "key"));
    if (url->key != NULL)
        return g_steal_pointer(&url);
    cordon_fail(error, "a base URL needs the name of its key");
    return NULL;
}

gboolean cordon_base_url_may_cover(const CordonBaseUrl *url, const char *host, guint16 port,
                                   const char *target)
{
    if (url == NULL || !g_str_equal(url->host, host) || url->port != port)
        return FALSE;

    g_autoptr(CordonRule) all = rule_for(url, "", "/*", NULL);
    return cordon_rule_may_match_request(all, "POST", target);
}

gboolean cordon_base_url_lets_key_go(const CordonBaseUrl *url, const char *name, gboolean tls,
                                     const char *method, const char *target)
{
    if (url == NULL || !g_str_equal(url->key, name))
        return tls;
    for (guint i = 0; !tls == !url->tls && i < url->calls->len; i++) {
        if (cordon_rule_matches_request(url->calls->pdata[i], method, target))
            return TRUE;
    }
    return FALSE;
}
