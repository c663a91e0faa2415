#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "changes/manifest.h"
#include "cli/difftool.h"
#include "cli/gate.h"
#include "cli/pending.h"
#include "cli/select.h"
#include "cli/viewer.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "discover/project.h"
#include "print/print.h"
#include "review/commits.h"
#include "review/kept.h"
#include "review/stored.h"

#include <errno.h>
#include <unistd.h>

static const CordonOption options[] = {
    { "stat", 0, NULL, "A line for each file" },
    { "commits", 0, NULL, "The guest's commits, each with its patch" },
    { "json", 0, NULL, "The files, verdicts and branches as JSON" },
    { "tool", 0, "[NAME]", "Open each file in your diff tool, as `git difftool` does" },
    { NULL },
};

/* What the command's words ask for. */
typedef struct {
    const char *name;         /* (nullable) of a workspace */
    const char *const *paths; /* NULL: all */
    gboolean guessed;         /* no "--" says that they are paths */
} Request;

/* Exact bytes, for `git apply`. What is held, or only in the commits, goes to standard error. */
static gboolean write_patch(const CordonChanges *changes, GHashTable *only, GError **error)
{
    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, TRUE, error);
    g_auto(CordonScreen) screen = cordon_screen_new(STDERR_FILENO);

    if (patch == NULL)
        return FALSE;
    screen.only = only;
    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];
        const CordonRename *rename = cordon_show_rename(&screen, change);
        gsize size;
        const char *part = rename != NULL ? cordon_patch_rename(patch, rename, &size)
                                          : cordon_patch_part(patch, change, &size);

        if (change->applied || !cordon_screen_shows(&screen, change->path) ||
            (rename != NULL && rename->from == change))
            continue;
        if (!cordon_write_all(STDOUT_FILENO, part, size))
            return errno == EPIPE || cordon_fail_errno(error, "cannot write the patch");
    }
    cordon_show_each_held(&screen, changes);
    if (!cordon_show_only_in_commits(&screen, changes, error))
        return FALSE;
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

static gboolean show_commits(CordonScreen *screen, const CordonChanges *changes, GError **error)
{
    gboolean has_commits = cordon_changes_has_tips(changes), ok = TRUE;

    screen->is_diff = TRUE;
    if (screen->only == NULL)
        return (!has_commits || cordon_show_commits(screen, changes, NULL, error)) &&
               show_series(screen, changes->name, error);

    g_autoptr(GPtrArray) paths = cordon_path_keys(screen->only);
    for (guint i = 0; ok && has_commits && i < paths->len; i++)
        ok = cordon_show_commits(screen, changes, paths->pdata[i], error);
    if (changes->n_patches > 0)
        cordon_say("commits that are kept as patches are shown only whole: leave out the paths");
    return ok;
}

/* Leaves in the list @list of @json the entries whose @key is a path that @screen shows. */
static void narrow(const CordonScreen *screen, json_t *json, const char *list, const char *key)
{
    json_t *kept = json_array(), *entry;
    gsize i;

    json_array_foreach (json_object_get(json, list), i, entry) {
        g_autofree char *path = cordon_json_to_bytes(json_object_get(entry, key));

        if (cordon_screen_shows(screen, path))
            json_array_append(kept, entry);
    }
    json_object_set_new(json, list, kept);
}

static void print_json(const CordonScreen *screen, const CordonChanges *changes)
{
    g_autoptr(json_t) json = cordon_review_describe(changes);

    narrow(screen, json, "files", "path");
    narrow(screen, json, "held_in_commits", "path");
    narrow(screen, json, "renames", "from");
    narrow(screen, json, "renames", "to");
    cordon_json_print(json);
}

static gboolean show_stat(CordonScreen *screen, const CordonChanges *changes, GError **error)
{
    cordon_show_stat(screen, changes);
    return !cordon_changes_has_tips(changes) ||
           ((screen->only != NULL || cordon_show_branches(screen, changes, error)) &&
            cordon_show_only_in_commits(screen, changes, error));
}

static gboolean show_in_tool(CordonScreen *screen, const CordonChanges *changes, const char *name,
                             GError **error)
{
    g_autofree char *command = cordon_viewer_find_tool(name, error);

    return command != NULL && cordon_difftool_show(screen, changes, command, error);
}

static gboolean show(const CordonArgs *args, const CordonChanges *changes, GHashTable *only,
                     GError **error)
{
    g_auto(CordonScreen) screen = cordon_screen_new(STDOUT_FILENO);
    gboolean ok = TRUE;

    screen.only = only;
    if (cordon_args_has(args, "json"))
        print_json(&screen, changes);
    else if (cordon_args_has(args, "stat"))
        ok = show_stat(&screen, changes, error);
    else if (cordon_args_has(args, "commits"))
        ok = show_commits(&screen, changes, error);
    else if (cordon_args_has(args, "tool"))
        ok = show_in_tool(&screen, changes, cordon_args_value(args, "tool"), error);
    else if (isatty(STDOUT_FILENO))
        ok = cordon_show_all(&screen, changes, error);
    else
        ok = write_patch(changes, only, error);
    cordon_screen_flush(&screen);
    return ok;
}

