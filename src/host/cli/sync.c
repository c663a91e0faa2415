#include "client/sync.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/live.h"
#include "cli/result.h"
#include "client/sync-commits.h"
#include "print/print.h"

#include <string.h>

static const CordonOption options[] = {
    { "watch", 0, NULL, "Keep going, until interrupted or the workspace stops" },
    { "live", 0, NULL,
      "Keep going with files alone, and apply the guest's edits too, unless held" },
    { "json", 0, NULL, "Print what was done as JSON" },
    { NULL },
};

typedef struct {
    const CordonArgs *args;
    const char *name;
    CordonSync *files;
    CordonCommitSync *commits;
    GHashTable *standing; /* the lines about what is amiss that the last pass had */
    GHashTable *said;     /* those that this one has */
    gboolean news;        /* this pass has said something */
    gboolean was_behind;  /* the last one left files as they were */
} Syncing;

/* A watch does not repeat what is still so. */
G_GNUC_PRINTF(2, 3) static void say_once(Syncing *syncing, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    char *line = g_strdup_vprintf(format, values);
    va_end(values);
    if (syncing->standing == NULL || !g_hash_table_contains(syncing->standing, line)) {
        cordon_say("%s", line);
        syncing->news = TRUE;
    }
    g_hash_table_add(syncing->said, line);
}

static void say_files(Syncing *syncing, const CordonSynced *synced)
{
    guint count = synced->updated->len + synced->merged->len;

    if (synced->merged->len > 0)
        cordon_say("synced %u file%s into %s, %u merged with its own edits", count,
                   cordon_text_plural(count), syncing->name, synced->merged->len);
    else if (count > 0)
        cordon_say("synced %u file%s into %s", count, cordon_text_plural(count), syncing->name);
    syncing->news |= count > 0;
    if (synced->refused != NULL)
        say_once(syncing, "nothing goes in: %s", synced->refused);
    for (guint i = 0; i < synced->conflicts->len; i++) {
        g_autofree char *shown = cordon_text_escape(synced->conflicts->pdata[i]);

        say_once(syncing,
                 "%s was edited on both sides and is left as it is; `cordon cp` puts yours in, "
                 "`cordon apply --markers` joins them",
                 shown);
    }
}

/* Returns: @ref as git would print it. */
static const char *short_name(const char *ref)
{
    const char *kind = strchr(ref, '/');

    return kind != NULL ? strchr(kind + 1, '/') + 1 : ref;
}

static void say_stayed(Syncing *syncing, const CordonSentRef *sent)
{
    g_autofree char *name = cordon_text_escape(short_name(sent->name));
    g_autofree char *aside = sent->aside != NULL ? cordon_text_escape(sent->aside) : NULL;

    if (sent->follow == CORDON_FOLLOW_DIVERGED && aside != NULL)
        say_once(syncing, "%s has diverged in %s and is left as it is; yours (%.7s) is there as %s",
                 name, syncing->name, sent->id, aside);
    else if (aside != NULL)
        say_once(syncing,
                 "%s is in use in %s and moves at a later sync; yours (%.7s) is there as %s", name,
                 syncing->name, sent->id, aside);
    else if (sent->follow == CORDON_FOLLOW_BUSY)
        say_once(syncing, "the HEAD of %s stays where it is for now", syncing->name);
}

static void say_sent(Syncing *syncing, const GPtrArray *refs)
{
    g_autoptr(GPtrArray) moved = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *head = NULL;

    for (guint i = 0; i < refs->len; i++) {
        const CordonSentRef *sent = refs->pdata[i];

        if (sent->follow != CORDON_FOLLOW_MOVED)
            say_stayed(syncing, sent);
        else if (g_str_equal(sent->name, "HEAD"))
            head = cordon_text_escape(sent->branch != NULL ? short_name(sent->branch) : sent->id);
        else
            g_ptr_array_add(moved, g_strdup_printf("%s (%.7s)", short_name(sent->name), sent->id));
    }

    g_autofree char *names = cordon_gate_join(moved);
    if (moved->len > 0)
        cordon_say("sent into %s: %s", syncing->name, names);
    if (head != NULL)
        cordon_say("%s is now on %s, as you are", syncing->name, head);
    syncing->news |= moved->len > 0 || head != NULL;
}

static GPtrArray *list_received(const CordonApplied *applied)
{
    GPtrArray *names = g_ptr_array_new();

    if (applied == NULL)
        return names;
    g_ptr_array_extend(names, applied->branches, NULL, NULL);
    for (guint i = 0; i < applied->refs->len; i++)
        g_ptr_array_add(names, ((CordonPlaced *)applied->refs->pdata[i])->name);
    return names;
}

