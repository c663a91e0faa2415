#include "client/sync.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/live.h"
#include "print/print.h"

static const CordonOption options[] = {
    { "watch", 0, NULL, "Keep going, until interrupted or the workspace stops" },
    { "live", 0, NULL, "The same, and apply the guest's edits as they happen, except held files" },
    { "json", 0, NULL, "Print what was done as JSON" },
    { NULL },
};

static json_t *paths_json(const GPtrArray *paths)
{
    json_t *list = json_array();

    for (guint i = 0; i < paths->len; i++)
        json_array_append_new(list, cordon_json_from_bytes(paths->pdata[i]));
    return list;
}

static void say(const CordonSynced *synced, const char *name)
{
    guint count = synced->updated->len + synced->merged->len;

    if (synced->merged->len > 0)
        cordon_say("synced %u file%s into %s, %u merged with its own edits", count,
                   cordon_text_plural(count), name, synced->merged->len);
    else if (count > 0)
        cordon_say("synced %u file%s into %s", count, cordon_text_plural(count), name);
    else if (synced->conflicts->len == 0)
        cordon_say("%s is up to date", name);
    for (guint i = 0; i < synced->conflicts->len; i++) {
        g_autofree char *shown = cordon_text_escape(synced->conflicts->pdata[i]);

        cordon_say("%s was edited on both sides and is left as it is; `cordon cp` puts yours in, "
                   "`cordon apply --markers` joins them",
                   shown);
    }
}

static int sync_in(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_open(args->words[0], error);
    g_autoptr(CordonSync) sync = session ? cordon_sync_new(session, error) : NULL;
    g_autoptr(json_t) told = NULL;

    while (sync != NULL) {
        g_autoptr(CordonSynced) synced = cordon_sync_run(sync, error);

        if (synced == NULL)
            return -1;
        g_autoptr(json_t) outcome =
            json_pack("{so so so}", "updated", paths_json(synced->updated), "merged",
                      paths_json(synced->merged), "conflicts", paths_json(synced->conflicts));
        json_t *conflicts = json_object_get(outcome, "conflicts");

        if (synced->updated->len + synced->merged->len > 0 || !json_equal(told, conflicts)) {
            say(synced, args->words[0]);
            if (cordon_args_has(args, "json"))
                cordon_json_print(outcome);
        }
        json_decref(told);
        told = json_incref(conflicts);
        if (!cordon_args_has(args, "watch"))
            return synced->conflicts->len > 0;
        if (!cordon_sync_wait(sync))
            return 0;
    }
    return -1;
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
    .summary = "Bring your edits into a running workspace",
    .description =
        "Sends in what changed in the project since it went in, withholding what a new\n"
        "run would. A file that the guest edited too is merged. If that is impossible it\n"
        "is left as the guest has it, and the exit status is 1.\n\n"
        "Nothing comes back this way: that takes `cordon apply`.",
    .examples = "cordon sync work\ncordon sync work --watch",
    .options = options,
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
