#include "changes/given.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/path.h"
#include "changes/tip.h"

#define TRAIL_MAX 256

static void sort_withheld(CordonGiven *given)
{
    qsort(given->withheld, g_strv_length(given->withheld), sizeof(char *), cordon_path_compare);
}

static void read_set(GHashTable *set, const json_t *list)
{
    g_autofree char **ids = cordon_json_to_strv(list);

    for (gsize i = 0; ids[i] != NULL; i++)
        g_hash_table_add(set, ids[i]);
}

static void read_trail(CordonGiven *given, const json_t *list)
{
    g_autofree char **steps = cordon_json_to_strv(list);

    g_ptr_array_set_size(given->trail, 0);
    for (gsize i = 0; steps[i] != NULL; i++)
        g_ptr_array_add(given->trail, steps[i]);
    if (list == NULL && given->followed != NULL)
        cordon_given_extend_trail(given, given->followed_branch, given->followed);
    else if (list == NULL)
        cordon_given_extend_trail(given, given->branch, given->head);
}

void cordon_given_update(CordonGiven *given, const json_t *json)
{
    const json_t *ref;
    gsize i;

    g_free(given->host_head);
    g_free(given->host_branch);
    g_free(given->followed);
    g_free(given->followed_branch);
    g_strfreev(given->withheld);
    given->host_head = g_strdup(cordon_json_string(json, "head"));
    given->host_branch = cordon_json_to_bytes(json_object_get(json, "branch"));
    given->followed = g_strdup(cordon_json_string(json, "followed"));
    given->followed_branch = cordon_json_to_bytes(json_object_get(json, "followed_branch"));
    given->detached =
        json_object_get(json, "detached") != NULL
            ? cordon_json_bool(json, "detached")
            : (given->followed != NULL ? given->followed_branch : given->branch) == NULL;
    given->withheld = cordon_json_to_strv(json_object_get(json, "withheld"));
    sort_withheld(given);
    read_set(given->synced, json_object_get(json, "synced"));
    read_set(given->branched, json_object_get(json, "branched"));
    read_trail(given, json_object_get(json, "trail"));
    g_hash_table_remove_all(given->refs);
    json_array_foreach (json_object_get(json, "refs"), i, ref) {
        char *name = cordon_json_to_bytes(json_object_get(ref, "name"));

        if (name != NULL)
            g_hash_table_insert(given->refs, name, g_strdup(cordon_json_string(ref, "id")));
    }
}

CordonGiven *cordon_given_new(const json_t *start)
{
    char *path = cordon_json_to_bytes(json_object_get(start, "path"));
    CordonGiven *given = g_new(CordonGiven, 1);

    *given = (CordonGiven){ .path = path != NULL ? path : g_strdup(""),
                            .head = g_strdup(cordon_json_string(start, "head")),
                            .branch = cordon_json_to_bytes(json_object_get(start, "branch")),
                            .refs = cordon_change_path_table(g_free),
                            .staged = cordon_json_to_strv(json_object_get(start, "staged")),
                            .synced = cordon_change_path_table(NULL),
                            .branched = cordon_change_path_table(NULL),
                            .trail = g_ptr_array_new_null_terminated(1, g_free, TRUE) };
    cordon_given_update(given, start);
    return given;
}

void cordon_given_free(CordonGiven *given)
{
    g_free(given->path);
    g_free(given->head);
    g_free(given->branch);
    g_hash_table_unref(given->refs);
    g_strfreev(given->staged);
    g_strfreev(given->withheld);
    g_free(given->host_head);
    g_free(given->host_branch);
    g_free(given->followed);
    g_free(given->followed_branch);
    g_hash_table_unref(given->synced);
    g_hash_table_unref(given->branched);
    g_ptr_array_unref(given->trail);
    g_free(given);
}

static json_t *set_to_json(GHashTable *set)
{
    g_autofree gpointer *ids = g_hash_table_get_keys_as_array(set, NULL);

    return cordon_json_from_strv((const char *const *)ids);
}

