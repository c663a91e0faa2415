/*
 * Git will not merge over staged work. Here that work has often been to the guest and comes back
 * in its commits, so what is staged is merged as well, and is only in the way where that fails.
 */
#include "intake/staged.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"
#include "git/index.h"
#include "intake/lines.h"
#include "intake/merge.h"
#include "messages/landing.h"

#include <string.h>
#include <sys/stat.h>

static gboolean read_entry(const CordonStaging *staging, const char *text, CordonContent *content,
                           GError **error)
{
    g_autofree char *id = cordon_index_object(text);

    content->mode = cordon_index_mode(text);
    if (S_ISREG(content->mode) || S_ISLNK(content->mode))
        content->bytes = cordon_repository_run(staging->repository,
                                               CORDON_STRV("cat-file", "blob", id), NULL, error);
    else /* a submodule's commit, or nothing */
        content->bytes = g_bytes_new(id, strlen(id));
    return content->bytes != NULL;
}

static char *store_entry(const CordonStaging *staging, const CordonContent *content, GError **error)
{
    g_autoptr(GString) input = g_string_new_len(g_bytes_get_data(content->bytes, NULL),
                                                (gssize)g_bytes_get_size(content->bytes));
    g_autoptr(GBytes) id = cordon_repository_run(
        staging->repository, CORDON_STRV("hash-object", "-w", "--stdin"), input, error);

    return id != NULL ? g_strdup_printf("%06o %.*s 0", content->mode, (int)g_bytes_get_size(id) - 1,
                                        cordon_git_text(id))
                      : NULL;
}

/* Then the guest has built on it, and the hold rules have judged what became of it. */
static gboolean went_in(const CordonStaging *staging, const char *path, const CordonContent *staged)
{
    const CordonChange *change = cordon_changes_find(staging->changes, path);
    g_autoptr(GBytes) old =
        change != NULL ? cordon_changes_read(staging->changes, change, CORDON_OLD, NULL) : NULL;

    return old != NULL && change->mode[CORDON_OLD] == staged->mode &&
           cordon_lines_equal(old, staged->bytes);
}

static gboolean was_committed(const CordonStaging *staging, const char *text)
{
    g_autofree char *id = cordon_index_object(text);
    g_autofree char *wanted = g_strconcat("--find-object=", id, NULL);
    g_autofree char *commit =
        cordon_repository_ask(staging->repository,
                              CORDON_STRV("log", "-1", "--format=%H", "--no-patch", wanted,
                                          staging->guest, "--not", staging->start),
                              NULL);

    return commit != NULL && *commit != '\0';
}

static gboolean has_edits_of(const CordonContent *head, const CordonContent *edited,
                             const CordonContent *other)
{
    return S_ISREG(edited->mode) && edited->mode == other->mode &&
           cordon_lines_all_kept(head->bytes, edited->bytes, other->bytes);
}

/* All three differ. Sets @text to the new entry, or leaves it NULL if there can be none. */
static gboolean merge_entry(const CordonStaging *staging, const char *path, char **text,
                            GError **error)
{
    const char *in_index = cordon_index_at(staging->index, path);
    const char *in_merge = cordon_index_at(staging->merged, path);
    g_auto(CordonContent) head = { 0 }, staged = { 0 }, merged = { 0 }, both = { 0 };
    CordonMerge outcome;

    if (!read_entry(staging, cordon_index_at(staging->head, path), &head, error) ||
        !read_entry(staging, in_index, &staged, error) ||
        !read_entry(staging, in_merge, &merged, error) ||
        !cordon_merge(&head, &staged, &merged, cordon_merge_lines, &outcome, &both, error))
        return FALSE;
    if (outcome == CORDON_MERGE_CLEAN)
        return (*text = store_entry(staging, &both, error)) != NULL;
    if (has_edits_of(&head, &merged, &staged))
        *text = g_strdup(in_index);
    else if (has_edits_of(&head, &staged, &merged) || went_in(staging, path, &staged) ||
             was_committed(staging, in_index))
        *text = g_strdup(in_merge);
    return TRUE;
}

