#include "cli/gate.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/show.h"
#include "client/events.h"
#include "print/print.h"
#include "review/kept.h"

#include <string.h>
#include <termios.h>
#include <unistd.h>

#define NAMES_SHOWN 8
#define REFS_SHOWN 20
#define NAMES_RECORDED 1000

char cordon_gate_ask(const char *question, const char *const *answers)
{
    for (;;) {
        char line[128];

        /* Whatever was typed ahead, or sent by the terminal on a guest's request, is no answer. */
        tcflush(STDIN_FILENO, TCIFLUSH);
        cordon_write_all(STDERR_FILENO, question, strlen(question));

        gssize length = read(STDIN_FILENO, line, sizeof line - 1);
        if (length <= 0) {
            cordon_write_all(STDERR_FILENO, "\n", 1);
            return 0;
        }
        line[length] = '\0';
        g_strstrip(line);
        if (*line == '\0')
            return '\n';
        for (guint i = 0; answers[i] != NULL; i++) {
            if (g_ascii_strcasecmp(line, answers[i]) == 0 ||
                (line[1] == '\0' && g_ascii_tolower(*line) == *answers[i]))
                return *answers[i];
        }
    }
}

static json_t *names_to_json(const GPtrArray *names, guint limit)
{
    json_t *array = json_array();

    for (guint i = 0; i < MIN(names->len, limit); i++)
        json_array_append_new(array, cordon_json_from_bytes(names->pdata[i]));
    return array;
}

json_t *cordon_gate_names(const GPtrArray *names)
{
    return names != NULL ? names_to_json(names, G_MAXUINT) : json_array();
}

char *cordon_gate_join(const GPtrArray *names)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < MIN(names->len, NAMES_SHOWN); i++) {
        g_string_append(text, i > 0 ? ", " : "");
        cordon_text_append_escaped(text, names->pdata[i], strlen(names->pdata[i]), NULL);
    }
    if (names->len > NAMES_SHOWN)
        g_string_append_printf(text, " and %u more", names->len - NAMES_SHOWN);
    return g_string_free(text, FALSE);
}

static void say_list(const char *heading, const GPtrArray *names)
{
    g_autofree char *text = cordon_gate_join(names);

    if (names->len > 0)
        cordon_say("%s: %s", heading, text);
}

static void say_left_behind(const CordonChanges *changes)
{
    g_autofree char *names = cordon_gate_join(changes->left_behind);
    g_autoptr(GPtrArray) dropped = cordon_kept_list_dropped(changes);

    if (dropped->len == changes->left_behind->len) {
        cordon_say("Left behind: %s. Caches and large files come back only with `run --out PATH`.",
                   names);
        return;
    }
    cordon_say("Left behind: %s. To have one, run `cordon apply %s --out PATH`.", names,
               changes->name);
    say_list("Of those, only `run --out PATH` brings back", dropped);
}

void cordon_gate_warn(const CordonChanges *changes)
{
    if (changes->left_behind->len > 0)
        say_left_behind(changes);
    for (guint i = 0; i < changes->warnings->len; i++) {
        g_autofree char *shown = cordon_text_escape(changes->warnings->pdata[i]);

        cordon_say("%s", shown);
    }
}

static void say_refs(const CordonChanges *changes, const CordonApplied *applied)
{
    for (guint i = 0; i < MIN(applied->refs->len, REFS_SHOWN); i++) {
        const CordonPlaced *placed = applied->refs->pdata[i];
        g_autofree char *folder = cordon_text_escape(placed->home);
        g_autofree char *quoted = g_shell_quote(folder);
        g_autofree char *in = *folder != '\0' ? g_strconcat(" -C ", quoted, NULL) : g_strdup("");

        cordon_say("Kept: git%s %s %s", in, cordon_tip_kinds[placed->kind].use, placed->name);
    }
    if (applied->refs->len > REFS_SHOWN)
        cordon_say("and %u more: git for-each-ref refs/cordon", applied->refs->len - REFS_SHOWN);
    if (applied->patches > 0)
        cordon_say("Kept as patches: cordon diff --commits %s", changes->name);
}

static json_t *refs_to_json(const CordonApplied *applied)
{
    json_t *array = json_array();

    for (guint i = 0; applied->refs != NULL && i < applied->refs->len; i++) {
        const CordonPlaced *placed = applied->refs->pdata[i];

        json_array_append_new(array, json_pack("{s:s, s:s, s:o}", "name", placed->name, "kind",
                                               cordon_tip_kinds[placed->kind].name, "repository",
                                               cordon_json_from_bytes(placed->home)));
    }
    return array;
}

static gboolean did_merge(const CordonApplied *applied)
{
    return applied->landed != NULL && applied->landed->result != CORDON_LANDING_UP_TO_DATE;
}

