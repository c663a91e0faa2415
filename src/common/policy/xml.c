#include "policy/xml.h"

enum {
    DEPTH_MAX = 64
};

static json_t *innermost(const GPtrArray *open)
{
    return open->pdata[open->len - 1];
}

static void on_start(GMarkupParseContext *context G_GNUC_UNUSED, const char *name,
                     const char **attributes G_GNUC_UNUSED, const char **values G_GNUC_UNUSED,
                     gpointer open, GError **error)
{
    json_t *parent = innermost(open), *element = json_pack("{ss}", "", "");

    if (!json_object_get(parent, name))
        json_object_set_new(parent, name, json_array());
    json_array_append_new(json_object_get(parent, name), element);
    g_ptr_array_add(open, element);
    if (((GPtrArray *)open)->len > DEPTH_MAX)
        g_set_error_literal(error, G_MARKUP_ERROR, G_MARKUP_ERROR_PARSE, "nested too deeply");
}

static void on_end(GMarkupParseContext *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                   gpointer open, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_remove_index(open, ((GPtrArray *)open)->len - 1);
}

static void on_text(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize size,
                    gpointer open, GError **error G_GNUC_UNUSED)
{
    json_t *element = innermost(open);
    g_autofree char *more = g_strstrip(g_strndup(text, size));

    if (*more)
        json_object_set_new(element, "",
                            json_sprintf("%s%s", cordon_json_string(element, ""), more));
}

json_t *cordon_xml_parse(const char *text, guint *line)
{
    static const GMarkupParser parser = { on_start, on_end, on_text };
    g_autoptr(json_t) document = json_pack("{ss}", "", "");
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, open, NULL);
    int position;

    g_ptr_array_add(open, document);
    if (g_markup_parse_context_parse(context, text, -1, NULL) &&
        g_markup_parse_context_end_parse(context, NULL))
        return g_steal_pointer(&document);
    /* GLib's message may quote the text, which may be a password. */
    g_markup_parse_context_get_position(context, &position, NULL);
    *line = (guint)position;
    return NULL;
}

const json_t *cordon_xml_child(const json_t *element, const char *name)
{
    return json_array_get(json_object_get(element, name), 0);
}

const char *cordon_xml_text(const json_t *element, const char *name)
{
    return cordon_json_string(cordon_xml_child(element, name), "");
}

const json_t *cordon_xml_items(const json_t *element, const char *list, const char *item)
{
    return json_object_get(cordon_xml_child(element, list), item);
}
