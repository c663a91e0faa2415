/*
 * The interactive review. Nothing is written until the last answer, and then all at once.
 *
 * A question is about a group: one file, or all that are held for the same reasons. A rename is one
 * file, known by its new path.
 */
#include "cli/pick.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "changes/parts.h"
#include "cli/gate.h"
#include "cli/pick-hunks.h"
#include "print/print.h"
#include "review/hunks.h"
#include "review/judge.h"

#include <string.h>

typedef struct {
    CordonChanges *changes;
    const CordonPatch *patch;
    CordonScreen *screen;
    GHashTable *chosen;    /* path -> the reasons that it was approved for, or "" */
    gboolean with_commits; /* there are commits pending */
    gboolean by_hunk;
    gboolean all, stopped, cancelled;
} Picker;

/* Returns: (nullable): the path that @path was renamed from. */
static const char *source_of(const Picker *picker, const char *path)
{
    const CordonChange *change = cordon_changes_find(picker->changes, path);
    const CordonRename *rename = change != NULL ? cordon_change_pending_rename(change) : NULL;

    return rename != NULL && rename->to == change ? rename->from->path : NULL;
}

static const char *reason_in_commits(const Picker *picker, const char *path)
{
    return picker->with_commits ? g_hash_table_lookup(picker->changes->held_in_commits, path)
                                : NULL;
}

static void add_reason(GString *reasons, const char *reason)
{
    if (reason != NULL && strstr(reasons->str, reason) == NULL)
        g_string_append_printf(reasons, "%s%s", reasons->len > 0 ? "; " : "", reason);
}

/* Returns: all that a yes to @path would approve, or "". */
static char *find_reasons(const Picker *picker, const char *path)
{
    GString *reasons = g_string_new(NULL);

    for (; path != NULL; path = source_of(picker, path)) {
        const CordonChange *change = cordon_changes_find(picker->changes, path);

        add_reason(reasons, change != NULL && !change->applied ? change->held : NULL);
        add_reason(reasons, reason_in_commits(picker, path));
    }
    return g_string_free(reasons, FALSE);
}

static void choose(Picker *picker, const char *path, const char *reasons)
{
    for (; path != NULL; path = source_of(picker, path))
        g_hash_table_insert(picker->chosen, (gpointer)path, g_strdup(reasons));
}

static void heed(Picker *picker, char answer)
{
    picker->stopped = answer == 'q';
    picker->cancelled = answer == 'c' || answer == 0;
}

static gboolean goes_on(const Picker *picker)
{
    return !picker->stopped && !picker->cancelled;
}

static gboolean show_path(Picker *picker, const char *path, GError **error)
{
    const CordonChange *change = cordon_changes_find(picker->changes, path);

    g_string_append_c(picker->screen->text, '\n');
    if (change != NULL &&
        !cordon_show_change(picker->screen, picker->patch, picker->changes, change, error))
        return FALSE;
    /* An approval covers the commits too, and their version may not be the one just shown. */
    for (; path != NULL; path = source_of(picker, path)) {
        if (reason_in_commits(picker, path) != NULL &&
            !cordon_show_commits(picker->screen, picker->changes, path, error))
            return FALSE;
    }
    return TRUE;
}

/* Shows all of @paths, and asks until the answer is not to show them again. */
static gboolean show_and_ask(Picker *picker, const char *const *paths, const char *question,
                             const char *const *answers, char *answer, GError **error)
{
    do {
        for (const char *const *path = paths; *path != NULL; path++) {
            if (!show_path(picker, *path, error))
                return FALSE;
        }
        cordon_screen_flush(picker->screen);
        *answer = cordon_gate_ask(question, answers);
    } while (*answer == 'd');
    heed(picker, *answer);
    return TRUE;
}

static gboolean offer_hunks(Picker *picker, CordonChange *change, const char *reasons,
                            gboolean seen, GError **error)
{
    CordonHunkChoice choice;

    if (!cordon_pick_hunks(picker->screen, picker->changes, change, seen, &choice, error))
        return FALSE;
    if (choice.taken)
        choose(picker, change->path, reasons);
    heed(picker, choice.last);
    return TRUE;
}

static char *name_file(const Picker *picker, const char *path)
{
    const char *source = source_of(picker, path);
    g_autofree char *name = source != NULL ? g_strconcat(source, " => ", path, NULL) : NULL;

    return cordon_text_escape(name != NULL ? name : path);
}

static gboolean ask_about_file(Picker *picker, const char *path, const char *progress,
                               gboolean held, gboolean splits, char *answer, GError **error)
{
    const char *answers[8] = { "yes", "no", "diff", "quit", "cancel" }, **more = answers + 5;
    g_autofree char *name = name_file(picker, path);
    g_autofree char *question =
        g_strdup_printf("(%s) %s %s? [y]es  [N]o  %s%s[d]iff again  [q]uit here  [c]ancel all ",
                        progress, held ? "Approve held" : "Apply", name,
                        splits ? "[s]plit into hunks  " : "", held ? "" : "[a]ll the rest  ");

    if (splits)
        *more++ = "split";
    if (!held)
        *more = "all";
    return show_and_ask(picker, CORDON_STRV(path), question, answers, answer, error);
}

