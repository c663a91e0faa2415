/*
 * Copies a request by the tables of schema.c. Servers disagree about JSON: one ignores the case of
 * keys, another takes the last of two. So the guest's text is never forwarded; the server gets a
 * new object, in which each key is one of ours, spelt our way.
 */
#include "gateway/bridge/copy.h"

#include "base/error.h"
#include "base/json.h"
#include "gateway/bridge/body.h"

#include <string.h>

enum {
    KEY_MAX = 64,
    DROPPED_MAX = 400
};

typedef struct {
    CordonCopyNotes *notes;
    GError **error;
    guint depth;
} Copy;

static json_t *copy_value(Copy *copy, const CordonField *field, const char *key, json_t *value);

static gboolean lists(const char *names, const char *name, char separator)
{
    gsize length = strlen(name);

    for (const char *at = names; length > 0 && (at = strstr(at, name)); at++) {
        if ((at == names || at[-1] == separator) && (!at[length] || at[length] == separator))
            return !strchr(name, separator);
    }
    return FALSE;
}

static const CordonField *find(const CordonField *fields, const char *name)
{
    for (; fields->names; fields++) {
        const CordonField *found = NULL;

        if (fields->kind == CORDON_FIELD_MORE)
            found = find(fields->fields, name);
        else if (lists(fields->names, name, ' '))
            found = fields;
        if (found)
            return found;
    }
    return NULL;
}

static json_t *refuse(Copy *copy, const char *key, const char *why)
{
    cordon_fail(copy->error, "\"%.*s\" %s", KEY_MAX, key, why);
    return NULL;
}

/* Whether a server that folds case, as Ollama does, would take @key for a listed one. */
static gboolean is_disguised(const CordonField *fields, const char *key)
{
    g_autofree char *folded = strlen(key) <= KEY_MAX ? g_utf8_casefold(key, -1) : NULL;

    return folded && find(fields, folded);
}

static void note_dropped(GString *dropped, const char *key)
{
    gboolean tidy = strlen(key) <= KEY_MAX && *key &&
                    !key[strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.")];
    const char *name = tidy ? key : "?";

    if (dropped->len < DROPPED_MAX && !lists(dropped->str, name, ','))
        g_string_append_printf(dropped, "%s%s", dropped->len ? "," : "", name);
}

static json_t *copy_object(Copy *copy, const CordonField *fields, json_t *object)
{
    g_autoptr(json_t) result = json_object();
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value) {
        const CordonField *field = find(fields, key);

        field = field ? field : find(fields, "*");
        if (!field && is_disguised(fields, key))
            return refuse(copy, key, "is another spelling of a known field");
        if (!field) {
            note_dropped(copy->notes->dropped, key);
        } else if (field->kind == CORDON_FIELD_REFUSED && json_is_null(value)) {
            continue;
        } else if (json_object_set_new(result, key, copy_value(copy, field, key, value)) < 0) {
            return NULL;
        }
    }
    return g_steal_pointer(&result);
}

static json_t *copy_typed(Copy *copy, const CordonField *types, const char *key, json_t *object)
{
    const json_t *type = json_object_get(object, "type");
    const char *name = type && !json_is_null(type) ? cordon_body_text(type) : "-";
    const CordonField *variant = name ? find(types, name) : NULL;

    if (!variant || variant->kind == CORDON_FIELD_SKIPPED ||
        (json_is_string(type) && g_str_equal(name, "-"))) {
        cordon_fail(copy->error,
                    "\"%s\" has the type \"%.*s\"; only tools that the client runs "
                    "and content that is inline are bridged",
                    key, KEY_MAX, name && json_is_string(type) ? name : "");
        return NULL;
    }
    return copy_object(copy, variant->fields, object);
}

static gboolean is_skipped(const CordonField *field, const char *type)
{
    const CordonField *variant = type && field->fields ? find(field->fields, type) : NULL;

    return variant && variant->kind == CORDON_FIELD_SKIPPED;
}

static json_t *copy_list(Copy *copy, const CordonField *field, const char *key, json_t *list)
{
    g_autoptr(json_t) result = json_array();

    for (gsize i = 0; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        const char *type = cordon_body_text(json_object_get(item, "type"));

        if (is_skipped(field, type))
            note_dropped(copy->notes->dropped, type);
        else if (json_array_append_new(result, copy_value(copy, field, key, item)) < 0)
            return NULL;
    }
    return g_steal_pointer(&result);
}

/* Some schema compilers fetch a "$ref" that names another document. */
static gboolean is_closed(json_t *value, gboolean schema, guint depth)
{
    const char *reference = json_string_value(json_object_get(value, "$ref"));
    const char *key;
    json_t *member;

    if (depth > CORDON_BODY_DEPTH || (schema && reference && reference[0] != '#'))
        return FALSE;
    json_object_foreach (value, key, member) {
        if (!is_closed(member, schema, depth + 1))
            return FALSE;
    }
    for (gsize i = 0; i < json_array_size(value); i++) {
        if (!is_closed(json_array_get(value, i), schema, depth + 1))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_base64(const json_t *value)
{
    const char *text = cordon_body_text(value);

    return text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+/=\r\n")];
}

static json_t *copy_one(Copy *copy, const CordonField *field, const char *key, json_t *value)
{
    gboolean object = json_is_object(value);
    CordonFieldKind kind = field->kind;

    if (object && (kind == CORDON_FIELD_TYPED || kind == CORDON_FIELD_CONTENT))
        return copy_typed(copy, field->fields, key, value);
    if (object && field->fields)
        return copy_object(copy, field->fields, value);
    if (!object && (kind == CORDON_FIELD_PLAIN || kind == CORDON_FIELD_CONTENT)) {
        copy->notes->text_size += json_string_length(value);
        return json_incref(value);
    }
    if (kind != CORDON_FIELD_URL && kind != CORDON_FIELD_BASE64)
        return refuse(copy, key, "has a value of the wrong type");
    if (cordon_body_is_inline(value) || (kind == CORDON_FIELD_BASE64 && is_base64(value)))
        return json_incref(value);
    return refuse(copy, key, "would make the server fetch something; send media as a data: URL");
}

static json_t *copy_value(Copy *copy, const CordonField *field, const char *key, json_t *value)
{
    CordonFieldKind kind = field->kind;

    if (json_is_null(value) || (kind == CORDON_FIELD_FALSE && json_is_false(value)))
        return json_incref(value);
    if (kind == CORDON_FIELD_REFUSED || kind == CORDON_FIELD_FALSE)
        return refuse(copy, key, "reaches past inference, so it is not bridged; leave it out");
    if (kind == CORDON_FIELD_DATA || kind == CORDON_FIELD_SCHEMA)
        return is_closed(value, kind == CORDON_FIELD_SCHEMA, 0)
                   ? json_incref(value)
                   : refuse(copy, key, "refers to another document, or is nested too deeply");
    if (copy->depth >= CORDON_BODY_DEPTH)
        return refuse(copy, key, "is nested too deeply");

    copy->depth++;
    json_t *result = json_is_array(value) ? copy_list(copy, field, key, value)
                                          : copy_one(copy, field, key, value);
    copy->depth--;
    return result;
}

json_t *cordon_schema_copy(const CordonField *fields, json_t *object, CordonCopyNotes *notes,
                           GError **error)
{
    return copy_object(&(Copy){ notes, error, 0 }, fields, object);
}
