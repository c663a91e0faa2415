#include "changes/writes.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void step_clear(gpointer data)
{
    g_free(((CordonWrite *)data)->path);
}

CordonWrites *cordon_writes_new(const char *folder)
{
    CordonWrites *steps = g_new(CordonWrites, 1);

    steps->folder = g_strdup(folder);
    steps->bundle = cordon_bundle_new();
    steps->temporary = g_strdup_printf(".cordon-%08x%08x", g_random_int(), g_random_int());
    steps->steps = g_array_new(FALSE, FALSE, sizeof(CordonWrite));
    steps->parents = cordon_change_path_table(NULL);
    g_array_set_clear_func(steps->steps, step_clear);
    return steps;
}

void cordon_writes_free(CordonWrites *steps)
{
    g_free(steps->folder);
    cordon_bundle_free(steps->bundle);
    g_free(steps->temporary);
    g_array_unref(steps->steps);
    g_hash_table_unref(steps->parents);
    g_free(steps);
}

static const CordonWrite *step_at(const CordonWrites *steps, guint i)
{
    return &g_array_index(steps->steps, CordonWrite, i);
}

static CordonSpot find_spot(const CordonWrites *steps, guint i, CordonSide side)
{
    return (CordonSpot){ steps->folder, side == CORDON_OLD ? "old" : "new", i,
                         step_at(steps, i)->place[side], step_at(steps, i)->size[side] };
}

/* Of the last step. */
static gboolean store_side(CordonWrites *steps, CordonSide side, GBytes *bytes, GError **error)
{
    CordonWrite *step = &g_array_index(steps->steps, CordonWrite, steps->steps->len - 1);
    CordonSpot spot = find_spot(steps, steps->steps->len - 1, side);
    gboolean ok = cordon_bundle_put(steps->bundle, &spot, bytes, error);

    step->place[side] = spot.place;
    step->size[side] = spot.size;
    return ok;
}

gboolean cordon_writes_append(CordonWrites *steps, const char *path, const CordonContent *before,
                              const CordonContent *after, GError **error)
{
    CordonWrite step = { g_strdup(path), { before->mode, after->mode } };

    g_array_append_val(steps->steps, step);
    return (before->mode == 0 || store_side(steps, CORDON_OLD, before->bytes, error)) &&
           (after->mode == 0 || store_side(steps, CORDON_NEW, after->bytes, error));
}

static gboolean share_side(CordonWrites *steps, const CordonWrites *from, guint i, CordonSide side,
                           GError **error)
{
    const CordonSpot source = find_spot(from, i, side),
                     target = find_spot(steps, steps->steps->len - 1, side);
    g_autofree char *old = cordon_spot_file(&source), *new = cordon_spot_file(&target);

    if (source.place == 0)
        return cordon_copy_tree(old, new, TRUE, error);

    g_autoptr(GBytes) bytes = cordon_bundle_get(from->bundle, &source, error);
    return bytes != NULL && store_side(steps, side, bytes, error);
}

gboolean cordon_writes_share(CordonWrites *steps, const CordonWrites *from, guint i, GError **error)
{
    CordonWrite step = *step_at(from, i);

    step.path = g_strdup(step.path);
    g_array_append_val(steps->steps, step);
    return (step.mode[CORDON_OLD] == 0 || share_side(steps, from, i, CORDON_OLD, error)) &&
           (step.mode[CORDON_NEW] == 0 || share_side(steps, from, i, CORDON_NEW, error));
}

gboolean cordon_writes_add(CordonWrites *steps, int root, const char *path,
                           const CordonContent *before, const CordonContent *after, GError **error)
{
    g_autofree char *above = g_strdup(path);

    if (!cordon_writes_append(steps, path, before, after, error))
        return FALSE;
    while (cordon_change_path_ascend(above) && *above != '\0' &&
           !g_hash_table_contains(steps->parents, above)) {
        guint32 mode = cordon_worktree_mode(root, above);
        if (S_ISDIR(mode))
            g_hash_table_insert(steps->parents, g_strdup(above), GUINT_TO_POINTER(mode));
    }
    return TRUE;
}

gboolean cordon_writes_read(const CordonWrites *steps, guint i, CordonSide side,
                            CordonContent *content, GError **error)
{
    const CordonSpot spot = find_spot(steps, i, side);

    content->mode = step_at(steps, i)->mode[side];
    return content->mode == 0 ||
           (content->bytes = cordon_bundle_get(steps->bundle, &spot, error)) != NULL;
}

json_t *cordon_writes_to_json(const CordonWrites *steps)
{
    json_t *files = json_array(), *parents = json_array();
    GHashTableIter iter;
    gpointer path, mode;

    for (guint i = 0; i < steps->steps->len; i++) {
        const CordonWrite *step = step_at(steps, i);
        json_t *entry = json_pack("[o, i, i]", cordon_json_from_bytes(step->path),
                                  step->mode[CORDON_OLD], step->mode[CORDON_NEW]);

        for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
            json_array_append_new(entry, json_integer((json_int_t)step->place[side]));
            json_array_append_new(entry, json_integer((json_int_t)step->size[side]));
        }
        json_array_append_new(files, entry);
    }
    g_hash_table_iter_init(&iter, steps->parents);
    while (g_hash_table_iter_next(&iter, &path, &mode))
        json_array_append_new(
            parents, json_pack("[o, i]", cordon_json_from_bytes(path), GPOINTER_TO_INT(mode)));
    return json_pack("{s:s, s:o, s:o}", "temporary", steps->temporary, "files", files, "parents",
                     parents);
}

static guint64 number_at(const json_t *array, gsize i)
{
    return (guint64)json_integer_value(json_array_get(array, i));
}

static guint32 mode_at(const json_t *array, gsize i)
{
    return (guint32)number_at(array, i);
}

CordonWrites *cordon_writes_from_json(const json_t *json, const char *folder, GError **error)
{
    g_autoptr(CordonWrites) steps = cordon_writes_new(folder);
    const char *temporary = cordon_json_string(json, "temporary");
    gboolean ok = temporary != NULL;
    const json_t *entry;
    gsize i;

    g_free(steps->temporary);
    steps->temporary = g_strdup(temporary);
    json_array_foreach (json_object_get(json, "files"), i, entry) {
        CordonWrite step = { cordon_json_to_bytes(json_array_get(entry, 0)),
                             { mode_at(entry, 1), mode_at(entry, 2) },
                             { number_at(entry, 3), number_at(entry, 5) },
                             { number_at(entry, 4), number_at(entry, 6) } };

        g_array_append_val(steps->steps, step);
        ok &= step.path != NULL && cordon_change_path_check(step.path, NULL);
    }
    json_array_foreach (json_object_get(json, "parents"), i, entry) {
        char *path = cordon_json_to_bytes(json_array_get(entry, 0));
        if (path != NULL)
            g_hash_table_insert(steps->parents, path, GUINT_TO_POINTER(mode_at(entry, 1)));
    }
    if (ok)
        return g_steal_pointer(&steps);
    cordon_fail(error, "the journal in %s is damaged", folder);
    return NULL;
}