static gboolean offer_file(Picker *picker, const char *path, const char *progress, GError **error)
{
    CordonChange *change = cordon_changes_find(picker->changes, path);
    g_autofree char *reasons = find_reasons(picker, path);
    gboolean held = *reasons != '\0', splits = change != NULL && cordon_part_is_possible(change);
    char answer = 'y';

    /* No hunk shows a change of mode, nor what the commits do to a held file. */
    if (picker->by_hunk && !picker->all && splits && !held &&
        change->mode[CORDON_OLD] == change->mode[CORDON_NEW])
        return offer_hunks(picker, change, reasons, FALSE, error);
    if ((held || !picker->all) &&
        !ask_about_file(picker, path, progress, held, splits, &answer, error))
        return FALSE;
    if (answer == 'y' || answer == 'a')
        choose(picker, path, reasons);
    picker->all |= answer == 'a';
    return answer != 's' || offer_hunks(picker, change, reasons, TRUE, error);
}

static gboolean offer_group(Picker *picker, const GPtrArray *group, const char *progress,
                            GError **error)
{
    g_autofree char *reasons = find_reasons(picker, group->pdata[0]);
    g_autofree char *shown = cordon_text_escape(reasons);
    g_autofree char *names = cordon_gate_join(group);
    g_autofree char *question =
        g_strdup_printf("\nHeld: %s\nEach %s.\n(%s) Approve these %u held files? [y]es  [N]o  "
                        "[s]plit into files  [d]iff again  [q]uit here  [c]ancel all ",
                        names, shown, progress, group->len);
    char answer;

    if (!show_and_ask(picker, (const char *const *)group->pdata, question,
                      CORDON_STRV("yes", "no", "split", "diff", "quit", "cancel"), &answer, error))
        return FALSE;
    for (guint i = 0; answer == 'y' && i < group->len; i++)
        choose(picker, group->pdata[i], reasons);
    for (guint i = 0; answer == 's' && i < group->len && goes_on(picker); i++) {
        g_autofree char *within = g_strdup_printf("%s, file %u/%u", progress, i + 1, group->len);

        if (!offer_file(picker, group->pdata[i], within, error))
            return FALSE;
    }
    return TRUE;
}

/* Returns: the path of each pending file, then those that are held only in the commits. */
static GPtrArray *list_paths(const Picker *picker)
{
    g_autoptr(GPtrArray) order = cordon_show_order(picker->screen, picker->changes);
    g_autoptr(GPtrArray) in_commits = cordon_path_keys(picker->changes->held_in_commits);
    GPtrArray *paths = g_ptr_array_new();

    for (guint i = 0; i < order->len; i++)
        g_ptr_array_add(paths, ((CordonChange *)order->pdata[i])->path);
    for (guint i = 0; picker->with_commits && i < in_commits->len; i++) {
        const CordonChange *change = cordon_changes_find(picker->changes, in_commits->pdata[i]);

        if (change == NULL || (change->applied && change->held == NULL))
            g_ptr_array_add(paths, in_commits->pdata[i]);
    }
    return paths;
}

/* Returns: an array of paths for each question, the held ones first. */
static GPtrArray *list_groups(const Picker *picker)
{
    g_autoptr(GPtrArray) paths = list_paths(picker);
    g_autoptr(GHashTable) by_reasons = cordon_change_path_table(NULL);
    GPtrArray *held = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    GPtrArray *others = g_ptr_array_new();

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *reasons = find_reasons(picker, paths->pdata[i]);
        GPtrArray *group = g_hash_table_lookup(by_reasons, reasons);

        if (group == NULL) {
            group = g_ptr_array_new_null_terminated(1, NULL, TRUE);
            g_ptr_array_add(*reasons != '\0' ? held : others, group);
            if (*reasons != '\0')
                g_hash_table_insert(by_reasons, g_steal_pointer(&reasons), group);
        }
        g_ptr_array_add(group, paths->pdata[i]);
    }
    g_ptr_array_extend_and_steal(held, others);
    return held;
}

