/*
 * A local server runs in the guest. A remote one is reached through the gateway once a rule grants
 * it, and each of its tokens becomes a secret bound to its URL. Binding grants nothing by itself.
 *
 * Agents agree on most of a server's fields, and where they differ no name means two things, so one
 * reader serves them all.
 */
#include "agent/kit-mcp.h"

#include "agent/kit-commands.h"
#include "agent/mcp-tokens.h"
#include "policy/settings.h"

#include <string.h>

#define BEARER "Bearer "
#define UUID "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

typedef struct {
    const CordonKitSheet *sheet;
    const char *key;
    json_t *fields;
    const char *headers_field;
    GUri *uri;
    char *host;
    guint16 port;
} Remote;

static gboolean is_loopback(const char *host)
{
    return g_str_equal(host, "localhost") || g_str_equal(host, "127.0.0.1") ||
           g_str_equal(host, "::1");
}

/* Returns: the path that all its requests go to or beneath, or NULL: an SSE server has others. */
static char *own_path(const Remote *remote)
{
    g_autofree char *path = g_strdup(g_uri_get_path(remote->uri));

    while (g_str_has_suffix(path, "/"))
        path[strlen(path) - 1] = '\0';
    if (path[0] == '\0' || g_str_has_suffix(path, "sse") ||
        g_strcmp0(cordon_json_string(remote->fields, "type"), "sse") == 0)
        return NULL;
    return g_steal_pointer(&path);
}

static char *suggest_rule(const Remote *remote, const char *path)
{
    g_autofree char *host = cordon_rule_suggest(remote->host, remote->port, FALSE, NULL, NULL);
    g_autofree char *own = own_path(remote);
    gboolean one_path = own != NULL && g_regex_match_simple("^[\\w./-]+$", path, G_REGEX_RAW, 0);

    return g_strconcat(host, one_path ? path : "", NULL);
}

static gboolean is_granted(const Remote *remote)
{
    const CordonPolicy *policy = remote->sheet->kit->policy;
    const char *path = g_uri_get_path(remote->uri);

    if (is_loopback(g_uri_get_host(remote->uri))) {
        return cordon_policy_route(policy, "localhost", remote->port, NULL) == CORDON_ROUTE_TCP ||
               cordon_sheet_leave(remote->sheet, remote->key,
                                  "it runs on the host, outside the VM; if the guest may use it, "
                                  "add --host-port %u",
                                  remote->port);
    }
    if (remote->host == NULL)
        return cordon_sheet_leave(remote->sheet, remote->key,
                                  "rules grant names, not addresses; give it one with --resolve");
    if (cordon_policy_allows_request(policy, remote->host, remote->port, "POST",
                                     path[0] != '\0' ? path : "/"))
        return TRUE;

    g_autofree char *rule = suggest_rule(remote, path);
    return cordon_sheet_leave(remote->sheet, remote->key,
                              "no rule grants it; add --allow %s, or put that under `allow:` in "
                              "your config.yaml",
                              rule);
}

/* Whatever else in the policy has that name or reads that variable must not get this value. */
static gboolean is_taken(const CordonPolicy *policy, const char *name)
{
    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];

        if (g_str_equal(secret->name, name) || g_strcmp0(secret->source.variable, name) == 0)
            return TRUE;
    }
    return cordon_secret_variable_is_set(name);
}

/* Returns: the header's value for the guest. The token travels as a key from a variable does. */
static json_t *bind_token(const Remote *remote, const char *value)
{
    CordonKit *kit = remote->sheet->kit;
    gsize scheme = g_ascii_strncasecmp(value, BEARER, strlen(BEARER)) == 0 ? strlen(BEARER) : 0;
    g_autofree char *server = g_ascii_strup(strrchr(remote->key, '.') + 1, -1);
    g_autofree char *endpoint = g_strdup_printf("%s:%u", remote->host, remote->port);
    g_autofree char *path = own_path(remote);
    g_autoptr(GString) name = g_string_new("CORDON_MCP_");

    g_string_append(name, g_strcanon(server, G_CSET_A_2_Z G_CSET_DIGITS, '_'));
    while (is_taken(kit->policy, name->str))
        g_string_append_c(name, '_');
    cordon_secret_variable_hold(name->str, value + scheme);
    cordon_policy_bind_secret_beneath(kit->policy, name->str, endpoint, path,
                                      &(CordonSecretSource){ .variable = name->str }, NULL);
    return cordon_kit_blank(kit, scheme > 0 ? BEARER : "", name->str);
}

static gboolean bind_tokens(const Remote *remote, json_t *headers, json_t *tokens)
{
    const char *name;
    json_t *value;

    if (json_object_size(tokens) > 0 && (!g_str_equal(g_uri_get_scheme(remote->uri), "https") ||
                                         is_loopback(g_uri_get_host(remote->uri))))
        return cordon_sheet_leave(remote->sheet, remote->key,
                                  "the gateway adds a token only over HTTPS, toward a named host; "
                                  "give it such a URL");
    json_object_foreach (tokens, name, value)
        json_object_set_new(headers, name, bind_token(remote, json_string_value(value)));
    if (json_object_size(headers) > 0)
        json_object_set(remote->fields, remote->headers_field, headers);
    return TRUE;
}

