#include "gateway/bridge/items.h"

#include "base/json.h"

#include <glib.h>

static gboolean has_type(const json_t *object, const char *type)
{
    return g_strcmp0(cordon_json_string(object, "type"), type) == 0;
}

static void rename_member(json_t *object, const char *from, const char *to)
{
    json_object_set(object, to, json_object_get(object, from));
    json_object_del(object, from);
}

/* What one agent tells another. Only OpenAI encrypts it; here it is as the model wrote it. */
static void make_message(json_t *item)
{
    json_t *content = json_object_get(item, "content"), *part;
    gsize i;

    json_array_foreach (content, i, part) {
        if (has_type(part, "encrypted_content")) {
            json_object_set_new(part, "type", json_string("input_text"));
            rename_member(part, "encrypted_content", "text");
        }
    }
    json_object_set_new(item, "type", json_string("message"));
    json_object_set_new(item, "role", json_string("user"));
}

static void add_tools(json_t *body, json_t *tools)
{
    if (json_array_size(tools) == 0)
        return;
    if (json_object_get(body, "tools") == NULL || json_is_null(json_object_get(body, "tools")))
        json_object_set_new(body, "tools", json_array());
    json_array_extend(json_object_get(body, "tools"), tools);
}

void cordon_items_make_plain(json_t *body)
{
    json_t *input = json_object_get(body, "input"), *item;
    gsize i;

    json_array_foreach (input, i, item) {
        if (has_type(item, "agent_message"))
            make_message(item);
        else if (has_type(item, "additional_tools") || has_type(item, "tool_search_output"))
            add_tools(body, json_object_get(item, "tools"));
    }
}