static gboolean choose_entry(const CordonStaging *staging, const char *path, char **text,
                             GError **error)
{
    const char *staged = cordon_index_at(staging->index, path);
    const char *merged = cordon_index_at(staging->merged, path);
    const char *stages = cordon_index_at(staging->stages, path);

    if (g_str_equal(staged, cordon_index_at(staging->head, path)) || g_str_equal(staged, merged))
        *text = g_strdup(merged);
    else if (g_str_equal(merged, cordon_index_at(staging->head, path)))
        *text = g_strdup(staged);
    else if (!merge_entry(staging, path, text, error))
        return FALSE;

    /* In an open merge, `git commit` would take staged work along and `--abort` would drop it. */
    if (g_hash_table_size(staging->stages) > 0 && g_strcmp0(*text, merged) != 0)
        g_clear_pointer(text, g_free);
    if (*text != NULL && *stages != '\0') {
        g_free(*text);
        *text = g_strdup(stages);
    }
    return TRUE;
}

static void add_differing(GHashTable *paths, GHashTable *one, GHashTable *other)
{
    GHashTableIter iter;
    gpointer path, text;

    g_hash_table_iter_init(&iter, one);
    while (g_hash_table_iter_next(&iter, &path, &text)) {
        if (!g_str_equal(text, cordon_index_at(other, path)))
            g_hash_table_add(paths, path);
    }
}

/* Returns: the set of paths (views) at which the listings differ. */
static GHashTable *compare(GHashTable *one, GHashTable *other)
{
    GHashTable *paths = g_hash_table_new(cordon_hash_string, g_str_equal);

    add_differing(paths, one, other);
    add_differing(paths, other, one);
    return paths;
}

/* An index cannot have a file beneath another, and git would drop one of them without a word. */
static void refuse_nested(const CordonStaging *staging, GHashTable *touched, CordonBuffer *output)
{
    g_autoptr(GHashTable) kept = compare(staging->index, staging->head);
    g_autoptr(GHashTable) files = g_hash_table_new(cordon_hash_string, g_str_equal);
    GHashTable *sets[] = { kept, touched };
    GHashTableIter iter;
    gpointer path;

    for (guint i = 0; i < G_N_ELEMENTS(sets); i++) {
        g_hash_table_iter_init(&iter, sets[i]);
        while (g_hash_table_iter_next(&iter, &path, NULL)) {
            if (g_hash_table_contains(
                    g_hash_table_contains(touched, path) ? staging->merged : staging->index, path))
                g_hash_table_add(files, path);
        }
    }
    g_hash_table_iter_init(&iter, files);
    while (g_hash_table_iter_next(&iter, &path, NULL)) {
        g_autofree char *above = g_strdup(path);

        while (cordon_change_path_ascend(above)) {
            if (g_hash_table_contains(files, above))
                cordon_landing_put_staged(output,
                                          g_hash_table_contains(touched, path) ? above : path);
        }
    }
}

gboolean cordon_staged_carry(const CordonStaging *staging, CordonBuffer *output, GError **error)
{
    g_autoptr(GHashTable) touched = compare(staging->head, staging->merged);

    refuse_nested(staging, touched, output);
    if (g_hash_table_size(staging->stages) > 0) {
        add_differing(touched, staging->stages, staging->head);
        add_differing(touched, staging->index, staging->head);
        add_differing(touched, staging->head, staging->index);
    }

    g_autoptr(GPtrArray) paths = cordon_path_keys(touched);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        const char *stages = cordon_index_at(staging->stages, path);
        g_autofree char *text = NULL;

        if (!choose_entry(staging, path, &text, error))
            return FALSE;
        if (text == NULL)
            cordon_landing_put_staged(output, path);
        if (text != NULL || *stages != '\0')
            cordon_landing_put_entry(output, path, text != NULL ? text : stages);
    }
    return TRUE;
}