/*
 * The gateway exchanges placeholders in headers alone, so a token in the URL cannot be kept out.
 * A UUID in the path names an account where there is a token, and otherwise is the token.
 */
static gboolean has_plain_url(const Remote *remote, const char *written, const char *url,
                              gboolean has_token)
{
    g_autoptr(GRegex) login = g_regex_new("(?<=://)[^/?#]*@", 0, 0, NULL);
    g_autofree char *rest = g_regex_replace_literal(login, written, -1, 0, "", 0, NULL);

    return (!cordon_sheet_is_secret(remote->sheet, "url", rest) &&
            !cordon_sheet_is_telltale(remote->sheet, url) &&
            !g_regex_match_simple(has_token ? "\\?.*" UUID : "://[^/?]*+.*" UUID, url,
                                  G_REGEX_CASELESS, 0)) ||
           cordon_sheet_leave(remote->sheet, remote->key,
                              "its URL looks as if it holds a credential; move that to a header");
}

static gboolean adapt_remote(const CordonKitSheet *sheet, json_t *server, json_t *fields,
                             json_t *url, const char *key)
{
    g_autofree char *whole = cordon_mcp_expand(sheet, key, json_string_value(url));
    g_autoptr(GUri) uri = whole != NULL ? g_uri_parse(whole, G_URI_FLAGS_ENCODED, NULL) : NULL;

    if (whole == NULL)
        return FALSE;
    if (uri == NULL || g_uri_get_host(uri) == NULL ||
        !g_str_has_prefix(g_uri_get_scheme(uri), "http"))
        return cordon_sheet_leave(sheet, key,
                                  "cordon cannot read its URL; write it as https://HOST/PATH");

    g_autofree char *host = cordon_host_normalize(g_uri_get_host(uri));
    g_autofree char *bare = g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO);
    int usual_port = g_str_equal(g_uri_get_scheme(uri), "https") ? 443 : 80;
    const char *headers_field = cordon_json_string(sheet->spec, "mcp-headers");
    Remote remote = { sheet,
                      key,
                      fields,
                      headers_field != NULL ? headers_field : "headers",
                      uri,
                      host,
                      g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : usual_port };
    g_autoptr(json_t) headers = json_object();
    g_autoptr(json_t) tokens = json_object();
    if (!cordon_mcp_take_headers(sheet, key, fields, headers, tokens) ||
        !cordon_mcp_take_login(sheet, key, server, uri, tokens) ||
        !has_plain_url(&remote, json_string_value(url), bare, json_object_size(tokens) > 0) ||
        !is_granted(&remote))
        return FALSE;
    json_string_set(url, bare);
    cordon_sheet_scrub(sheet, server, key, NULL);
    return bind_tokens(&remote, headers, tokens);
}

/* npx and uvx fetch the server when it starts. */
static void note_registry(const CordonKitSheet *sheet, json_t *command, const char *key)
{
    const char *program =
        json_string_value(json_is_array(command) ? json_array_get(command, 0) : command);
    gboolean npm = g_strcmp0(program, "npx") == 0;

    if (!npm && g_strcmp0(program, "uvx") != 0)
        return;

    const char *preset = npm ? "@npm" : "@pip";
    g_autoptr(CordonPolicy) needed = cordon_policy_new();
    cordon_policy_set(needed, "allow", preset, NULL);
    for (guint i = 0; i < needed->rules->len; i++) {
        if (cordon_policy_allows_name(sheet->kit->policy,
                                      ((CordonRule *)needed->rules->pdata[i])->host))
            return;
    }
    cordon_sheet_leave(sheet, key,
                       "the package that %s fetches; add --allow %s, or install it with `setup:`",
                       program, preset);
}

static gboolean adapt_local(const CordonKitSheet *sheet, json_t *server, json_t *fields,
                            const char *key)
{
    json_t *command = json_object_get(fields, "command");

    /* With them the command is one word, and no shell text. */
    if (json_is_string(command) && json_object_get(fields, "args") == NULL)
        json_object_set_new(fields, "args", json_array());
    if (!cordon_sheet_adapt_command(sheet, fields, key))
        return FALSE;
    note_registry(sheet, command, key);
    cordon_sheet_scrub(sheet, server, key, NULL);
    return TRUE;
}

gboolean cordon_sheet_adapt_server(const CordonKitSheet *sheet, json_t *server, const char *key)
{
    json_t *transport = json_object_get(server, "transport");
    json_t *fields = json_is_object(transport) ? transport : server;
    json_t *url = json_object_get(fields, json_object_get(fields, "httpUrl") ? "httpUrl" : "url");

    if (!json_is_object(server) || json_is_false(json_object_get(server, "enabled")) ||
        json_is_true(json_object_get(server, "disabled")))
        return FALSE;
    if (json_is_string(url) ? !adapt_remote(sheet, server, fields, url, key)
                            : !adapt_local(sheet, server, fields, key))
        return FALSE;

    g_autofree char *line = g_strconcat("the MCP server ", strrchr(key, '.') + 1, NULL);
    cordon_kit_list(sheet->kit, line);
    return TRUE;
}