static void say_commits(Syncing *syncing, const CordonSynced *synced, const CordonCarried *carried)
{
    g_autoptr(GPtrArray) received = list_received(carried->received);
    g_autofree char *names = cordon_gate_join(received);

    say_sent(syncing, carried->sent);
    if (carried->refused != NULL && synced->refused == NULL)
        say_once(syncing, "your commits stay out: %s", carried->refused);
    if (received->len > 0)
        cordon_say("the commits of %s are on %s; `cordon undo` takes this back", syncing->name,
                   names);
    syncing->news |= received->len > 0;
    if (carried->as_shown)
        say_once(syncing,
                 "any commits that %s has made since its changes were shown stay there; `cordon "
                 "diff %s` finds them",
                 syncing->name, syncing->name);
    if (carried->received == NULL || carried->received->awaited->len == 0)
        return;

    g_autofree char *held = cordon_gate_join(carried->received->awaited);
    say_once(syncing, "commits of %s wait for approval of %s; see `cordon review %s`",
             syncing->name, held, syncing->name);
}

static json_t *sent_json(const GPtrArray *refs)
{
    json_t *list = json_array();

    for (guint i = 0; i < refs->len; i++) {
        const CordonSentRef *sent = refs->pdata[i];

        json_array_append_new(list, json_pack("{so ss ss so}", "name",
                                              cordon_json_from_bytes(sent->name), "id", sent->id,
                                              "outcome", cordon_follow_names[sent->follow], "as",
                                              cordon_json_from_bytes(sent->aside)));
    }
    return list;
}

static void print_json(const CordonSynced *synced, const CordonCarried *carried)
{
    g_autoptr(GPtrArray) received = list_received(carried->received);
    const char *refused = synced->refused != NULL ? synced->refused : carried->refused;
    g_autoptr(json_t) outcome = json_pack(
        "{so so so so so so so so}", "updated", cordon_gate_names(synced->updated), "merged",
        cordon_gate_names(synced->merged), "conflicts", cordon_gate_names(synced->conflicts),
        "sent", sent_json(carried->sent), "refused", cordon_json_from_bytes(refused), "received",
        cordon_gate_names(received), "held",
        cordon_gate_names(carried->received != NULL ? carried->received->awaited : NULL),
        "approved",
        cordon_gate_names(carried->received != NULL ? carried->received->approved : NULL));

    cordon_result_print(outcome);
}

/* Returns: the exit status. */
static int sync_once(Syncing *syncing, GError **error)
{
    g_autoptr(CordonSynced) synced = cordon_sync_run(syncing->files, error);
    g_auto(CordonCarried) carried = { 0 };

    if (synced == NULL)
        return -1;
    syncing->said = cordon_change_path_table(NULL);
    syncing->news = FALSE;
    say_files(syncing, synced);

    gboolean behind = synced->conflicts->len > 0 || synced->refused != NULL;
    gboolean ok = cordon_commit_sync_run(syncing->commits, behind, &carried, error);

    say_commits(syncing, synced, &carried);
    gboolean eventful = syncing->news || syncing->standing == NULL ||
                        (g_hash_table_size(syncing->said) == 0 && syncing->was_behind);

    if (ok && eventful && !syncing->news)
        cordon_say("%s is up to date", syncing->name);
    if (ok && eventful && cordon_args_has(syncing->args, "json"))
        print_json(synced, &carried);
    g_clear_pointer(&syncing->standing, g_hash_table_unref);
    syncing->standing = g_steal_pointer(&syncing->said);
    syncing->was_behind = behind;
    return ok ? behind : -1;
}

static gboolean commits_are_due(gpointer commits)
{
    return cordon_commit_sync_is_due(commits);
}

static int sync_in(const CordonArgs *args, GError **error)
{
    gboolean watch = cordon_args_has(args, "watch");
    g_autoptr(CordonSession) session = cordon_session_open(args->words[0], error);
    g_autoptr(CordonSync) files = session ? cordon_sync_new(session, error) : NULL;

    if (files == NULL)
        return -1;

    g_autoptr(CordonCommitSync) commits = cordon_commit_sync_new(session, watch);
    Syncing syncing = { args, args->words[0], files, commits };
    int status;

    do
        status = sync_once(&syncing, error);
    while (status >= 0 && watch && cordon_sync_wait(files, commits_are_due, commits));
    g_clear_pointer(&syncing.standing, g_hash_table_unref);
    return watch ? MIN(status, 0) : status;
}

static int run(const CordonArgs *args, GError **error)
{
    return cordon_args_has(args, "live")
               ? cordon_live_follow(args->words[0], cordon_args_has(args, "json"), error)
               : sync_in(args, error);
}

const CordonCommand cordon_command_sync = {
    .name = "sync",
    .usage = "NAME [--watch | --live]",
    .summary = "Send your edits to a running workspace, and carry commits both ways",
    .description =
        "Sends in what changed in the project since it went in, withholding what a new\n"
        "run would. A file that the guest edited too is merged. If that is impossible it\n"
        "is left as the guest has it, and the exit status is 1.\n\n"
        "Your new commits, branches and tags go in too. A branch that has diverged there\n"
        "is left as it is, and yours appears as host/BRANCH.\n\n"
        "The guest's commits come out on cordon/NAME, unless they have held files. Your\n"
        "own files and branches are not touched: that takes `cordon apply`.",
    .examples = "cordon sync work\ncordon sync work --watch",
    .options = options,
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
