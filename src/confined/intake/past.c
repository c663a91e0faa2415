#include "intake/past.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/json.h"
#include "changes/writes.h"
#include <sys/stat.h>

typedef struct {
    CordonWrites *steps;
    GHashTable *numbers; /* path -> its step's number, plus one */
} Applied;

struct CordonPast {
    GArray *applies;     /* Applied, oldest first */
    GHashTable *deleted; /* (nullable) the hash of a content -> an array of CordonDeleted */
};

static void applied_clear(gpointer data)
{
    Applied *applied = data;

    g_hash_table_unref(applied->numbers);
    cordon_writes_free(applied->steps);
}

static void add_journal(CordonPast *past, const char *folder)
{
    g_autofree char *file = g_build_filename(folder, CORDON_JOURNAL, NULL);
    g_autoptr(json_t) facts = cordon_json_load(file, CORDON_JOURNAL_VERSION, NULL);
    CordonWrites *steps = cordon_writes_from_json(json_object_get(facts, "steps"), folder, NULL);

    if (steps == NULL)
        return;

    Applied applied = { steps, g_hash_table_new(cordon_hash_string, g_str_equal) };
    for (guint i = 0; i < steps->steps->len; i++)
        g_hash_table_insert(applied.numbers, g_array_index(steps->steps, CordonWrite, i).path,
                            GUINT_TO_POINTER(i + 1));
    g_array_append_val(past->applies, applied);
}

CordonPast *cordon_past_load(const char *const *journals)
{
    CordonPast *past = g_new0(CordonPast, 1);

    past->applies = g_array_new(FALSE, FALSE, sizeof(Applied));
    g_array_set_clear_func(past->applies, applied_clear);
    for (; journals != NULL && *journals != NULL; journals++)
        add_journal(past, *journals);
    return past;
}

void cordon_past_free(CordonPast *past)
{
    g_clear_pointer(&past->deleted, g_hash_table_unref);
    g_array_unref(past->applies);
    g_free(past);
}

static void add_deleted(CordonPast *past, guint apply, guint step)
{
    const CordonWrites *steps = g_array_index(past->applies, Applied, apply).steps;
    const CordonWrite *write = &g_array_index(steps->steps, CordonWrite, step);
    g_auto(CordonContent) before = { 0 };

    if ((write->mode[CORDON_NEW] != 0 && !S_ISDIR(write->mode[CORDON_NEW])) ||
        !cordon_writes_read(steps, step, CORDON_OLD, &before, NULL) || before.bytes == NULL ||
        g_bytes_get_size(before.bytes) == 0)
        return;

    g_autofree char *hash = cordon_bytes_sha256(before.bytes);
    GArray *alike = g_hash_table_lookup(past->deleted, hash);
    CordonDeleted deleted = { write->path, apply, step };

    if (alike == NULL) {
        alike = g_array_new(FALSE, FALSE, sizeof deleted);
        g_hash_table_insert(past->deleted, g_steal_pointer(&hash), alike);
    }
    g_array_append_val(alike, deleted);
}

static void list_deleted(CordonPast *past)
{
    past->deleted = cordon_change_path_table((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < past->applies->len; i++) {
        for (guint n = 0; n < g_array_index(past->applies, Applied, i).steps->steps->len; n++)
            add_deleted(past, i, n);
    }
}

/* The new file may be applied before the old one is deleted, so later applies count too. */
static void add_sources(CordonPast *past, guint apply, GBytes *written, GPtrArray *sources)
{
    g_autofree char *hash = cordon_bytes_sha256(written);

    if (past->deleted == NULL)
        list_deleted(past);

    const GArray *alike = g_hash_table_lookup(past->deleted, hash);
    for (guint i = 0; alike != NULL && i < alike->len; i++) {
        CordonDeleted *deleted = &g_array_index(alike, CordonDeleted, i);

        if (deleted->apply >= apply && !g_ptr_array_find(sources, deleted, NULL))
            g_ptr_array_add(sources, deleted);
    }
}

/* Goes back through the first @count applies. */
static CordonContent unwind(CordonPast *past, guint count, const char *path,
                            const CordonContent *now, CordonPastStop stop, gpointer data,
                            GPtrArray *sources)
{
    CordonContent content = { now->mode, now->bytes != NULL ? g_bytes_ref(now->bytes) : NULL };

    for (guint i = count; i-- > 0;) {
        const Applied *applied = &g_array_index(past->applies, Applied, i);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(applied->numbers, path));
        g_auto(CordonContent) before = { 0 }, after = { 0 };

        if (number == 0 ||
            !cordon_writes_read(applied->steps, number - 1, CORDON_NEW, &after, NULL) ||
            !cordon_content_equal(&after, &content) ||
            !cordon_writes_read(applied->steps, number - 1, CORDON_OLD, &before, NULL))
            continue;
        if (after.bytes != NULL)
            add_sources(past, i, after.bytes, sources);
        cordon_content_clear(&content);
        content = (CordonContent){ before.mode, g_steal_pointer(&before.bytes) };
        if (stop(&content, data))
            break;
    }
    return content;
}

CordonContent cordon_past_unwind(CordonPast *past, const char *path, const CordonContent *now,
                                 CordonPastStop stop, gpointer data, GPtrArray *sources)
{
    return unwind(past, past->applies->len, path, now, stop, data, sources);
}

CordonContent cordon_past_unwind_deleted(CordonPast *past, const CordonDeleted *deleted,
                                         CordonPastStop stop, gpointer data, GPtrArray *sources)
{
    const CordonWrites *steps = g_array_index(past->applies, Applied, deleted->apply).steps;
    g_auto(CordonContent) last = { 0 };

    if (!cordon_writes_read(steps, deleted->step, CORDON_OLD, &last, NULL))
        return (CordonContent){ 0 };
    return unwind(past, stop(&last, data) ? 0 : deleted->apply, deleted->path, &last, stop, data,
                  sources);
}
