#include "agent/mcp-tokens.h"

#include "agent/user-file.h"
#include "base/credential.h"

#include <string.h>

#define AUTHORIZATION "Authorization"
/* A later time than this is in milliseconds. */
#define SECONDS_MAX 1e11

typedef struct {
    const CordonKitSheet *sheet;
    const char *key;
    gboolean failed;
} Expansion;

static gboolean refuse(const CordonKitSheet *sheet, const char *key)
{
    return cordon_sheet_leave(
        sheet, key,
        "it names a token of yours, in a file that a guest could have written; "
        "keep that file outside your projects");
}

static char *read_file(const CordonKitSheet *sheet, const char *name)
{
    g_autofree char *whole = cordon_kit_expand(sheet->kit, name);
    g_autofree char *folder = g_path_get_dirname(sheet->source.path);
    g_autofree char *path = g_canonicalize_filename(whole != NULL ? whole : name, folder);

    return cordon_secret_source_read(&(CordonSecretSource){ .file = path }, NULL);
}

static gboolean expand_match(const GMatchInfo *match, GString *text, gpointer data)
{
    Expansion *expansion = data;
    const CordonKitSheet *sheet = expansion->sheet;
    g_autofree char *all = g_match_info_fetch(match, 0), *name = g_match_info_fetch(match, 1);
    g_autofree char *fallback = strstr(all, ":-") != NULL ? g_match_info_fetch(match, 2) : NULL;
    gboolean is_file = g_str_has_prefix(all, "{file:");

    if (!sheet->source.is_own)
        return expansion->failed = !refuse(sheet, expansion->key);

    g_autofree char *value = is_file ? read_file(sheet, name) : g_strdup(g_getenv(name));
    if (value != NULL && value[0] != '\0')
        g_string_append(text, value);
    else if (fallback != NULL || strchr(all, '{') == NULL) /* a password may have a $ in it */
        g_string_append(text, fallback != NULL ? fallback : all);
    else
        expansion->failed = !cordon_sheet_leave(
            sheet, expansion->key,
            is_file ? "it needs the token in %s; put it there" : "it needs $%s; export that", name);
    return expansion->failed;
}

char *cordon_mcp_expand(const CordonKitSheet *sheet, const char *key, const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new("(?|" CORDON_VARIABLE_REFERENCE "|" CORDON_FILE_REFERENCE ")", 0, 0, NULL);
    Expansion expansion = { sheet, key, FALSE };
    g_autofree char *whole =
        g_regex_replace_eval(regex, text, -1, 0, 0, expand_match, &expansion, NULL);

    return expansion.failed ? NULL : g_steal_pointer(&whole);
}

/* What comes from a variable is kept on the host whatever it looks like. */
static gboolean take_header(const CordonKitSheet *sheet, const char *key, const char *name,
                            const char *text, json_t *headers, json_t *tokens)
{
    g_autofree char *value = cordon_mcp_expand(sheet, key, text);

    if (value == NULL)
        return FALSE;

    gboolean secret = !g_str_equal(value, text) || cordon_sheet_is_secret(sheet, name, text);
    if (secret && !g_regex_match_simple("^(?!(?i)bearer *$) *[!-~][ -~]*$", g_strstrip(value),
                                        G_REGEX_RAW, 0))
        return cordon_sheet_leave(sheet, key,
                                  "its header %s is empty or is not one line; correct it", name);
    json_object_set_new(secret ? tokens : headers, name, json_string(value));
    return TRUE;
}