static gboolean offer_files(Picker *picker, GError **error)
{
    g_autoptr(GPtrArray) groups = list_groups(picker);

    for (guint i = 0; i < groups->len && goes_on(picker); i++) {
        const GPtrArray *group = groups->pdata[i];
        g_autofree char *progress = g_strdup_printf("%u/%u", i + 1, groups->len);

        if (group->len > 1 ? !offer_group(picker, group, progress, error)
                           : !offer_file(picker, group->pdata[0], progress, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean offer_commits(Picker *picker, gboolean *wanted, GError **error)
{
    char answer;

    g_string_append_c(picker->screen->text, '\n');
    if (!cordon_show_branches(picker->screen, picker->changes, error))
        return FALSE;
    do {
        cordon_screen_flush(picker->screen);
        answer =
            cordon_gate_ask("Put these commits on their branch? [y]es  [N]o  [d]iff  [c]ancel all ",
                            CORDON_STRV("yes", "no", "diff", "cancel"));
        if (answer == 'd' && !cordon_show_commits(picker->screen, picker->changes, NULL, error))
            return FALSE;
    } while (answer == 'd');
    *wanted = answer == 'y';
    heed(picker, answer);
    return TRUE;
}

/* Returns: the paths of which only some hunks are chosen. */
static GPtrArray *list_parts(const Picker *picker)
{
    GPtrArray *paths = g_ptr_array_new();

    for (guint i = 0; i < picker->changes->files->len; i++) {
        const CordonChange *change = picker->changes->files->pdata[i];

        if (change->part[CORDON_NEW] != NULL)
            g_ptr_array_add(paths, change->path);
    }
    return paths;
}

/* Returns: (nullable): a chosen file that @trial holds for a reason that nobody has approved. */
static const CordonChange *find_newly_held(const Picker *picker, const CordonChanges *trial)
{
    for (guint i = 0; i < trial->files->len; i++) {
        const CordonChange *change = trial->files->pdata[i];
        const char *approved = g_hash_table_lookup(picker->chosen, change->path);

        if (approved != NULL && !change->applied && change->held != NULL &&
            strstr(approved, change->held) == NULL)
            return change;
    }
    return NULL;
}

static gboolean offer_again(Picker *picker, const CordonChanges *trial, const CordonChange *judged,
                            GError **error)
{
    CordonChange *change = cordon_changes_find(picker->changes, judged->path);
    g_autoptr(CordonPatch) patch = cordon_patch_new(trial, FALSE, error);
    g_autofree char *name = name_file(picker, change->path);
    g_autofree char *question = g_strdup_printf(
        "With the hunks that you chose, %s is held. Approve it? [y]es  [N]o  [c]ancel all ", name);

    g_string_append_c(picker->screen->text, '\n');
    if (patch == NULL || !cordon_show_change(picker->screen, patch, trial, judged, error))
        return FALSE;
    cordon_screen_flush(picker->screen);

    char answer = cordon_gate_ask(question, CORDON_STRV("yes", "no", "cancel"));
    if (answer == 'y') {
        g_hash_table_insert(picker->chosen, change->path, g_strdup(judged->held));
    } else {
        g_hash_table_remove(picker->chosen, change->path);
        cordon_part_drop(change);
    }
    heed(picker, answer);
    return TRUE;
}

/* Hunks can add up to what neither side does, and so can make another file run too. */
static gboolean judge_parts(Picker *picker, GError **error)
{
    for (;;) {
        g_autoptr(GPtrArray) parts = list_parts(picker);

        if (parts->len == 0 || picker->cancelled)
            return TRUE;

        g_autoptr(CordonChanges) trial = cordon_hunks_judge(picker->changes, error);
        const CordonChange *judged = trial != NULL ? find_newly_held(picker, trial) : NULL;
        if (judged == NULL)
            return trial != NULL;
        if (!offer_again(picker, trial, judged, error))
            return FALSE;
    }
}

static gboolean ask_and_apply(Picker *picker, json_t *outcome, GError **error)
{
    gboolean commits_wanted = FALSE;

    if (!offer_files(picker, error) ||
        (picker->with_commits && goes_on(picker) &&
         !offer_commits(picker, &commits_wanted, error)) ||
        !judge_parts(picker, error))
        return FALSE;
    if (picker->cancelled) {
        cordon_say("Nothing was applied.");
        return TRUE;
    }

    const CordonApplyOptions options = { .chosen = picker->chosen, .no_commits = !commits_wanted };
    g_autoptr(GPtrArray) parts = list_parts(picker);
    g_autofree char *names = cordon_gate_join(parts);
    if (!cordon_gate_apply(picker->changes, &options, outcome, error))
        return FALSE;
    if (parts->len > 0)
        cordon_say("Other hunks are still pending in: %s", names);
    return TRUE;
}

static gboolean pick(CordonChanges *changes, int fd, gboolean by_hunk, json_t *outcome,
                     GError **error)
{
    /* A yes is an approval, so each question must show the verdict as it is now. */
    if (!cordon_judge(changes, error))
        return FALSE;

    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, FALSE, error);
    g_auto(CordonScreen) screen = cordon_screen_new(fd);
    g_autoptr(GHashTable) chosen =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, NULL, g_free);
    Picker picker = {
        changes, patch, &screen, chosen, cordon_changes_totals(changes, TRUE).tips > 0, by_hunk
    };
    gboolean ok = patch != NULL && ask_and_apply(&picker, outcome, error);

    for (guint i = 0; i < changes->files->len; i++)
        cordon_part_drop(changes->files->pdata[i]);
    return ok;
}

gboolean cordon_pick(CordonChanges *changes, int fd, json_t *outcome, GError **error)
{
    return pick(changes, fd, FALSE, outcome, error);
}

gboolean cordon_pick_by_hunk(CordonChanges *changes, int fd, GError **error)
{
    return pick(changes, fd, TRUE, NULL, error);
}
