#include "policy/inline.h"

#include "base/error.h"
#include "base/json.h"
#include "policy/settings.h"

char *cordon_inline_settings(const char *file, json_t *settings)
{
    g_autoptr(json_t) pair = json_pack("[o O]", cordon_json_from_bytes(file), settings);

    return json_dumps(pair, JSON_COMPACT);
}

/* It has no line, and so its errors name no place: that is for whoever read the JSON. */
static CordonYaml *node_new(char *file, CordonYamlKind kind, char *text)
{
    CordonYaml *node = g_new0(CordonYaml, 1);

    node->kind = kind;
    node->text = text;
    node->items = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_yaml_free);
    node->file = g_ref_string_acquire(file);
    return node;
}

static char *spell(const json_t *value)
{
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    /* A column of whole numbers with a gap in it is often exported as 2.0. */
    if (json_is_real(value))
        return g_ascii_formatd(g_malloc(G_ASCII_DTOSTR_BUF_SIZE), G_ASCII_DTOSTR_BUF_SIZE, "%.15g",
                               json_real_value(value));
    return json_dumps(value, JSON_ENCODE_ANY);
}

json_t *cordon_inline_spell(json_t *value)
{
    if (json_is_null(value))
        return value;
    if (!json_is_array(value) && !json_is_object(value)) {
        g_autofree char *text = spell(value);

        return json_string(text);
    }

    json_t *spelled = json_is_array(value) ? json_array() : json_object();
    const char *key;
    json_t *member;

    for (gsize i = 0; i < json_array_size(value); i++)
        json_array_append_new(spelled, cordon_inline_spell(json_array_get(value, i)));
    json_object_foreach (value, key, member)
        json_object_set_new(spelled, key, cordon_inline_spell(member));
    return spelled;
}

static CordonYaml *convert(char *file, json_t *value)
{
    if (json_is_null(value))
        return node_new(file, CORDON_YAML_NULL, NULL);
    if (!json_is_array(value) && !json_is_object(value))
        return node_new(file, CORDON_YAML_TEXT, spell(value));

    CordonYaml *node =
        node_new(file, json_is_array(value) ? CORDON_YAML_LIST : CORDON_YAML_MAP, NULL);
    const char *key;
    json_t *member;

    for (gsize i = 0; i < json_array_size(value); i++)
        g_ptr_array_add(node->items, convert(file, json_array_get(value, i)));
    json_object_foreach (value, key, member) {
        CordonYaml *item = convert(file, member);

        item->key = node_new(file, CORDON_YAML_TEXT, g_strdup(key));
        g_ptr_array_add(node->items, item);
    }
    return node;
}

gboolean cordon_inline_apply(CordonPolicy *policy, const char *value, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) pair = json_loads(value, 0, &problem);

    if (pair == NULL)
        return cordon_fail(error, "cannot read these settings: %s", problem.text);

    g_autofree char *path = cordon_json_to_bytes(json_array_get(pair, 0));
    g_autoptr(GRefString) file = g_ref_string_new(path);
    g_autoptr(CordonYaml) map = convert(file, json_array_get(pair, 1));
    return cordon_policy_apply_file(policy, map, CORDON_AUTHOR_USER, FALSE, error);
}