gboolean cordon_mcp_take_headers(const CordonKitSheet *sheet, const char *key, json_t *fields,
                                 json_t *headers, json_t *tokens)
{
    static const struct {
        const char *field, *header; /* with no header, the field is an object of them */
        const char *before, *after;
    } ways[] = {
        { "headers", NULL, "", "" },
        { "http_headers", NULL, "", "" },
        { "env_http_headers", NULL, "${", "}" },
        { "bearer_token", AUTHORIZATION, "Bearer ", "" },
        { "bearer_token_env_var", AUTHORIZATION, "Bearer ${", "}" },
    };

    if (json_object_get(fields, "headersHelper") != NULL)
        return cordon_sheet_leave(sheet, key,
                                  "cordon runs no headersHelper; give it headers instead");
    for (gsize i = 0; i < G_N_ELEMENTS(ways); i++) {
        json_t *field = json_object_get(fields, ways[i].field), *value;
        g_autoptr(json_t) all =
            ways[i].header != NULL ? json_pack("{sO*}", ways[i].header, field) : json_incref(field);
        const char *name;

        json_object_del(fields, ways[i].field);
        json_object_foreach (all, name, value) {
            g_autofree char *text =
                g_strconcat(ways[i].before, json_string_value(value), ways[i].after, NULL);

            if (json_is_string(value) && !take_header(sheet, key, name, text, headers, tokens))
                return FALSE;
        }
    }
    return TRUE;
}

/* Returns: the first value at any depth whose name, in lower-case letters, is @wanted. */
static json_t *find_named(json_t *object, const char *wanted)
{
    const char *name;
    json_t *value, *found;

    json_object_foreach (object, name, value) {
        g_autofree char *plain = cordon_credential_plain_name(name);

        if ((found = g_str_equal(plain, wanted) ? value : find_named(value, wanted)) != NULL)
            return found;
    }
    return NULL;
}

/* Returns: the object in @logins that has @url for its server, and an access token. */
static json_t *find_login(json_t *logins, const char *url)
{
    const char *name, *server = cordon_json_string(logins, "serverUrl");
    json_t *value, *found;

    if (g_strcmp0(server != NULL ? server : cordon_json_string(logins, "server_url"), url) == 0 &&
        json_string_length(find_named(logins, "accesstoken")) > 0)
        return logins;
    json_object_foreach (logins, name, value) {
        if ((found = find_login(value, url)) != NULL)
            return found;
    }
    return NULL;
}

static gboolean has_authorization(json_t *tokens)
{
    return find_named(tokens, "authorization") != NULL;
}

/* Renewing would use up the refresh token that the host's own agent has, so that is left to it. */
static gboolean take_access_token(const CordonKitSheet *sheet, const char *key, json_t *login,
                                  json_t *tokens)
{
    const char *token = json_string_value(find_named(login, "accesstoken"));
    double expiry = json_number_value(find_named(login, "expiresat"));
    g_autofree char *header = g_strconcat("Bearer ", token, NULL);

    if (token == NULL)
        return TRUE;
    if (expiry > 0 && (expiry > SECONDS_MAX ? expiry / 1000 : expiry) <
                          (double)g_get_real_time() / G_USEC_PER_SEC)
        return cordon_sheet_leave(
            sheet, key, "its sign-in has expired; use it once on the host, with `command %s`",
            sheet->kit->profile->name);
    return take_header(sheet, key, AUTHORIZATION, header, NULL, tokens);
}

gboolean cordon_mcp_take_login(const CordonKitSheet *sheet, const char *key, json_t *server,
                               GUri *uri, json_t *tokens)
{
    const char *file = cordon_json_string(sheet->spec, "mcp-logins");
    g_autoptr(json_t) own = json_incref(json_object_get(server, "oauth"));

    if (json_is_object(own))
        json_object_del(server, "oauth");
    json_object_del(server, "oauthClient");
    if (has_authorization(tokens))
        return TRUE;
    if (g_uri_get_userinfo(uri) != NULL) {
        g_autofree char *pair = g_uri_unescape_string(g_uri_get_userinfo(uri), NULL);
        g_autofree char *encoded =
            pair != NULL ? g_base64_encode((guchar *)pair, strlen(pair)) : NULL;

        json_object_set_new(tokens, AUTHORIZATION,
                            json_sprintf("Basic %s", encoded != NULL ? encoded : ""));
        return TRUE;
    }

    g_autofree char *url = g_uri_to_string(uri);
    g_autoptr(json_t) logins =
        file != NULL ? cordon_user_settings(sheet->kit->profile, file, NULL) : NULL;
    json_t *login = find_login(logins, url);
    if (login != NULL && !sheet->source.is_own)
        return refuse(sheet, key);
    return take_access_token(sheet, key, login != NULL ? login : own, tokens);
}
