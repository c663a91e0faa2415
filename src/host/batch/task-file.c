#include "batch/task-file.h"

#include "base/error.h"
#include "base/hash.h"

#include <string.h>

#define BOM "\xef\xbb\xbf"
#define SPACE " \t\r\n"

/* Returns: (nullable): what is wrong with a whole file that starts so, whose lines are all bad. */
static const char *find_other_format(const char *text, gsize size)
{
    if (g_str_has_prefix(text, "\xff\xfe") || g_str_has_prefix(text, "\xfe\xff") ||
        (size > 1 && memchr(text, '\0', 2) != NULL))
        return "this file is UTF-16, or not text; save it as UTF-8";
    if (text[0] == '[' && strchr("{", text[1 + strspn(text + 1, SPACE)]) != NULL)
        return "this file is one JSON list; write one task on each line, as `jq -c '.[]'` does";
    if (text[0] == '{' && text[1 + strspn(text + 1, SPACE)] == '\0')
        return "this task goes on over several lines; write each on one, as `jq -c .` does";
    return NULL;
}

static const char *advise(const json_error_t *problem)
{
    /* Python writes these for an empty cell. */
    if (g_str_has_suffix(problem->text, "'NaN'") || g_str_has_suffix(problem->text, "'None'"))
        return "write null for a value that is missing, or leave its key out";
    switch (json_error_code(problem)) {
    case json_error_invalid_utf8:
        return "save the file as UTF-8";
    case json_error_duplicate_key:
        return "give each key once";
    case json_error_end_of_input_expected:
        return "end the line after the task, with a line feed and no comma or comment";
    case json_error_premature_end_of_input:
        return "close each quote and bracket on the same line, and write a line break as \\n";
    case json_error_null_character:
        return "no word or setting can hold a NUL";
    default:
        return "write JSON, with straight double quotes, \\\\ for a backslash, and no last comma";
    }
}

static CordonBatchTask *parse(const char *text, gsize size, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) json =
        json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);

    if (json != NULL)
        return cordon_batch_task_new(json, error);
    cordon_fail(error, "column %d: %s; %s", problem.column, problem.text, advise(&problem));
    return NULL;
}

/* @names gives each name in lower case its line, since some file systems see no difference. */
static gboolean claim_name(GHashTable *names, const char *name, guint line, GError **error)
{
    g_autofree char *folded = g_ascii_strdown(name, -1);
    guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(names, folded));

    if (earlier > 0)
        return cordon_fail(error,
                           "name: line %u has \"%s\" already; give each task a name that differs "
                           "by more than letter case",
                           earlier, name);
    g_hash_table_insert(names, g_steal_pointer(&folded), GUINT_TO_POINTER(line));
    return TRUE;
}

static gboolean is_blank(const char *text, gsize size)
{
    return size == 0 || text[0] == '#' || g_str_has_prefix(text, "//");
}

guint cordon_batch_file_read(FILE *file, const CordonBatchReader *reader)
{
    g_autoptr(GHashTable) names =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    g_autofree char *buffer = NULL;
    gsize room = 0;
    guint bad = 0;
    gssize size;

    for (guint line = 1; (size = getline(&buffer, &room, file)) > 0; line++) {
        /* Files that were joined have a mark at the start of each. */
        const char *start = buffer + (g_str_has_prefix(buffer, BOM) ? strlen(BOM) : 0);
        const char *text = start + strspn(start, SPACE), *end = buffer + size;
        gboolean is_first = bad == 0 && g_hash_table_size(names) == 0;
        g_autoptr(GError) error = NULL;

        if (is_blank(text, (gsize)(end - text)))
            continue;

        const char *format = is_first ? find_other_format(text, (gsize)(end - text)) : NULL;
        if (format != NULL) {
            reader->complain(line, format, reader->data);
            return 1;
        }
        while (end[-1] == '\n' || end[-1] == '\r')
            end--;

        g_autoptr(CordonBatchTask) task = parse(start, (gsize)(end - start), &error);
        if (task == NULL || !claim_name(names, task->name, line, &error) ||
            !reader->take(task, reader->data, &error)) {
            reader->complain(line, error->message, reader->data);
            bad++;
        }
    }
    return bad;
}