/* As in git, a word with no "--" before it must mean something: it may be a mistyped name. */
static gboolean say_unmatched(const Request *request, const char *path, GError **error)
{
    if (request->guessed && !g_file_test(path, G_FILE_TEST_EXISTS))
        return cordon_fail_as(error, CORDON_ERROR_NOT_FOUND,
                              "there is no workspace named %s, and no pending file matches it; see "
                              "`cordon ls --all` and `cordon diff --stat`",
                              path);
    cordon_say("no pending file matches %s", path);
    return TRUE;
}

static gboolean show_paths(const CordonArgs *args, const Request *request,
                           const CordonChanges *changes, GError **error)
{
    g_autoptr(GPtrArray) in_commits = cordon_review_commit_paths(changes, error);
    g_autoptr(GPtrArray) unmatched = g_ptr_array_new();
    g_autoptr(GHashTable) only =
        in_commits != NULL ? cordon_select(changes, in_commits, request->paths, unmatched, error)
                           : NULL;

    for (guint i = 0; only != NULL && i < unmatched->len; i++) {
        if (!say_unmatched(request, unmatched->pdata[i], error))
            return FALSE;
    }
    return only != NULL && show(args, changes, only, error);
}

static gboolean names_workspace(const char *word)
{
    g_autofree char *folder =
        cordon_workspace_check_name("name", word, NULL) ? cordon_workspace_folder(word) : NULL;

    return folder != NULL && !cordon_is_missing(folder);
}

static gboolean read_words(const CordonArgs *args, Request *request, GError **error)
{
    gboolean named = args->n_words > 0 && (args->rest != NULL || names_workspace(args->words[0]));
    const char *const *paths = args->rest != NULL ? args->rest : args->words + named;

    *request = (Request){ named ? args->words[0] : NULL, *paths != NULL ? paths : NULL,
                          args->rest == NULL && !named };
    return args->rest == NULL || args->n_words <= 1 ||
           cordon_fail(error, "unexpected argument \"%s\"; put every path after the \"--\"",
                       args->words[1]);
}

static CordonWorkspace *find(const Request *request, CordonFind how, GError **error)
{
    CordonWorkspace *workspace = cordon_pending_find_named(request->name, how, error);

    if (workspace == NULL && request->guessed && request->paths != NULL &&
        cordon_workspace_check_name("name", request->paths[0], NULL) &&
        !g_file_test(request->paths[0], G_FILE_TEST_EXISTS))
        g_prefix_error(error, "there is no workspace named %s, and ", request->paths[0]);
    return workspace;
}

/* That no workspace has changes is an answer to a script, as it is from `apply`. */
static int answer_none(const CordonArgs *args, const Request *request, GError **error)
{
    if (!cordon_args_has(args, "json") || request->name != NULL ||
        (request->guessed && request->paths != NULL &&
         !g_file_test(request->paths[0], G_FILE_TEST_EXISTS)) ||
        cordon_error_code(*error) != CORDON_ERROR_NOT_FOUND)
        return -1;
    g_clear_error(error);

    g_autofree char *project = cordon_project_find_root(NULL, NULL);
    g_autoptr(CordonChanges) none = cordon_changes_alloc(NULL, NULL, project);
    return show(args, none, NULL, error) ? 0 : -1;
}

static int run(const CordonArgs *args, GError **error)
{
    /* Patches outlast the apply of their set. */
    gboolean commits = cordon_args_has(args, "commits");
    Request request;
    g_autoptr(CordonWorkspace) workspace =
        read_words(args, &request, error)
            ? find(&request, commits ? CORDON_FIND_LATEST : CORDON_FIND_PENDING, error)
            : NULL;
    g_autoptr(GError) unfinished = NULL;

    if (workspace == NULL)
        return answer_none(args, &request, error);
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
    if (request.paths != NULL && (pending || request.guessed))
        show_paths(args, &request, changes, error);
    else if (pending || commits || cordon_args_has(args, "json"))
        show(args, changes, NULL, error);
    return cordon_pending_finish(&unfinished, error);
}

const CordonCommand cordon_command_diff = {
    .name = "diff",
    .usage = "[NAME] [--stat] [-- PATH...]",
    .summary = "Show a workspace's pending changes",
    .description =
        "Prints the change set as a git patch, held files included. On a terminal it is\n"
        "coloured and paged, held files come first, and hidden characters are spelled\n"
        "out. Anywhere else it is exact, and `git apply` accepts it.\n\n"
        "NAME defaults to the project's only pending change set. The changes of a run\n"
        "that was interrupted are first recovered from its disk.\n\n"
        "A PATH starts at the current folder and may be a pattern, as in git. The \"--\"\n"
        "is needed only where the first is also a workspace's name.",
    .examples = "cordon diff\n"
                "cordon diff brisk-otter --stat\n"
                "cordon diff -- src '*.md'\n"
                "cordon diff > changes.patch",
    .options = options,
    .max_words = G_MAXUINT,
    .takes_rest = TRUE,
    .run = run,
};
