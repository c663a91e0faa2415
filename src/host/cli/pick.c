/* The interactive review. Nothing is written until the last answer, and then all at once. */
#include "cli/pick.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/gate.h"
#include "cli/show.h"
#include "print/print.h"
#include "review/judge.h"

typedef struct {
    const CordonChanges *changes;
    const CordonPatch *patch;
    CordonScreen *screen;
    GHashTable *chosen;
    gboolean with_commits; /* there are commits pending */
    gboolean all, stopped, cancelled;
} Picker;

static gboolean show_path(Picker *picker, const char *path, const CordonChange *change,
                          GError **error)
{
    g_string_append_c(picker->screen->text, '\n');
    if (change != NULL &&
        !cordon_show_change(picker->screen, picker->patch, picker->changes, change, error))
        return FALSE;
    /* An approval covers the commits too, and their version may not be the one just shown. */
    if (picker->with_commits && g_hash_table_contains(picker->changes->held_in_commits, path) &&
        !cordon_show_commits(picker->screen, picker->changes, path, error))
        return FALSE;
    cordon_screen_flush(picker->screen);
    return TRUE;
}

static gboolean offer(Picker *picker, const char *path, const char *progress, GError **error)
{
    const CordonChange *change = cordon_changes_find(picker->changes, path);
    gboolean held =
        (change != NULL && change->held != NULL) ||
        (picker->with_commits && g_hash_table_contains(picker->changes->held_in_commits, path));
    g_autofree char *shown = cordon_text_escape(path);
    g_autofree char *question = g_strdup_printf(
        "%s %s %s? [y]es  [N]o  %s[d]iff again  [q]uit here  [c]ancel all ", progress,
        held ? "Approve held" : "Apply", shown, held ? "" : "[a]ll the rest  ");
    char answer = picker->all && !held ? 'y' : 'd';

    while (answer == 'd') {
        if (!show_path(picker, path, change, error))
            return FALSE;
        answer = cordon_gate_ask(
            question, CORDON_STRV("yes", "no", "diff", "quit", "cancel", held ? NULL : "all"));
    }
    if (answer == 'y' || answer == 'a')
        g_hash_table_add(picker->chosen, (gpointer)path);
    picker->all |= answer == 'a';
    picker->stopped = answer == 'q';
    picker->cancelled = answer == 'c' || answer == 0;
    return TRUE;
}

/* Returns: held files, then those held only in the commits, then the rest. */
static GPtrArray *list_paths(const Picker *picker)
{
    g_autoptr(GPtrArray) order = cordon_show_order(picker->changes);
    g_autoptr(GPtrArray) in_commits = cordon_path_keys(picker->changes->held_in_commits);
    GPtrArray *paths = g_ptr_array_new();
    guint next = 0;

    for (; next < order->len && ((CordonChange *)order->pdata[next])->held != NULL; next++)
        g_ptr_array_add(paths, ((CordonChange *)order->pdata[next])->path);
    for (guint i = 0; picker->with_commits && i < in_commits->len; i++) {
        const CordonChange *change = cordon_changes_find(picker->changes, in_commits->pdata[i]);
        if (change == NULL || change->held == NULL)
            g_ptr_array_add(paths, in_commits->pdata[i]);
    }
    for (; next < order->len; next++) {
        char *path = ((CordonChange *)order->pdata[next])->path;
        if (!picker->with_commits || !g_hash_table_contains(picker->changes->held_in_commits, path))
            g_ptr_array_add(paths, path);
    }
    return paths;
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
    picker->cancelled = answer == 'c' || answer == 0;
    return TRUE;
}

gboolean cordon_pick(CordonChanges *changes, int fd, json_t *outcome, GError **error)
{
    /* A yes is an approval, so each question must show the verdict as it is now. */
    if (!cordon_judge(changes, error))
        return FALSE;

    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, FALSE, error);
    g_auto(CordonScreen) screen = cordon_screen_new(fd);
    g_autoptr(GHashTable) chosen = g_hash_table_new(cordon_hash_string, g_str_equal);
    Picker picker = { changes, patch, &screen, chosen,
                      cordon_changes_totals(changes, TRUE).tips > 0 };
    g_autoptr(GPtrArray) paths = list_paths(&picker);
    gboolean commits_wanted = FALSE;

    if (patch == NULL)
        return FALSE;
    for (guint i = 0; i < paths->len && !picker.stopped && !picker.cancelled; i++) {
        g_autofree char *progress = g_strdup_printf("(%u/%u)", i + 1, paths->len);
        if (!offer(&picker, paths->pdata[i], progress, error))
            return FALSE;
    }
    if (picker.with_commits && !picker.stopped && !picker.cancelled &&
        !offer_commits(&picker, &commits_wanted, error))
        return FALSE;
    if (picker.cancelled) {
        cordon_say("Nothing was applied.");
        return TRUE;
    }
    return cordon_gate_apply(
        changes, &(CordonApplyOptions){ .chosen = chosen, .no_commits = !commits_wanted }, outcome,
        error);
}
