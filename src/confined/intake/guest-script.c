#include "intake/guest-script.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "intake/task.h"
#include "os/os.h"

#include <errno.h>
#include <unistd.h>

enum {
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

static gboolean explain(const Copy *copy, const json_t *answer, char *complaint, GError **error)
{
    g_autofree char *words = cordon_text_escape(g_strdelimit(g_strstrip(complaint), "\n", ' '));
    g_autofree char *why = cordon_json_to_bytes(json_object_get(answer, "error"));
    int status = (int)cordon_json_int(answer, "status");

    errno = copy->failure;
    if (copy->failure != 0)
        return cordon_fail_errno(error, "cannot store what the guest's git sent");
    if (why != NULL)
        return cordon_fail(error, "%s", why);
    if (copy->overflowed)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_REFUSED, "the guest's git sent too much");
    else if (status != 0)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_REFUSED,
                    "the guest's git ended with status %d%s%s", status, *words ? ": " : "", words);
    return !copy->overflowed && status == 0;
}

gboolean cordon_guest_script_ask(const char *const *args, GBytes *input, int output, guint64 limit,
                                 gpointer data G_GNUC_UNUSED, GError **error)
{
    cordon_autofd int source =
        cordon_memory_file(g_bytes_get_data(input, NULL), g_bytes_get_size(input));
    g_auto(CordonMessage) answer = { 0 };
    int out[2] = { -1, -1 }, err[2];

    if (source < 0 || cordon_os_pipe(out, 0) < 0 || cordon_os_pipe(err, 0) < 0) {
        cordon_close(&out[0]);
        cordon_close(&out[1]);
        return cordon_fail_errno(error, "cannot run git in the guest");
    }

    Copy copy = { out[0], output, limit };
    GThread *copier = g_thread_new("git", copy_bounded, &copy);
    GThread *listener = g_thread_new("git errors", keep_tail, GINT_TO_POINTER(err[0]));
    gboolean asked =
        cordon_task_ask(json_pack("{ss so}", "ask", "git", "args", cordon_json_from_strv(args)),
                        (int[]){ source, out[1], err[1] }, 3, &answer, error);

    close(out[1]);
    close(err[1]);
    g_thread_join(copier);
    g_autofree char *complaint = g_thread_join(listener);
    return asked && explain(&copy, answer.body, complaint, error);
}
