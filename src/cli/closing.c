#include "cli/closing.h"

#include "base/error.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/gate.h"
#include "cli/show.h"

#include <unistd.h>

#define HELD_SHOWN 8

static void say_closed(const char *name, const CordonChanges *changes, guint refused, gint64 tokens)
{
    g_autofree char *summary = changes != NULL ? cordon_changes_describe(changes, TRUE) : NULL;
    g_autoptr(GString) line = g_string_new(NULL);
    g_auto(CordonScreen) screen = cordon_screen_new(STDERR_FILENO);

    g_string_printf(line, "%s closed. %s.", name, summary != NULL ? summary : "No changes");
    if (changes != NULL && changes->n_left_behind > 0)
        g_string_append_printf(line, " %u ignored or cache path%s left behind.",
                               changes->n_left_behind, cordon_text_plural(changes->n_left_behind));
    if (tokens > 0)
        g_string_append_printf(line, " %" G_GINT64_FORMAT " tokens used.", tokens);
    if (refused > 0)
        g_string_append_printf(line, " %u connection%s refused.", refused,
                               cordon_text_plural(refused));
    cordon_say("%s", line->str);
    if (changes == NULL)
        return;
    cordon_show_held(&screen, changes, HELD_SHOWN);
    cordon_screen_flush(&screen);
    cordon_gate_warn(changes);
}

/* A job in the background would be stopped by asking. */
static gboolean can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static char ask(const CordonChanges *changes, GError **error)
{
    for (;;) {
        g_auto(CordonScreen) screen = cordon_screen_new(STDERR_FILENO);
        char answer = cordon_gate_ask(
            "Apply? [y]es  [b]ranch only  [d]iff  [p]ick  [x] discard  [K]eep for later ",
            CORDON_STRV("yes", "branch", "diff", "pick", "x", "keep", "no"));

        if (answer != 'd' || !cordon_show_all(&screen, changes, error))
            return answer;
        cordon_screen_flush(&screen);
    }
}

static gboolean act(CordonChanges *changes, char answer, json_t *outcome, GError **error)
{
    if (answer == 'y' || answer == 'b')
        return cordon_gate_apply(changes, &(CordonApplyOptions){ .branch_only = answer == 'b' },
                                 outcome, error);
    if (answer == 'p')
        return cordon_gate_pick(changes, STDERR_FILENO, outcome, error);
    if (answer == 'x')
        return cordon_gate_discard(changes->name, error);
    cordon_say(
        "Kept. See the changes with `cordon diff %s`, and write them with `cordon apply %s`.",
        changes->name, changes->name);
    return TRUE;
}

static json_t *describe(const CordonChanges *changes)
{
    CordonTotals totals =
        changes != NULL ? cordon_changes_totals(changes, FALSE) : (CordonTotals){ 0 };

    return json_pack("{s:i, s:i, s:i, s:[], s:[], s:b}", "files", totals.files, "commits",
                     totals.commits, "left_behind", changes != NULL ? changes->n_left_behind : 0,
                     "applied", "branches", "pending", FALSE);
}

gboolean cordon_closing(const char *name, CordonChanges *changes, guint refused,
                        CordonAnswer answer, json_t *result, GError **error)
{
    g_autoptr(json_t) outcome = describe(changes);
    g_autofree char *folder = cordon_changes_folder(name);
    g_autoptr(GError) failure = NULL;

    if (result != NULL)
        json_object_set(result, "changes", outcome);
    say_closed(name, changes, refused, cordon_json_int(result, "tokens"));
    if (changes == NULL || !cordon_changes_pending(changes))
        return TRUE;

    char choice = answer == CORDON_ANSWER_APPLY     ? 'y'
                  : answer == CORDON_ANSWER_DISCARD ? 'x'
                  : can_ask()                       ? ask(changes, &failure)
                                                    : 'k';
    if (failure == NULL)
        act(changes, choice, outcome, &failure);
    json_object_set_new(outcome, "pending", json_boolean(g_file_test(folder, G_FILE_TEST_IS_DIR)));
    if (failure == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}
