#include "client/guest-script.h"

#include "base/error.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "changes/patterns.h"
#include "client/session-exec.h"
#include "client/session-private.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    PATIENCE_FACTOR = 10, /* packing commits is silent for long */
    COMPLAINT_MAX = 400,
    CHUNK = 64 * 1024
};

typedef struct {
    int from, to;
    guint64 limit;
    gboolean overflowed;
    int failure; /* errno */
} Copy;

/* Closing the pipe early stops git, so a guest cannot fill the host's disk. */
static gpointer copy_bounded(gpointer data)
{
    Copy *copy = data;
    g_autofree char *buffer = g_malloc(CHUNK);
    gssize got;

    while (!copy->overflowed && copy->failure == 0 &&
           (got = cordon_read_full(copy->from, buffer, CHUNK)) != 0) {
        if (got > 0 && (guint64)got > copy->limit)
            copy->overflowed = TRUE;
        else if (got < 0 || !cordon_write_all(copy->to, buffer, (gsize)got))
            copy->failure = errno;
        else
            copy->limit -= (guint64)got;
    }
    cordon_close(&copy->from);
    return NULL;
}

/* Returns: the end of what comes from the pipe, where the last words are. */
static gpointer keep_tail(gpointer data)
{
    cordon_autofd int from = GPOINTER_TO_INT(data);
    GString *tail = g_string_new(NULL);
    char buffer[4096];

    for (gssize got; (got = cordon_read_full(from, buffer, sizeof buffer)) > 0;) {
        g_string_append_len(tail, buffer, got);
        g_string_erase(tail, 0, (gssize)(MAX(tail->len, COMPLAINT_MAX) - COMPLAINT_MAX));
    }
    return g_string_free(tail, FALSE);
}

static GStrv command_line(const char *const *args, GError **error)
{
    g_autofree char *file = cordon_data_path("collect-git.sh");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *text = NULL;

    if (!g_file_get_contents(file, &text, NULL, error))
        return NULL;
    g_strv_builder_add_many(words, "/bin/sh", "-c", text, "collect-git", NULL);
    g_strv_builder_addv(words, (const char **)args);
    return g_strv_builder_end(words);
}

static char *name_caches(GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);
    g_autofree char *names =
        patterns != NULL ? g_strjoinv(" ", (GStrv)cordon_patterns_left_behind(patterns)) : NULL;

    return names != NULL ? g_strconcat("CORDON_CACHES=", names, NULL) : NULL;
}

static gboolean explain(const Copy *copy, const CordonExit *exit, char *complaint, GError **error)
{
    g_autofree char *words = cordon_text_escape(g_strdelimit(g_strstrip(complaint), "\n", ' '));

    errno = copy->failure;
    if (copy->failure != 0)
        return cordon_fail_errno(error, "cannot store what the guest's git sent");
    if (exit->end == CORDON_END_TIMEOUT || exit->end == CORDON_END_CANCELLED)
        return cordon_fail(error, "the guest's git did not finish");
    if (copy->overflowed)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_REFUSED, "the guest's git sent too much");
    else if (exit->status != 0)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_REFUSED,
                    "the guest's git ended with status %d%s%s", exit->status, *words ? ": " : "",
                    words);
    return !copy->overflowed && exit->status == 0;
}

static gboolean run(const CordonSession *session, const CordonExec *exec, int source, Copy *copy,
                    GError **error)
{
    int out[2] = { -1, -1 }, err[2];
    CordonExit exit;

    if (pipe2(out, O_CLOEXEC) < 0 || pipe2(err, O_CLOEXEC) < 0) {
        cordon_close(&out[0]);
        cordon_close(&out[1]);
        return cordon_fail_errno(error, "cannot run git in the guest");
    }
    copy->from = out[0];

    GThread *copier = g_thread_new("git", copy_bounded, copy);
    GThread *listener = g_thread_new("git errors", keep_tail, GINT_TO_POINTER(err[0]));
    gboolean ran =
        cordon_session_exec(session, exec, (int[]){ source, out[1], err[1] }, &exit, error);
    close(out[1]);
    close(err[1]);
    g_thread_join(copier);

    g_autofree char *complaint = g_thread_join(listener);
    return ran && explain(copy, &exit, complaint, error);
}

gboolean cordon_guest_script_run(const CordonGuestScript *script, const char *const *args,
                                 GBytes *input, int output, guint64 limit, GError **error)
{
    gint64 left_ms = (script->deadline - g_get_monotonic_time()) / 1000;
    gint64 patience_ms = (gint64)script->session->patience * 1000 * PATIENCE_FACTOR;
    g_auto(GStrv) argv = command_line(args, error);
    g_autofree char *caches = argv != NULL ? name_caches(error) : NULL;

    if (caches == NULL)
        return FALSE;

    cordon_autofd int source =
        cordon_memory_file(g_bytes_get_data(input, NULL), g_bytes_get_size(input));
    if (source < 0)
        return cordon_fail_errno(error, "cannot run git in the guest");

    g_autoptr(GPtrArray) given = cordon_base_list_repositories(script->base);

    /* As root, since the guest may have given its files away. */
    const CordonExec exec = { .argv = (const char *const *)argv,
                              .env = CORDON_STRV(caches, given->len > 1 ? "CORDON_NESTED=1" : NULL),
                              .root = TRUE,
                              .timeout_ms = CLAMP(left_ms, 1, patience_ms),
                              .cancel_fd = script->cancel_fd };
    return run(script->session, &exec, source, &(Copy){ .to = output, .limit = limit }, error);
}
