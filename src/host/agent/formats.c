#include "agent/formats.h"

#include "base/error.h"
#include "base/jsonc.h"
#include "policy/toml-reader.h"

#include <string.h>

/* An escape that JavaScript writes and jansson refuses: half a surrogate pair, or NUL. */
#define UNREADABLE_ESCAPE \
    "\\\\(?:ud[89ab]..\\\\ud[c-f]..|[^u])(*SKIP)(*FAIL)|\\\\u(d[89a-f][0-9a-f]{2}|0000)"

json_t *cordon_format_from_yaml(const CordonYaml *node)
{
    if (node->kind == CORDON_YAML_NULL)
        return json_null();
    if (node->kind == CORDON_YAML_TEXT) {
        json_t *typed = json_loads(node->text, JSON_DECODE_ANY, NULL);

        if (json_is_boolean(typed) || json_is_number(typed))
            return typed;
        json_decref(typed);
        return json_string(node->text);
    }

    json_t *all = node->kind == CORDON_YAML_MAP ? json_object() : json_array();
    for (guint i = 0; i < node->items->len; i++) {
        const CordonYaml *item = node->items->pdata[i];

        if (node->kind == CORDON_YAML_MAP)
            json_object_set_new(all, item->key->text, cordon_format_from_yaml(item));
        else
            json_array_append_new(all, cordon_format_from_yaml(item));
    }
    return all;
}

static json_t *parse_yaml(const char *path, GBytes *bytes, GError **error)
{
    g_autoptr(CordonYaml) root =
        cordon_yaml_parse(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);

    if (root != NULL && root->kind == CORDON_YAML_NULL)
        return json_object();
    if (root != NULL && root->kind != CORDON_YAML_MAP)
        cordon_yaml_fail(root, error, "expected names with their values");
    return root != NULL && root->kind == CORDON_YAML_MAP ? cordon_format_from_yaml(root) : NULL;
}

static json_t *parse_toml(const char *path, GBytes *bytes, GError **error)
{
    guint line = 1;
    g_autofree char *text =
        cordon_toml_to_json(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &line);
    json_t *settings = text != NULL ? json_loads(text, 0, NULL) : NULL;

    if (settings == NULL)
        cordon_fail(error, "%s:%u: this is not TOML", path, line);
    return settings;
}

static json_t *parse_json(const char *path, GBytes *bytes, GError **error)
{
    g_autoptr(GRegex) regex =
        g_regex_new(UNREADABLE_ESCAPE, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);
    GString *mended = g_string_new_len(text, (gssize)size);
    int start;

    for (g_regex_match_full(regex, size > 0 ? text : "", (gssize)size, 0, 0, &match, NULL);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 1, &start, NULL);
        g_string_overwrite(mended, start, "fffd");
    }
    g_autoptr(GBytes) readable = g_string_free_to_bytes(mended);
    return cordon_jsonc_parse(path, readable, error);
}

json_t *cordon_format_parse(const char *name, GBytes *bytes, GError **error)
{
    if (g_str_has_suffix(name, ".toml"))
        return parse_toml(name, bytes, error);
    if (g_str_has_suffix(name, ".yaml") || g_str_has_suffix(name, ".yml"))
        return parse_yaml(name, bytes, error);
    return parse_json(name, bytes, error);
}

/* TOML spells a string, a number and a truth value as JSON does, but for DEL. */
static void append_scalar(GString *toml, json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY);

    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '\x7f')
            g_string_append(toml, "\\u007f");
        else
            g_string_append_c(toml, *at);
    }
}

static void append_name(GString *toml, const char *name)
{
    g_autoptr(json_t) string = json_string(name);

    append_scalar(toml, string);
}

static void append_inline(GString *toml, json_t *value)
{
    const char *name, *comma = "";
    json_t *inner;
    gsize i;

    if (json_is_array(value)) {
        g_string_append_c(toml, '[');
        json_array_foreach (value, i, inner) {
            g_string_append(toml, i > 0 ? ", " : "");
            append_inline(toml, inner);
        }
        g_string_append_c(toml, ']');
    } else if (json_is_object(value)) {
        g_string_append_c(toml, '{');
        json_object_foreach (value, name, inner) {
            g_string_append(toml, comma);
            append_name(toml, name);
            g_string_append(toml, " = ");
            append_inline(toml, inner);
            comma = ", ";
        }
        g_string_append_c(toml, '}');
    } else {
        append_scalar(toml, value);
    }
}

static void append_table(GString *toml, const char *prefix, json_t *table)
{
    const char *name;
    json_t *value;

    json_object_foreach (table, name, value) {
        g_autoptr(GString) key = g_string_new(prefix);

        append_name(key, name);
        if (json_is_object(value)) {
            append_table(toml, g_string_append_c(key, '.')->str, value);
        } else if (!json_is_null(value)) {
            g_string_append_printf(toml, "%s = ", key->str);
            append_inline(toml, value);
            g_string_append_c(toml, '\n');
        }
    }
}

GBytes *cordon_format_write(const char *name, json_t *settings)
{
    GString *text = g_string_new(NULL);

    if (g_str_has_suffix(name, ".toml")) {
        append_table(text, "", settings);
    } else {
        /* Which is YAML too. */
        g_autofree char *json = json_dumps(settings, JSON_INDENT(2));

        g_string_printf(text, "%s\n", json);
    }
    return g_string_free_to_bytes(text);
}