static gboolean did_something(const CordonApplied *applied)
{
    return applied->applied->len + applied->branches->len + applied->refs->len + applied->patches >
               0 ||
           did_merge(applied);
}

static gboolean has_switched(const CordonLanded *landed)
{
    return g_strcmp0(landed->branch, landed->previous) != 0;
}

static void say_landed(const CordonChanges *changes, const CordonLanded *landed)
{
    const char *place = landed->branch != NULL ? landed->branch : "the detached HEAD";
    g_autofree char *named =
        landed->guest_branch != NULL ? cordon_text_escape(landed->guest_branch) : NULL;

    if (has_switched(landed) && g_strcmp0(landed->branch, landed->guest_branch) != 0)
        cordon_say(
            "Switched to the branch %s, as the guest's name for it is taken or unfit: %.200s",
            place, named);
    else if (has_switched(landed))
        cordon_say("Switched to the branch %s.", place);

    if (landed->result == CORDON_LANDING_UP_TO_DATE)
        cordon_say("The commits of %s are on %s already.", changes->name, place);
    else if (landed->result == CORDON_LANDING_CONFLICTS)
        cordon_say(
            "The merge into %s is open. Resolve it, `git add` and `git commit`; or `cordon undo`.",
            place);
    else
        cordon_say("Merged the commits of %s into %s, by %s, now at %.12s.", changes->name, place,
                   landed->result == CORDON_LANDING_FAST_FORWARD ? "fast-forward"
                                                                 : "a merge commit",
                   landed->commit);
    if (landed->has_both)
        cordon_say(
            "The guest rewrote commits that you have, so the history now has both versions.");
    if (landed->replacement != NULL)
        cordon_say("To keep only the guest's: git reset --soft %.12s", landed->replacement);
    if (landed->is_new && landed->result != CORDON_LANDING_CONFLICTS)
        cordon_say("To open a pull request: git push -u origin %s", place);
}

static json_t *landed_to_json(const CordonLanded *landed)
{
    static const char *const results[CORDON_LANDING_RESULTS] = { "up-to-date", "fast-forward",
                                                                 "merge-commit", "conflicts" };

    if (landed == NULL)
        return json_null();
    return json_pack("{s:s, s:o, s:s, s:b, s:o, s:o}", "result", results[landed->result], "branch",
                     cordon_json_from_bytes(landed->branch), "commit", landed->commit, "switched",
                     has_switched(landed), "previous_branch",
                     cordon_json_from_bytes(landed->previous), "guest_branch",
                     cordon_json_from_bytes(landed->guest_branch));
}

/* A rename is one file, as in the summary of the set. */
static guint count_files(const CordonChanges *changes, const GPtrArray *paths)
{
    g_autoptr(GHashTable) set = cordon_change_path_table(NULL);

    for (guint i = 0; i < paths->len; i++)
        g_hash_table_add(set, g_strdup(paths->pdata[i]));
    for (guint i = 0; i < changes->renames->len; i++) {
        const CordonRename *rename = changes->renames->pdata[i];

        if (g_hash_table_contains(set, rename->to->path))
            g_hash_table_remove(set, rename->from->path);
    }
    return g_hash_table_size(set);
}

static void say_applied(const CordonChanges *changes, const CordonApplied *applied,
                        const CordonApplyOptions *options)
{
    gboolean branch_only = options->branch_only;
    guint count = count_files(changes, applied->applied);

    if (count > 0)
        cordon_say("%s %u file%s from %s. `cordon undo` takes this back.",
                   branch_only ? "Committed" : "Applied", count, cordon_text_plural(count),
                   changes->name);
    else if (!did_something(applied))
        cordon_say("Nothing was applied.");
    say_list("Merged with your edits", applied->merged);
    say_list("Resolve the conflict markers in", applied->marked);
    say_list(applied->landed != NULL ? "The guest's branches are kept as" : "Commits are on",
             applied->branches);
    if (applied->can_merge)
        cordon_say("To put them on your own branch: cordon apply %s --merge", changes->name);
    if (applied->landed != NULL)
        say_landed(changes, applied->landed);
    else if (options->merge)
        cordon_say("The guest's HEAD has no commits to merge.");
    say_refs(changes, applied);
    say_list("Warning: the branch includes edits that you had not committed, in",
             applied->user_edits);
    if (branch_only && applied->branches->len > 0)
        cordon_say("To open a pull request: git push -u origin %s",
                   (char *)applied->branches->pdata[0]);
    say_list("Still pending", applied->skipped);
    say_list("Commits wait for approval of", applied->awaited);
    if (applied->held->len == 0)
        return;

    g_auto(CordonScreen) screen = cordon_screen_new(STDERR_FILENO);
    cordon_show_held(&screen, changes, NAMES_SHOWN);
    cordon_screen_flush(&screen);
    cordon_say(
        "Held files%s stay pending: `cordon review %s`, or `cordon apply %s%s --approve PATH`.",
        cordon_changes_totals(changes, TRUE).tips > 0 ? ", and the commits that have them," : "",
        changes->name, changes->name, branch_only ? " --branch" : "");
}

