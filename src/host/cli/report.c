#include "report/report.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "cli/pending.h"
#include "client/session-changes.h"
#include "client/session.h"
#include "print/print.h"

#include <fcntl.h>
#include <unistd.h>

static const CordonOption options[] = {
    { "output", 'o', "FILE", "Write the page here; - is standard output" },
    { "json", 0, NULL, "Print its facts and figures as JSON instead" },
    { NULL },
};

static gboolean write_page(const char *file, const GString *page, GError **error)
{
    gboolean to_stdout = g_str_equal(file, "-");
    /* The name may be in the project, where a stranger could have left a link. */
    cordon_autofd int fd =
        to_stdout ? -1 : open(file, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

    if ((!to_stdout && fd < 0) ||
        !cordon_write_all(to_stdout ? STDOUT_FILENO : fd, page->str, page->len))
        return cordon_fail_errno(error, "cannot write the report to %s", file);
    if (!to_stdout)
        cordon_say("The report is in %s", file);
    return TRUE;
}

static gboolean print_json(const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(json_t) facts = cordon_report_json(workspace, error);

    if (facts != NULL)
        cordon_json_print(facts);
    return facts != NULL;
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_pending_find(args, CORDON_FIND_LATEST, error);
    const char *file = cordon_args_value(args, "output");

    g_autoptr(GError) unfinished = NULL;

    if (workspace == NULL)
        return -1;
    if (file != NULL && cordon_args_has(args, "json")) {
        cordon_fail(error, "--json goes to standard output; leave out -o");
        return -1;
    }
    cordon_workspace_refresh_to_show(workspace, &unfinished);
    if (!cordon_pending_go_on(workspace, &unfinished, error))
        return -1;
    if (cordon_args_has(args, "json"))
        return print_json(workspace, error) ? cordon_pending_finish(&unfinished, error) : -1;

    g_autoptr(GString) page = cordon_report(workspace, error);
    g_autofree char *own = cordon_workspace_path(workspace, "report.html");
    if (file == NULL)
        file = isatty(STDOUT_FILENO) ? own : "-";
    return page != NULL && write_page(file, page, error) ? cordon_pending_finish(&unfinished, error)
                                                         : -1;
}

const CordonCommand cordon_command_report = {
    .name = "report",
    .usage = "[NAME] [-o FILE | --json]",
    .summary = "Write a run's record and changes as one HTML page",
    .description =
        "The page has a summary, the held files, a timeline of traffic with refusals\n"
        "marked, the secrets used, tokens, and the diff. It has no script and loads\n"
        "nothing.\n\n"
        "Without -o it goes to standard output, or, if that is a terminal, to a file in\n"
        "the workspace's folder.",
    .examples = "cordon report -o ~/report.html\n"
                "cordon report brisk-otter > brisk-otter.html",
    .options = options,
    .max_words = 1,
    .run = run,
};