json_t *cordon_given_to_json(const CordonGiven *given)
{
    json_t *refs = json_array();
    GHashTableIter iter;
    char *name, *id;

    g_hash_table_iter_init(&iter, given->refs);
    while (g_hash_table_iter_next(&iter, (gpointer *)&name, (gpointer *)&id))
        json_array_append_new(refs,
                              json_pack("{so ss}", "name", cordon_json_from_bytes(name), "id", id));
    return json_pack("{sb ss? so ss? so so so so so so}", "detached", given->detached, "head",
                     given->host_head, "branch", cordon_json_from_bytes(given->host_branch),
                     "followed", given->followed, "followed_branch",
                     cordon_json_from_bytes(given->followed_branch), "refs", refs, "withheld",
                     cordon_json_from_strv((const char *const *)given->withheld), "synced",
                     set_to_json(given->synced), "branched", set_to_json(given->branched), "trail",
                     cordon_json_from_strv((const char *const *)given->trail->pdata));
}

gboolean cordon_given_withholds(const CordonGiven *given, const char *id)
{
    return bsearch(&id, given->withheld, g_strv_length(given->withheld), sizeof(char *),
                   cordon_path_compare) != NULL;
}

void cordon_given_withhold(CordonGiven *given, const GPtrArray *ids)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();

    g_strv_builder_addv(all, (const char **)given->withheld);
    for (guint i = 0; i < ids->len; i++) {
        if (!cordon_given_withholds(given, ids->pdata[i]))
            g_strv_builder_add(all, ids->pdata[i]);
    }
    g_strfreev(given->withheld);
    given->withheld = g_strv_builder_end(all);
    sort_withheld(given);
}

void cordon_given_remember(CordonGiven *given, const char *name, const char *id)
{
    if (id == NULL)
        return;
    g_hash_table_add(given->synced, g_strdup(id));
    if (cordon_ref_is_branch(name) || g_str_equal(name, "HEAD"))
        g_hash_table_add(given->branched, g_strdup(id));
}

static gboolean has_id(gpointer name G_GNUC_UNUSED, gpointer id, gpointer wanted)
{
    return g_strcmp0(id, wanted) == 0;
}

void cordon_given_forget(CordonGiven *given, const char *id)
{
    if (g_strcmp0(given->host_head, id) == 0)
        g_clear_pointer(&given->host_head, g_free);
    if (g_strcmp0(given->followed, id) == 0)
        g_clear_pointer(&given->followed, g_free);
    g_hash_table_foreach_remove(given->refs, has_id, (gpointer)id);
    g_hash_table_remove(given->branched, id);
    g_hash_table_remove(given->synced, id);
}

static const char *name_in_trail(const char *branch)
{
    return branch != NULL ? cordon_ref_shorten(branch) : "";
}

gboolean cordon_given_extend_trail(CordonGiven *given, const char *branch, const char *id)
{
    g_autofree char *step = id != NULL ? g_strconcat(id, " ", name_in_trail(branch), NULL) : NULL;

    if (step == NULL || g_ptr_array_find_with_equal_func(given->trail, step, g_str_equal, NULL))
        return FALSE;
    /* The first is the user's own, and the likeliest to be on a branch of theirs. */
    if (given->trail->len >= TRAIL_MAX)
        g_ptr_array_remove_index(given->trail, 1);
    g_ptr_array_add(given->trail, g_steal_pointer(&step));
    return TRUE;
}

static const char *branch_of(const char *step)
{
    const char *space = strchr(step, ' ');

    return space != NULL ? space + 1 : "";
}

void cordon_given_restart_trail(CordonGiven *given, const char *branch, const char *id)
{
    for (guint i = given->trail->len; i-- > 0;) {
        if (g_str_equal(branch_of(given->trail->pdata[i]), name_in_trail(branch)))
            g_ptr_array_remove_index(given->trail, i);
    }
    cordon_given_extend_trail(given, branch, id);
}

gboolean cordon_given_ends_trail(const CordonGiven *given, const char *id)
{
    g_autoptr(GHashTable) ended = cordon_change_path_table(NULL);

    for (guint i = given->trail->len; i-- > 0;) {
        const char *step = given->trail->pdata[i];

        if (g_hash_table_add(ended, g_strdup(branch_of(step))) && g_str_has_prefix(step, id))
            return TRUE;
    }
    return FALSE;
}

GPtrArray *cordon_given_trail(const CordonGiven *given, const char *branch)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < given->trail->len; i++) {
        const char *step = given->trail->pdata[i];

        if (g_str_equal(branch_of(step), name_in_trail(branch)))
            g_ptr_array_add(ids, g_strndup(step, strcspn(step, " ")));
    }
    return ids;
}