static void describe(const CordonApplied *applied, json_t *outcome)
{
    const struct {
        const char *key;
        const GPtrArray *names;
    } lists[] = {
        { "applied", applied->applied },   { "merged", applied->merged },
        { "marked", applied->marked },     { "held", applied->held },
        { "skipped", applied->skipped },   { "conflicts", applied->conflicts },
        { "branches", applied->branches }, { "staged", applied->staged },
        { "awaited", applied->awaited },   { "user_edits", applied->user_edits },
        { "approved", applied->approved },
    };

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        json_object_set_new(outcome, lists[i].key, cordon_gate_names(lists[i].names));
    json_object_update_new(outcome,
                           json_pack("{s:o, s:i, s:o}", "refs", refs_to_json(applied), "patches",
                                     applied->patches, "merge", landed_to_json(applied->landed)));
}

json_t *cordon_gate_outcome_new(void)
{
    json_t *outcome = json_object();

    describe(&(CordonApplied){ 0 }, outcome);
    return outcome;
}

static gboolean fail_refused(const CordonChanges *changes, const CordonApplied *applied,
                             GError **error)
{
    gboolean awaits = applied->awaited->len > 0;
    g_autofree char *names = cordon_gate_join(awaits ? applied->awaited : applied->skipped);

    return cordon_fail_as(
        error, CORDON_ERROR_CONFLICT,
        awaits ? "nothing was applied: the merge would bring held files: %s. See them with `cordon "
                 "diff %s --commits`, and add --approve PATH for each"
               : "nothing was applied: commits land whole, and they change what you left out: %s. "
                 "Take that too, or use `cordon apply %s` without --merge",
        names, changes->name);
}

static gboolean fail_twins(const CordonChanges *changes, const CordonApplied *applied,
                           GError **error)
{
    g_autofree char *names = cordon_gate_join(applied->twins);

    return cordon_fail_as(
        error, CORDON_ERROR_CONFLICT,
        "nothing was applied: this file system cannot keep apart %s, which differ "
        "only in letter case or Unicode form. Go on with `cordon apply %s` and "
        "--skip PATH or --branch",
        names, changes->name);
}

static gboolean fail_conflicts(const CordonChanges *changes, const CordonApplied *applied,
                               const CordonApplyOptions *options, GError **error)
{
    g_autofree char *names =
        cordon_gate_join(applied->staged->len > 0 ? applied->staged : applied->conflicts);

    if (applied->staged->len > 0)
        return cordon_fail_as(error, CORDON_ERROR_CONFLICT,
                              "nothing was applied: what you have staged is in the way of the "
                              "merge: %s. Commit or unstage it first",
                              names);
    if (options->merge)
        return cordon_fail_as(error, CORDON_ERROR_CONFLICT,
                              "nothing was applied: your own changes conflict in %s. Go on with "
                              "`cordon apply %s` and %s--branch",
                              names, changes->name,
                              applied->markable ? "--merge --markers, or " : "");
    return cordon_fail_as(
        error, CORDON_ERROR_CONFLICT,
        "nothing was applied: your own changes conflict in %s. Go on with `cordon apply %s` "
        "and %s--skip PATH or --branch",
        names, changes->name, applied->markable ? "--markers, " : "");
}

gboolean cordon_gate_apply(CordonChanges *changes, const CordonApplyOptions *options,
                           json_t *outcome, GError **error)
{
    g_autoptr(CordonApplied) applied = cordon_apply(changes, options, error);

    if (applied == NULL)
        return FALSE;
    if (outcome != NULL)
        describe(applied, outcome);
    if (applied->refused)
        return fail_refused(changes, applied, error);
    if (applied->twins->len > 0)
        return fail_twins(changes, applied, error);
    if (applied->conflicts->len > 0)
        return fail_conflicts(changes, applied, options, error);
    if (did_something(applied))
        cordon_event_outcome(changes->name, "apply",
                             json_pack("{s:o, s:o, s:i, s:o}", "merge",
                                       landed_to_json(applied->landed), "files",
                                       names_to_json(applied->applied, NAMES_RECORDED), "count",
                                       applied->applied->len, "branches",
                                       names_to_json(applied->branches, NAMES_RECORDED)));
    say_applied(changes, applied, options);
    return TRUE;
}
