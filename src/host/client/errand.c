#include "client/errand.h"

#include "base/error.h"
#include "base/json.h"
#include "base/mutex.h"
#include "base/process.h"
#include "client/session-changes.h"
#include "review/patch.h"
#include "store/record.h"

static gboolean capture(const CordonErrand *errand, const char *const *argv, GBytes *input,
                        CordonCapture *done, GError **error)
{
    CordonExec exec = { .argv = argv,
                        .cwd = errand->cwd,
                        .timeout_ms = errand->timeout_ms,
                        .cancel_fd = errand->cancel_fd };

    return cordon_session_capture(errand->session, &exec, input, errand->limit, done, error);
}

static gboolean check_done(const CordonCapture *done, GError **error)
{
    return done->exit.status == 0 ||
           cordon_fail(error, "%s (status %d)", (const char *)g_bytes_get_data(done->err, NULL),
                       done->exit.status);
}

gboolean cordon_errand_shell(const CordonErrand *errand, const char *command, CordonCapture *done,
                             GError **error)
{
    const char *const *argv = CORDON_STRV("sh", "-c", command);

    return cordon_record_add(cordon_session_workspace(errand->session)->dir, "exec",
                             json_pack("{so}", "command", cordon_json_from_strv(argv)), error) &&
           capture(errand, argv, NULL, done, error);
}

gboolean cordon_errand_read(const CordonErrand *errand, const char *path, guint64 offset,
                            CordonCapture *done, GError **error)
{
    static const char script[] =
        "exec <\"$1\"; [ ! -d \"$1\" ] || exec cat; tail -c \"+$2\" | head -c \"$3\"";
    g_autofree char *start = g_strdup_printf("%" G_GUINT64_FORMAT, offset + 1);
    g_autofree char *count = g_strdup_printf("%zu", errand->limit + 1);

    return capture(errand, CORDON_STRV("sh", "-c", script, "read_file", path, start, count), NULL,
                   done, error) &&
           check_done(done, error);
}

gboolean cordon_errand_write(const CordonErrand *errand, const char *path, GBytes *content,
                             GError **error)
{
    static const char script[] = "mkdir -p -- \"$(dirname -- \"$1\")\" && cat >\"$1\"";
    g_auto(CordonCapture) done = { 0 };

    return capture(errand, CORDON_STRV("sh", "-c", script, "write_file", path), content, &done,
                   error) &&
           check_done(&done, error);
}

char *cordon_errand_diff(const CordonErrand *errand, GString *text, GError **error)
{
    /* A collection replaces the stored change set that the patch is then read from. */
    static GMutex collecting;
    CORDON_HOLD(&collecting);
    g_autoptr(CordonChanges) changes = cordon_session_collect_within(
        errand->session, errand->timeout_ms, errand->cancel_fd, error);
    g_autoptr(CordonPatch) patch = changes ? cordon_patch_new(changes, FALSE, error) : NULL;

    if (!patch)
        return NULL;
    for (guint i = 0; i < changes->files->len && text->len <= errand->limit; i++) {
        gsize size;
        const char *part = cordon_patch_part(patch, changes->files->pdata[i], &size);

        g_string_append_len(text, part, (gssize)MIN(size, errand->limit + 1));
    }
    return cordon_changes_describe(changes, FALSE);
}
