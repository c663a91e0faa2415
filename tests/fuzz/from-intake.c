/*
 * The input is what a subverted cordon-intake hands back about a change set: its last message, a
 * manifest, verdicts, a patch, hunks, paths or a landing. Whatever a check accepts must be safe to
 * apply.
 */
#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/manifest.h"
#include "messages/intake.h"
#include "messages/landing.h"
#include "messages/set.h"

#include <string.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

static void as_outcome(const json_t *message)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result = cordon_intake_outcome_read(message, &error);
    guint64 number;

    g_assert_true((result == NULL) != (error == NULL));
    if (result != NULL && cordon_intake_number_read(result, "outcome", 2, &number, NULL))
        g_assert_cmpuint(number, <=, 2);
    if (error == NULL)
        return;

    g_autofree char *shown = cordon_text_escape(error->message);
    g_assert_cmpstr(shown, ==, error->message);
    g_assert_cmpint(error->code, !=, CORDON_ERROR_NOT_FOUND);
}

static void check_tips(const CordonCommits *commits)
{
    for (guint i = 0; i < commits->tips->len; i++) {
        const CordonTip *tip = commits->tips->pdata[i];

        g_assert_true(g_regex_match_simple("^refs/(heads/cordon/w(-|$)|cordon/w/)[\\w./-]*\\z",
                                           tip->ref, G_REGEX_RAW, 0));
        g_assert_null(strstr(tip->ref, "/../"));
        g_assert_true(cordon_is_object_id(tip->object) && !tip->applied);
    }
}

static void as_set(const json_t *manifest)
{
    g_autoptr(CordonChanges) changes = cordon_set_read(manifest, "/set", "w", "/project", NULL);

    if (changes == NULL)
        return;
    g_assert_cmpstr(changes->project, ==, "/project");
    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        g_assert_true(cordon_change_path_check(change->path, NULL) && !change->applied);
        g_assert_true(cordon_changes_find(changes, change->path) == change);
        g_assert_cmpuint(change->mode[CORDON_NEW], ==,
                         cordon_mode_simplify(change->mode[CORDON_NEW]));
        g_assert_cmpuint(change->number, <, changes->files->len);
        g_assert_true(change->part[CORDON_OLD] == NULL && change->part[CORDON_NEW] == NULL);
        g_assert_true(change->rename == NULL ||
                      (change->rename->from == change) != (change->rename->to == change));
    }
    for (guint i = 0; i < changes->repositories->len; i++)
        check_tips(changes->repositories->pdata[i]);

    /* What is stored must pass again, and can be summed up. */
    g_autoptr(json_t) stored = cordon_manifest_new(changes);
    g_autoptr(CordonChanges) again = cordon_set_read(stored, "/set", "w", "/project", NULL);
    g_assert_true(again != NULL || changes->incomplete != NULL);
    g_free(cordon_changes_describe(changes, TRUE));
}

static CordonChanges *two_files(void)
{
    CordonChanges *changes = cordon_changes_alloc("w", "/set", "/project");

    cordon_changes_add(changes, "a")->held = g_strdup("runs");
    cordon_changes_add(changes, "b");
    g_hash_table_insert(changes->held_in_commits, g_strdup("c"), g_strdup("runs"));
    return changes;
}

static void as_verdicts(const json_t *manifest)
{
    g_autoptr(CordonChanges) changes = two_files();

    cordon_set_take_verdicts(changes, manifest, NULL);
    g_assert_nonnull(cordon_changes_find(changes, "a")->held);
    g_assert_true(g_hash_table_contains(changes->held_in_commits, "c"));
    g_assert_cmpuint(changes->files->len, ==, 2);
}

static void as_output(const guint8 *data, size_t size)
{
    g_autoptr(CordonChanges) changes = two_files();
    g_autoptr(GBytes) output = g_bytes_new_static(data, size);
    g_autoptr(GArray) parts = cordon_set_split_patch(changes, output, NULL);
    g_autoptr(GPtrArray) paths = cordon_set_read_paths(output, NULL);
    g_auto(GStrv) places = cordon_set_read_places(output, 2, NULL);
    guint edits;
    g_autoptr(GArray) hunks = cordon_set_read_hunks(output, &edits, NULL);

    g_assert_true(places == NULL || g_strv_length(places) == 2);
    for (guint i = 0; parts != NULL && i < parts->len; i++) {
        const CordonPart *part = &g_array_index(parts, CordonPart, i);

        g_assert_true(part->start >= (const char *)data &&
                      part->size <= size - (gsize)(part->start - (const char *)data));
    }
    for (guint i = 0; hunks != NULL && i < hunks->len; i++) {
        const CordonHunk *hunk = &g_array_index(hunks, CordonHunk, i);

        g_assert_true(hunk->count > 0 && hunk->count <= edits &&
                      hunk->first <= edits - hunk->count);
        g_assert_true(edits <= size && (hunk->count == 1 || hunk->count < hunks->len - i));
        g_assert_true(hunk->text.size <= size - (gsize)(hunk->text.start - (const char *)data));
    }
    for (guint i = 0; paths != NULL && i < paths->len; i++)
        g_assert_true(cordon_change_path_is_plain(paths->pdata[i]));
}

static void as_landing(const guint8 *data, size_t size)
{
    g_autoptr(GBytes) output = g_bytes_new_static(data, size);
    g_autoptr(CordonLanding) landing = cordon_landing_read(output, NULL);
    g_autoptr(GPtrArray) paths = landing != NULL ? cordon_path_keys(landing->entries) : NULL;

    if (landing == NULL)
        return;
    g_assert_true(cordon_is_object_id(landing->commit) && landing->result < CORDON_LANDING_RESULTS);
    for (guint i = 0; i < paths->len; i++) {
        const char *text = g_hash_table_lookup(landing->entries, paths->pdata[i]);

        g_assert_true(cordon_change_path_check(paths->pdata[i], NULL));
        g_assert_cmpuint(strspn(text, "0123456789abcdef \n"), ==, strlen(text));
    }
    for (guint i = 0; i < landing->rerouted->len; i++) {
        const CordonRerouted *file = landing->rerouted->pdata[i];
        guint32 mode = file->version[CORDON_IN_MERGE].mode;

        g_assert_true(cordon_change_path_check(file->path, NULL));
        g_assert_true(mode == cordon_mode_simplify(mode) && !S_ISDIR(mode));
    }
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_autoptr(json_t) json = json_loadb((const char *)data, size, 0, NULL);

    as_outcome(json);
    as_set(json);
    as_verdicts(json);
    as_output(data, size);
    as_landing(data, size);
    return 0;
}
