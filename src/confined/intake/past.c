#include "intake/past.h"

#include "base/hash.h"
#include "base/json.h"
#include "changes/writes.h"

typedef struct {
    CordonWrites *steps;
    GHashTable *numbers; /* path -> its step's number, plus one */
} Applied;

struct CordonPast {
    GArray *applies; /* Applied, oldest first */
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
    CordonPast *past = g_new(CordonPast, 1);

    past->applies = g_array_new(FALSE, FALSE, sizeof(Applied));
    g_array_set_clear_func(past->applies, applied_clear);
    for (; journals != NULL && *journals != NULL; journals++)
        add_journal(past, *journals);
    return past;
}

void cordon_past_free(CordonPast *past)
{
    g_array_unref(past->applies);
    g_free(past);
}

CordonContent cordon_past_unwind(const CordonPast *past, const char *path, const CordonContent *now,
                                 gboolean (*stop)(const CordonContent *content, gpointer data),
                                 gpointer data)
{
    CordonContent content = { now->mode, now->bytes != NULL ? g_bytes_ref(now->bytes) : NULL };

    for (guint i = past->applies->len; i-- > 0;) {
        const Applied *applied = &g_array_index(past->applies, Applied, i);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(applied->numbers, path));
        g_auto(CordonContent) before = { 0 }, after = { 0 };

        if (number == 0 ||
            !cordon_writes_read(applied->steps, number - 1, CORDON_NEW, &after, NULL) ||
            !cordon_content_equal(&after, &content) ||
            !cordon_writes_read(applied->steps, number - 1, CORDON_OLD, &before, NULL))
            continue;
        cordon_content_clear(&content);
        content = (CordonContent){ before.mode, g_steal_pointer(&before.bytes) };
        if (stop(&content, data))
            break;
    }
    return content;
}
