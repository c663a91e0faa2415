#include "cli/live.h"

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "client/keeper.h"
#include "print/print.h"
#include "signals/signals.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void cordon_live_warn(void)
{
    cordon_say("live: the guest's edits reach your files unreviewed, and a dev server or test "
               "runner that watches them will run its code on this machine. Held files wait.");
}

static json_t *names_of(GHashTable *set)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(set);

    return cordon_gate_names(paths);
}

static json_t *describe(const CordonLiveTally *tally)
{
    return json_pack("{so so so so so so sb}", "applied", names_of(tally->applied), "merged",
                     names_of(tally->merged), "sent", names_of(tally->sent), "held",
                     names_of(tally->held), "conflicts", names_of(tally->conflicts), "error",
                     cordon_json_from_bytes(tally->trouble), "ended", tally->ended);
}

static void say_set(const char *heading, GHashTable *set)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(set);
    g_autofree char *names = cordon_gate_join(paths);

    if (paths->len > 0)
        cordon_say("%s: %s", heading, names);
}

static void say_carried(const CordonLiveTally *tally)
{
    say_set("Applied live", tally->applied);
    say_set("Merged with your edits", tally->merged);
    say_set("Sent to the guest", tally->sent);
}

static void say_stuck(const CordonLiveTally *tally)
{
    g_autofree char *trouble = tally->trouble != NULL ? cordon_text_escape(tally->trouble) : NULL;

    say_set("Edited on both sides, so each keeps its own until `cordon apply --markers`",
            tally->conflicts);
    if (trouble != NULL)
        cordon_say("Edits have stopped flowing: %s", trouble);
}

void cordon_live_conclude(const CordonLiveTally *tally, json_t *result)
{
    json_object_set_new(result, "live", describe(tally));
    say_carried(tally);
    if (tally->ended) {
        cordon_say("`cordon undo` took the live edits back, and no more were applied.");
        return;
    }
    if (g_hash_table_size(tally->applied) > 0)
        cordon_say("`cordon undo` takes back the whole run, but not your own edits.");
    say_stuck(tally);
}

static gboolean is_same(const json_t *one, const json_t *other, const char *key)
{
    return json_equal(json_object_get(one, key), json_object_get(other, key));
}

/* What waits is told only when that changes. @told is what was, and becomes what is. */
static void say_step(const CordonLiveTally *tally, gboolean json, json_t **told)
{
    g_autoptr(json_t) before = g_steal_pointer(told);
    json_t *now = *told = describe(tally);
    gboolean held = !is_same(before, now, "held");
    gboolean stuck = !is_same(before, now, "conflicts") || !is_same(before, now, "error");

    say_carried(tally);
    if (held)
        say_set("Held, for `cordon review`", tally->held);
    if (stuck)
        say_stuck(tally);
    if (json && (held || stuck || tally->ended ||
                 g_hash_table_size(tally->applied) + g_hash_table_size(tally->sent) > 0))
        cordon_json_print(now);
    fflush(stdout);
}

static gboolean was_interrupted(void)
{
    int number;

    while ((number = cordon_signals_next()) == SIGWINCH)
        continue;
    return number != 0;
}

/* A signal lets an apply that has begun come to its end. */
static gboolean step(CordonLive *live, int signals)
{
    return cordon_live_step(live, signals) && !was_interrupted();
}

int cordon_live_follow(const char *name, gboolean json, GError **error)
{
    g_autoptr(CordonLive) live = cordon_live_new(name, error);
    int signals = live != NULL ? cordon_signals_catch(error) : -1;
    g_autoptr(json_t) told = NULL;

    if (signals < 0)
        return -1;
    cordon_live_warn();
    for (gboolean more = TRUE; more;) {
        more = step(live, signals);

        g_autoptr(CordonLiveTally) tally = cordon_live_take_tally(live);
        say_step(tally, json, &told);
    }
    cordon_signals_release();
    cordon_say("%s is no longer live", name);
    return 0;
}

gboolean cordon_live_keep(const char *name, GError **error)
{
    cordon_live_warn();
    return cordon_keeper_start(name, error);
}

static int keep(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonLive) live = cordon_live_new(args->words[0], error);
    int signals = live != NULL ? cordon_signals_catch(error) : -1;
    const char *answer = signals >= 0 ? CORDON_KEEPER_READY : (*error)->message;

    cordon_write_all(STDOUT_FILENO, answer, strlen(answer));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    while (signals >= 0 && step(live, signals))
        continue;
    return MIN(signals, 0);
}

const CordonCommand cordon_command_keep_live = {
    .name = CORDON_KEEPER_COMMAND,
    .usage = "NAME",
    .summary = "Keep a lasting workspace live",
    .min_words = 1,
    .max_words = 1,
    .run = keep,
};
