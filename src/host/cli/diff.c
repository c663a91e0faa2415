#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "changes/manifest.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "cli/show.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "print/print.h"
#include "review/kept.h"
#include "review/stored.h"

#include <errno.h>
#include <unistd.h>

static const CordonOption options[] = {
    { "stat", 0, NULL, "A line for each file" },
    { "commits", 0, NULL, "The guest's commits, each with its patch" },
    { "json", 0, NULL, "The files, verdicts and branches as JSON" },
    { NULL },
};

/* Exact bytes, for `git apply`. What is held goes to standard error. */
static gboolean write_patch(const CordonChanges *changes, GError **error)
{
    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, TRUE, error);

    g_auto(CordonScreen) screen = cordon_screen_new(STDERR_FILENO);

    if (patch == NULL)
        return FALSE;
    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        gsize size;
        const char *part = cordon_patch_part(patch, change, &size);

        if (!change->applied && !cordon_write_all(STDOUT_FILENO, part, size))
            return errno == EPIPE || cordon_fail_errno(error, "cannot write the patch");
    }
    cordon_show_held(&screen, changes, G_MAXUINT);
    cordon_write_all(STDERR_FILENO, screen.text->str, screen.text->len);
    return TRUE;
}

/* Anywhere but on a terminal it is exact, for `git am`. */
static gboolean show_series(CordonScreen *screen, const char *name, GError **error)
{
    g_autoptr(GBytes) series = cordon_kept_read_series(name, error);

    if (series != NULL && isatty(screen->fd))
        cordon_show_text(screen, series);
    else if (series != NULL)
        g_string_append_len(screen->text, g_bytes_get_data(series, NULL),
                            (gssize)g_bytes_get_size(series));
    if (series != NULL && g_bytes_get_size(series) > 0)
        cordon_say("nothing in these patches has been checked or held: read them before `git am`");
    return series != NULL;
}

static gboolean show(const CordonArgs *args, const CordonChanges *changes, GError **error)
{
    g_auto(CordonScreen) screen = cordon_screen_new(STDOUT_FILENO);
    gboolean has_commits = cordon_changes_has_tips(changes), ok = TRUE;

    if (cordon_args_has(args, "json")) {
        g_autoptr(json_t) json = cordon_changes_to_json(changes);

        cordon_json_print(json);
    } else if (cordon_args_has(args, "stat")) {
        cordon_show_stat(&screen, changes);
        ok = !has_commits || (cordon_show_branches(&screen, changes, error) &&
                              cordon_show_only_in_commits(&screen, changes, error));
    } else if (cordon_args_has(args, "commits")) {
        ok = (!has_commits || cordon_show_commits(&screen, changes, NULL, error)) &&
             show_series(&screen, changes->name, error);
    } else {
        ok = isatty(STDOUT_FILENO) ? cordon_show_all(&screen, changes, error)
                                   : write_patch(changes, error);
    }
    cordon_screen_flush(&screen);
    return ok;
}

static int run(const CordonArgs *args, GError **error)
{
    /* Patches outlast the apply of their set. */
    gboolean commits = cordon_args_has(args, "commits");
    g_autoptr(CordonWorkspace) workspace =
        cordon_pending_find(args, commits ? CORDON_FIND_LATEST : CORDON_FIND_PENDING, error);
    g_autoptr(GError) unfinished = NULL;

    if (workspace == NULL)
        return -1;
    cordon_workspace_refresh_to_show(workspace, &unfinished);
    if (!cordon_pending_go_on(workspace, &unfinished, error))
        return -1;

    gboolean pending = cordon_workspace_has_changes(workspace);
    g_autoptr(CordonChanges) changes =
        pending ? cordon_changes_load(workspace->name, error)
                : cordon_changes_alloc(workspace->name, workspace->dir, workspace->project);
    if (changes == NULL)
        return -1;
    if (!pending)
        cordon_kept_name_left_behind(changes, workspace->created);
    cordon_gate_warn(changes);
    if (!pending && !cordon_args_has(args, "json"))
        cordon_say("%s has no pending changes.", workspace->name);
    if (pending || commits || cordon_args_has(args, "json"))
        show(args, changes, error);
    return cordon_pending_finish(&unfinished, error);
}

const CordonCommand cordon_command_diff = {
    .name = "diff",
    .usage = "[NAME] [--stat]",
    .summary = "Show a workspace's pending changes",
    .description =
        "Prints the change set as a git patch, held files included. On a terminal it is\n"
        "coloured and paged, held files come first, and hidden characters are spelled\n"
        "out. Anywhere else it is exact, and `git apply` accepts it.\n\n"
        "NAME defaults to the project's only pending change set. The changes of a run\n"
        "that was interrupted are first recovered from its disk.",
    .examples = "cordon diff\n"
                "cordon diff brisk-otter --stat\n"
                "cordon diff > changes.patch",
    .options = options,
    .max_words = 1,
    .run = run,
};
