/*
 * Tokens are known by the names of their fields, not by a list in each profile, so that a user's
 * own profile and an agent's next release are confined without anyone remembering to ask for it.
 * A file with no such field is taken to hold bare tokens.
 *
 * A refresh token is overwritten and not removed: Codex and Cline reject a login that lacks one.
 */
#include "intake/tokens.h"

#include "base/credential.h"
#include "base/json.h"

#include <string.h>

#define STAND_IN "withheld-by-cordon"
#define LONG_WORD "[A-Za-z0-9._~+/=|@-]{20,}"
/* NAME=VALUE and NAME: VALUE, with or without quotes, themselves perhaps escaped. */
#define FIELD \
    "([A-Za-z_][\\w.-]{0,63})[\\\\\"']*[ \\t]*[:=][ \\t\\\\\"']*([!#-&(-+\\--:<-\\[^-z|~]+)"
/* A later time than this is in milliseconds. */
#define SECONDS_MAX 100000000000

typedef struct {
    CordonTokenSet *tokens;
    gboolean named;    /* a field was named like a token */
    gboolean withheld; /* and one like a refresh token */
} Reading;

CordonTokenSet *cordon_token_set_new(void)
{
    CordonTokenSet *tokens = g_new0(CordonTokenSet, 1);

    tokens->values = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    return tokens;
}

void cordon_token_set_free(CordonTokenSet *tokens)
{
    g_ptr_array_unref(tokens->values);
    g_free(tokens);
}

static void add(CordonTokenSet *tokens, const char *value)
{
    if (g_regex_match_simple("^[!-~]+\\z", value, G_REGEX_RAW, 0) &&
        !g_ptr_array_find_with_equal_func(tokens->values, value, g_str_equal, NULL))
        g_ptr_array_add(tokens->values, g_strdup(value));
}

/* Cline writes "workos:TOKEN", and what follows such a label works without it. */
static void add_labelled(CordonTokenSet *tokens, const char *value)
{
    gsize label = strspn(value, G_CSET_a_2_z G_CSET_A_2_Z);

    add(tokens, value);
    if (label > 0 && (value[label] == ':' || value[label] == ' '))
        add(tokens, value + label + 1);
}

static gboolean names_refresh_token(const char *name)
{
    g_autofree char *plain = cordon_credential_plain_name(name);

    return g_str_equal(plain, "refresh") ||
           (strstr(plain, "refresh") && cordon_credential_is_named(name));
}

static void take_expiry(CordonTokenSet *tokens, gint64 time)
{
    gint64 seconds = time > SECONDS_MAX ? time / 1000 : time;

    if (seconds > 0)
        tokens->expiry = tokens->expiry ? MIN(tokens->expiry, seconds) : seconds;
}

/* Codex stores no date but the one inside its access token, which is a JWT. */
static void take_claimed_expiry(CordonTokenSet *tokens, const char *token)
{
    g_auto(GStrv) parts = g_strsplit(token, ".", 4);
    gsize size;

    if (g_strv_length(parts) != 3)
        return;

    g_autofree char *padded = g_strconcat(parts[1], &"==="[(strlen(parts[1]) + 3) % 4], NULL);
    g_autofree guchar *text =
        g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &size);
    g_autoptr(json_t) claims = json_loadb((const char *)text, size, 0, NULL);

    take_expiry(tokens, cordon_json_int(claims, "exp"));
}

/* Returns: whether @value is to be withheld. */
static gboolean take_field(Reading *reading, const char *name, const char *value)
{
    gboolean refresh = names_refresh_token(name);

    if (!refresh && !cordon_credential_is_named(name) && g_ascii_strcasecmp(name, "access") != 0)
        return FALSE;
    reading->named |= !refresh;
    reading->withheld |= refresh;
    if (!refresh)
        add_labelled(reading->tokens, value);
    /* An ID token runs out sooner, and nothing minds. */
    if (g_ascii_strncasecmp(name, "access", strlen("access")) == 0)
        take_claimed_expiry(reading->tokens, value);
    return refresh;
}

static void take_time(CordonTokenSet *tokens, const char *name, gint64 time)
{
    static const char *const names[] = { "expires", "expiresat", "expiry", "expirydate", NULL };
    g_autofree char *plain = cordon_credential_plain_name(name);

    if (g_strv_contains(names, plain))
        take_expiry(tokens, time);
}

/* In place and at the same length, which keeps a file of any format whole. */
static void read_text(Reading *reading, char *text, gsize size)
{
    g_autoptr(GRegex) field = g_regex_new(FIELD, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start, end;

    g_regex_match_full(field, text, (gssize)size, 0, 0, &match, NULL);
    for (; g_match_info_matches(match) && g_match_info_fetch_pos(match, 2, &start, &end);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);

        if (take_field(reading, name, value))
            memset(text + start, '*', (gsize)(end - start));
    }
}

static void read_string(Reading *reading, const char *name, json_t *string)
{
    g_autofree char *value = g_strdup(json_string_value(string));

    if (value[0] == '{') {
        read_text(reading, value, strlen(value));
        json_string_set(string, value);
    } else if (value[0] != '\0' && take_field(reading, name, value)) {
        json_string_set(string, STAND_IN);
    }
}

/* jansson has bounded the depth. */
static void read_json(Reading *reading, const char *name, json_t *value)
{
    const char *key;
    json_t *inner;
    gsize i;

    if (json_is_string(value))
        read_string(reading, name, value);
    if (json_is_integer(value))
        take_time(reading->tokens, name, json_integer_value(value));
    json_array_foreach (value, i, inner)
        read_json(reading, name, inner);
    json_object_foreach (value, key, inner) {
        gboolean within = names_refresh_token(name) &&
                          (g_str_equal(key, "value") || cordon_credential_is_named(key));

        read_json(reading, within ? name : key, inner);
    }
}

static void read_bare(CordonTokenSet *tokens, const GString *text)
{
    g_autoptr(GRegex) word = g_regex_new(LONG_WORD, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *whole = g_strstrip(g_strdup(text->str));

    if (whole[0] != '{' && whole[0] != '[' && strlen(text->str) == text->len)
        add(tokens, whole);
    g_regex_match_full(word, text->str, (gssize)text->len, 0, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *value = g_match_info_fetch(match, 0);

        /* Without a digit it is more likely a name; with an @, an account's. */
        if (strpbrk(value, G_CSET_DIGITS) && !strchr(value, '@'))
            add(tokens, value);
    }
}

GBytes *cordon_token_set_take(CordonTokenSet *tokens, const char *path, GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    GString *text = g_string_new_len(data, (gssize)size);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(json_t) json = json_loadb(text->str, text->len, 0, NULL);
    Reading reading = { tokens };

    if (json)
        read_json(&reading, name, json);
    else if (names_refresh_token(name))
        g_string_assign(text, STAND_IN);
    else
        read_text(&reading, text->str, text->len);
    if (json && reading.withheld) {
        g_autofree char *dumped = json_dumps(json, JSON_INDENT(2));
        g_string_assign(text, dumped);
    }
    if (!reading.named && !names_refresh_token(name))
        read_bare(tokens, text);
    return g_string_free_to_bytes(text);
}
