#include "apply/join.h"

#include "changes/writes.h"

static gboolean is_same_ref(const json_t *one, const json_t *other)
{
    return json_equal(json_object_get(one, "name"), json_object_get(other, "name")) &&
           json_equal(json_object_get(one, "repository"), json_object_get(other, "repository"));
}

static void add_earlier(json_t *moves, json_t *earlier)
{
    json_t *move;
    gsize i;

    json_array_foreach (moves, i, move) {
        if (is_same_ref(move, earlier)) {
            json_object_set(move, "before", json_object_get(earlier, "before"));
            return;
        }
    }
    json_array_append(moves, earlier);
}

/*
 * The apply is complete, so a failure only leaves more steps to undo. The earlier journal goes
 * first: left beside the joined one, it would expect refs that are gone, and stop every undo.
 */
void cordon_journal_join_series(const Place *place)
{
    g_autoptr(GPtrArray) folders = cordon_journal_list(place->key, NULL);

    if (folders == NULL || folders->len < 2)
        return;

    const char *previous = folders->pdata[folders->len - 2];
    g_autoptr(json_t) earlier = cordon_journal_load(previous, NULL);
    g_autoptr(json_t) last = cordon_journal_load(place->done, NULL);
    g_autofree char *file = g_build_filename(place->done, CORDON_JOURNAL, NULL);
    json_t *move;
    gsize i;

    if (!json_equal(json_object_get(earlier, "series"), json_object_get(last, "series")))
        return;
    json_array_foreach (json_object_get(earlier, "branches"), i, move)
        add_earlier(json_object_get(last, "branches"), move);
    if (cordon_journal_delete(place, previous, NULL))
        cordon_json_save(file, last, CORDON_JOURNAL_VERSION, NULL);
}
