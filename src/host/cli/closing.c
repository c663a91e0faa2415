#include "cli/closing.h"

#include "base/error.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/gate.h"
#include "cli/pick.h"
#include "cli/result.h"
#include "cli/show.h"
#include "client/removal.h"
#include "print/print.h"
#include "review/kept.h"
#include "review/stored.h"

#include <unistd.h>

#define HELD_SHOWN 8

static void say_closed(const CordonClosing *closing, gint64 tokens)
{
    const CordonChanges *changes = closing->changes;
    guint refused = closing->refused;
    g_autofree char *summary = changes != NULL ? cordon_changes_describe(changes, TRUE) : NULL;
    g_autoptr(GString) line = g_string_new(closing->workspace->name);
    g_auto(CordonScreen) screen = cordon_screen_new(STDERR_FILENO);

    if (closing->whole && closing->live)
        g_string_append_printf(line, " closed. Still waiting: %s.",
                               changes != NULL && cordon_changes_pending(changes) ? summary
                                                                                  : "nothing");
    else if (closing->whole)
        g_string_append_printf(line, " closed. %s.", summary != NULL ? summary : "No changes");
    else
        g_string_append_printf(line, " is interrupted. Collected so far: %s.",
                               cordon_changes_pending(changes) ? summary : "nothing");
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
    if (closing->answer != CORDON_ANSWER_DISCARD)
        cordon_gate_warn(changes);
}

/* A job in the background would be stopped by asking. */
static gboolean can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp();
}

#define CHOICES "[y]es  [b]ranch only  [d]iff  [p]ick  [x] discard  [K]eep for later "

/* The guest chose the branch, and it may be one of the user's. */
static char *word_question(const CordonChanges *changes, const CordonTip *tip)
{
    g_autofree char *branch = tip != NULL ? cordon_merging_find_switch(changes, tip) : NULL;
    g_autofree char *shown = branch != NULL ? cordon_text_escape(branch) : NULL;

    if (shown != NULL)
        return g_strdup_printf("Apply? [m]erge into %s and switch to it  " CHOICES, shown);
    return g_strdup(tip != NULL ? "Apply? [m]erge  " CHOICES : "Apply? " CHOICES);
}

static char ask(const CordonChanges *changes, GError **error)
{
    const char *const answers[] = { "merge", "yes",  "branch", "diff", "pick",
                                    "x",     "keep", "no",     NULL };
    const CordonTip *tip = cordon_changes_find_head(changes);

    for (;;) {
        g_auto(CordonScreen) screen = cordon_screen_new(STDERR_FILENO);
        g_autofree char *question = word_question(changes, tip);
        char answer = cordon_gate_ask(question, tip != NULL ? answers : answers + 1);

        if (answer != 'd' || !cordon_show_all(&screen, changes, error))
            return answer;
        cordon_screen_flush(&screen);
    }
}

static gboolean act(const CordonClosing *closing, char answer, json_t *outcome, GError **error)
{
    CordonChanges *changes = closing->changes;

    if (answer == 'y' || answer == 'b' || answer == 'm')
        return cordon_gate_apply(
            changes, &(CordonApplyOptions){ .merge = answer == 'm', .branch_only = answer == 'b' },
            outcome, error);
    if (answer == 'p')
        return cordon_pick(changes, STDERR_FILENO, outcome, error);
    if (answer == 'x')
        return cordon_removal_discard_changes(closing->workspace, error);
    cordon_say(
        "Kept. See the changes with `cordon diff %s`, and write them with `cordon apply %s`.",
        changes->name, changes->name);
    return TRUE;
}

static json_t *describe(const CordonChanges *changes)
{
    CordonTotals totals =
        changes != NULL ? cordon_changes_totals(changes, FALSE) : (CordonTotals){ 0 };
    g_autoptr(GPtrArray) held = changes != NULL ? cordon_changes_held_paths(changes) : NULL;
    json_t *outcome = cordon_gate_outcome_new();

    json_object_update_new(
        outcome,
        json_pack("{s:i, s:i, s:o, s:o, s:o, s:b}", "files", totals.files, "commits",
                  totals.commits, "held", cordon_gate_names(held), "left_behind",
                  cordon_gate_names(changes != NULL ? changes->left_behind : NULL), "warnings",
                  cordon_gate_names(changes != NULL ? changes->warnings : NULL), "pending", FALSE));
    json_object_set_new(outcome, "patches", json_integer(totals.patches));
    return outcome;
}

static char choose(const CordonClosing *closing, GError **error)
{
    if (closing->answer != CORDON_ANSWER_ASK)
        return closing->answer == CORDON_ANSWER_APPLY ? 'y' : 'x';
    return closing->whole && can_ask() ? ask(closing->changes, error) : 'k';
}

/* A merge that is refused has changed nothing, and one of the other answers may do. */
static gboolean decide(const CordonClosing *closing, json_t *outcome, GError **error)
{
    CordonClosing now = *closing;
    g_autoptr(CordonChanges) stored = NULL;

    for (;;) {
        g_autoptr(GError) failure = NULL;
        char choice = choose(&now, &failure);

        if (failure == NULL && act(&now, choice, outcome, &failure))
            return TRUE;
        if (choice != 'm' || cordon_error_code(failure) == CORDON_ERROR_FAILED) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        cordon_say("%s", failure->message);
        g_clear_pointer(&stored, cordon_changes_free);
        now.changes = stored = cordon_changes_load(closing->workspace->name, error);
        if (stored == NULL)
            return FALSE;
    }
}

gboolean cordon_closing(const CordonClosing *closing, json_t *result, GError **error)
{
    const CordonChanges *changes = closing->changes;
    g_autoptr(json_t) outcome = describe(changes);
    g_autofree char *folder = cordon_changes_folder(closing->workspace->name);

    cordon_result_add_details(outcome, changes);
    json_object_set(result, "changes", outcome);
    say_closed(closing, cordon_json_int(result, "tokens"));
    if (changes == NULL || !cordon_changes_pending(changes))
        return closing->answer != CORDON_ANSWER_DISCARD ||
               (cordon_changes_discard(closing->workspace->name, error) &&
                cordon_kept_discard(closing->workspace->name, closing->workspace->created, error));

    gboolean ok = decide(closing, outcome, error);
    json_object_set_new(outcome, "pending", json_boolean(g_file_test(folder, G_FILE_TEST_IS_DIR)));
    return ok;
}
