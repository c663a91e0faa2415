#include <sys/file.h>

#include "apply/apply.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/command.h"
#include "client/copy.h"
#include "client/session-changes.h"
#include "print/print.h"
#include "project/inventory.h"
#include "project/secret-names.h"
#include "store/record.h"

static const CordonOption options[] = {
    { "approve", 0, "GLOB", "Also write the held files that match; repeatable" },
    { NULL },
};

/* Returns: (nullable): the workspace in "NAME:PATH". As for scp, "./a:b" is a file of the host. */
static char *workspace_of(const char *word)
{
    gsize length = strcspn(word, ":/");

    return length > 0 && word[length] == ':' ? g_strndup(word, length) : NULL;
}

/* The copy may be rooted above the project, and still reach into it. */
static gboolean is_hidden(const CordonGlobs *hidden, const char *project, const char *root,
                          const char *path)
{
    g_autofree char *full = g_build_filename(root, path, NULL);

    return project != NULL && cordon_path_is_within(full, project) && !g_str_equal(full, project) &&
           cordon_globs_cover(hidden, full + strlen(project) + 1, FALSE);
}

/* The guest chooses the names inside a folder, and must not replace what it was never shown. */
static gboolean check_withheld(const CordonPolicy *policy, const CordonChanges *changes,
                               const char *const *approve, GError **error)
{
    g_autoptr(CordonGlobs) credentials = cordon_secret_names_load(error);
    g_autoptr(CordonGlobs) hidden = cordon_globs_new();
    g_autoptr(CordonGlobs) approved = cordon_change_globs_new(approve);

    if (policy->project != NULL)
        cordon_globs_add_all(hidden, policy->hide, policy->project);
    for (guint i = 0; credentials != NULL && i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (change->mode[CORDON_OLD] == 0 || cordon_globs_cover(approved, change->path, FALSE) ||
            !(cordon_secret_names_match(credentials, change->path, FALSE) ||
              is_hidden(hidden, policy->project, changes->project, change->path)))
            continue;
        g_autofree char *shown = cordon_text_escape(change->path);

        return cordon_fail(error,
                           "that would overwrite %s, which is hidden or looks like a credential; "
                           "name it with --approve",
                           shown);
    }
    return credentials != NULL;
}

static void say_left_behind(const CordonLeftBehind *left)
{
    if (left->in_git > 0)
        cordon_say("left behind %u file%s in .git", left->in_git, cordon_text_plural(left->in_git));
    if (left->too_deep > 0)
        cordon_say("left behind %u file%s nested too deeply; copy from a folder further down",
                   left->too_deep, cordon_text_plural(left->too_deep));
}

static int write_out(const CordonPolicy *policy, CordonChanges *changes,
                     const CordonLeftBehind *left, const CordonArgs *args, GError **error)
{
    g_auto(GStrv) approve = cordon_args_values(args, "approve");
    CordonApplyOptions chosen = { .approve = (const char *const *)approve };
    g_autoptr(CordonApplied) applied = check_withheld(policy, changes, chosen.approve, error)
                                           ? cordon_apply(changes, &chosen, error)
                                           : NULL;

    if (applied == NULL)
        return -1;
    for (guint i = 0; i < applied->conflicts->len; i++) {
        g_autofree char *shown = cordon_text_escape(applied->conflicts->pdata[i]);

        cordon_say("nothing was copied: a folder, file or link is in the way of %s", shown);
    }
    for (guint i = 0; i < applied->held->len; i++) {
        const CordonChange *change = cordon_changes_find(changes, applied->held->pdata[i]);
        g_autofree char *shown = cordon_text_escape(applied->held->pdata[i]);
        g_autofree char *why = cordon_text_escape(change && change->held ? change->held : "");

        cordon_say("held  %s  %s; name it with --approve to copy it", shown, why);
    }
    say_left_behind(left);
    return left->too_deep + applied->conflicts->len + applied->held->len > 0;
}

static int copy_out(const CordonSession *session, const char *source, const CordonArgs *args,
                    GError **error)
{
    g_autofree char *folder = cordon_workspace_path(cordon_session_workspace(session), "copying");
    g_autofree char *lock_file = g_strconcat(folder, ".lock", NULL);
    cordon_autofd int lock = cordon_lock(lock_file, LOCK_EX, error);

    if (lock < 0 || !cordon_remove_tree(folder, error))
        return -1;
    CordonLeftBehind left;
    g_autoptr(CordonChanges) changes =
        cordon_copy_out(session, source, args->words[1], folder, &left, error);
    int status =
        changes ? write_out(cordon_session_policy(session), changes, &left, args, error) : -1;

    cordon_remove_tree(folder, NULL);
    return status;
}

static int run(const CordonArgs *args, GError **error)
{
    g_autofree char *from = workspace_of(args->words[0]), *to = workspace_of(args->words[1]);

    if ((from == NULL) == (to == NULL))
        return cordon_fail(error, "exactly one of the two paths must be NAME:PATH");
    g_autoptr(CordonSession) session =
        from != NULL ? cordon_session_visit(from, error) : cordon_session_open(to, error);

    if (session == NULL ||
        !cordon_record_add(cordon_session_workspace(session)->dir, "cp",
                           json_pack("{so so}", "from", cordon_json_from_bytes(args->words[0]),
                                     "to", cordon_json_from_bytes(args->words[1])),
                           error))
        return -1;
    if (from != NULL)
        return copy_out(session, args->words[0] + strlen(from) + 1, args, error);
    return cordon_copy_in(session, args->words[0], args->words[1] + strlen(to) + 1, error) ? 0 : -1;
}

const CordonCommand cordon_command_cp = {
    .name = "cp",
    .usage = "SOURCE NAME:PATH | NAME:PATH DESTINATION [--approve GLOB]...",
    .summary = "Copy files into or out of a workspace",
    .description =
        "Copies a file or a folder. A relative PATH starts at the guest's project.\n"
        "Outward, the workspace may also be stopped or interrupted.\n\n"
        "Inward, a folder's ignored and credential files stay behind. Outward, the copy\n"
        "is written as `cordon apply` would: through no link, never into .git, and with\n"
        "held files only if approved. If any is not, the exit status is 1.",
    .examples = "cordon cp fixtures.db work:/tmp/\ncordon cp work:dist .",
    .options = options,
    .min_words = 2,
    .max_words = 2,
    .run = run,
};

static int copy_pasted(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_open(args->words[0], error);

    return session != NULL && cordon_copy_in_new(session, args->words[1], args->words[2], error)
               ? 0
               : -1;
}

const CordonCommand cordon_command_copy_pasted = {
    .name = "copy-pasted",
    .usage = "NAME SOURCE TARGET",
    .summary = "Copy a file in for the host menu",
    .min_words = 3,
    .max_words = 3,
    .run = copy_pasted,
};
