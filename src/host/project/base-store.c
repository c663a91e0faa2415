#include "project/base-store.h"

#include "base/file.h"
#include "base/json.h"
#include "project/history.h"

static void add_boundary(json_t *boundary, CordonBoundary kind, const char *path)
{
    json_array_append_new(json_object_get(boundary, cordon_boundary_names[kind]),
                          cordon_json_from_bytes(path));
}

gboolean cordon_base_update_boundary(const char *workspace, const CordonInventory *inventory,
                                     GError **error)
{
    g_autofree char *folder = g_build_filename(workspace, "base", NULL);
    g_autoptr(GPtrArray) one_way = cordon_inventory_one_way(inventory);
    g_autoptr(json_t) boundary = json_pack("{s:[],s:[],s:[]}", "ignored", "withheld", "one_way");

    for (guint i = 0; i < inventory->left_out->len; i++) {
        const CordonLeftOut *out = inventory->left_out->pdata[i];

        add_boundary(boundary,
                     out->reason == CORDON_OUT_IGNORED ? CORDON_BOUNDARY_IGNORED
                                                       : CORDON_BOUNDARY_WITHHELD,
                     out->path);
    }
    for (guint i = 0; i < one_way->len; i++)
        add_boundary(boundary, CORDON_BOUNDARY_ONE_WAY, one_way->pdata[i]);
    return cordon_base_store_part(folder, "boundary.json", boundary, error);
}

static json_t *describe_repository(const CordonHistory *history)
{
    g_auto(GStrv) staged = g_strsplit(history->staged->str, "\n", -1);
    json_t *refs = json_array(), *withheld = json_array();
    GHashTableIter iter;
    char *name, *id;

    g_hash_table_iter_init(&iter, history->withheld);
    while (g_hash_table_iter_next(&iter, (gpointer *)&id, NULL))
        json_array_append_new(withheld, json_string(id));

    g_hash_table_iter_init(&iter, history->refs);
    while (g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&id))
        json_array_append_new(
            refs, json_pack("{s:o,s:s}", "name", cordon_json_from_bytes(name), "id", id));
    return json_pack("{s:o,s:o,s:o,s:s?,s:o,s:o}", "withheld", withheld, "branch",
                     cordon_json_from_bytes(history->branch), "path",
                     cordon_json_from_bytes(history->checkout->path), "head", history->head, "refs",
                     refs, "staged", cordon_json_from_strv((const char *const *)staged));
}

static json_t *describe_history(const CordonContents *contents)
{
    json_t *all = json_pack("{s:b,s:[]}", "shared", contents->shares_history, "nested");

    for (guint i = 0; i < contents->histories->len; i++) {
        const CordonHistory *history = contents->histories->pdata[i];

        if (*history->checkout->path != '\0')
            json_array_append_new(json_object_get(all, "nested"), describe_repository(history));
        else if (contents->shares_history)
            json_object_update_new(all, describe_repository(history));
    }
    return all;
}

gboolean cordon_base_create(const char *workspace, const CordonContents *contents, GError **error)
{
    g_autofree char *folder = g_build_filename(workspace, "base", NULL);
    g_autoptr(json_t) history = describe_history(contents);
    g_autoptr(json_t) advanced = json_object();

    return cordon_remove_tree(folder, error) && cordon_make_dir(folder, error) &&
           cordon_base_store_part(folder, "history.json", history, error) &&
           cordon_base_store_part(folder, "advanced.json", advanced, error) &&
           cordon_base_update_boundary(workspace, contents->project, error);
}
