#include "client/sync-git.h"

#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "changes/given.h"
#include "client/session-exec.h"
#include "os/os.h"
#include "review/job.h"

enum {
    NO_REPOSITORY = 3,
    PATIENCE_MS = 30 * 60 * 1000,
    WORD_MAX = 16,
    COMPLAINT_MAX = 4096,
};

static GStrv command_line(const char *const *args, GError **error)
{
    g_autofree char *file = cordon_data_path("sync-git.sh");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *text = NULL;

    if (!g_file_get_contents(file, &text, NULL, error))
        return NULL;
    g_strv_builder_add_many(words, "/bin/sh", "-c", text, "sync-git", NULL);
    g_strv_builder_addv(words, (const char **)args);
    return g_strv_builder_end(words);
}

static gboolean capture(const CordonSession *session, const char *const *args, GBytes *input,
                        gsize limit, CordonCapture *captured, GError **error)
{
    g_auto(GStrv) argv = command_line(args, error);
    const CordonExec exec = { .argv = (const char *const *)argv,
                              .env = CORDON_STRV("CORDON_STAND_IN=" CORDON_STAND_IN),
                              .timeout_ms = PATIENCE_MS };

    if (argv == NULL || !cordon_session_capture(session, &exec, input, limit, captured, error))
        return FALSE;
    return (captured->exit.status != NO_REPOSITORY &&
            captured->exit.status != CORDON_EXIT_NOT_FOUND) ||
           cordon_fail_as(error, CORDON_ERROR_REFUSED, "the guest has no git, or no repository");
}

static int hold(GBytes *bytes)
{
    return cordon_memory_file(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static gboolean run(const CordonSession *session, const char *const *args, GBytes *input,
                    guint count, CordonFollow *followed, GError **error)
{
    g_auto(CordonCapture) captured = { 0 };

    if (!capture(session, args, input, (gsize)count * WORD_MAX + COMPLAINT_MAX, &captured, error))
        return FALSE;

    cordon_autofd int out = hold(captured.out), err = hold(captured.err);
    cordon_autofd int answer = cordon_os_memory_file();
    g_autoptr(CordonJob) job = cordon_job_new(
        "followed", json_pack("{si si}", "status", captured.exit.status, "count", count));

    if (out < 0 || err < 0 || answer < 0)
        return cordon_fail_errno(error, "cannot hold the guest's answer");
    cordon_job_pass(job, out);
    cordon_job_pass(job, err);
    cordon_job_pass(job, answer);

    g_autoptr(json_t) result = cordon_job_run(job, error);
    if (result == NULL)
        return FALSE;
    lseek(answer, 0, SEEK_SET);

    g_autoptr(GBytes) bytes = cordon_read_all(answer, count);
    return bytes != NULL ? cordon_followed_read(bytes, count, followed, error)
                         : cordon_intake_misbehaved(error);
}

gboolean cordon_sync_git_pack(const CordonSession *session, int pack, gboolean partial,
                              GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(pack, FALSE, error);
    g_autoptr(GBytes) bytes = file != NULL ? g_mapped_file_get_bytes(file) : NULL;

    return bytes != NULL &&
           run(session, CORDON_STRV("pack", partial ? "--promisor" : NULL), bytes, 0, NULL, error);
}

gboolean cordon_sync_git_follow(const CordonSession *session, const CordonGitOrders *orders,
                                CordonFollow *followed, GError **error)
{
    g_autoptr(GBytes) input = g_bytes_new_static(orders->orders->str, orders->orders->len);

    return run(session, CORDON_STRV("follow", orders->aside, orders->hold ? "hold" : "-"), input,
               orders->count, followed, error);
}

gboolean cordon_sync_git_has_news(const CordonSession *session, const GString *given,
                                  const char *watcher)
{
    g_autoptr(GBytes) input = g_bytes_new_static(given->str, given->len);
    g_auto(CordonCapture) captured = { 0 };

    return capture(session, CORDON_STRV("news", watcher), input, COMPLAINT_MAX, &captured, NULL) &&
           captured.exit.status == 0;
}
