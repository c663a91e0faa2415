#include "client/guest-script.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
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
};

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

gboolean cordon_guest_script_run(const CordonGuestScript *script, const char *const *args,
                                 const int *fds, int *status, GError **error)
{
    gint64 left_ms = (script->deadline - g_get_monotonic_time()) / 1000;
    gint64 patience_ms = (gint64)script->session->patience * 1000 * PATIENCE_FACTOR;
    g_auto(GStrv) argv = command_line(args, error);
    g_autofree char *caches = argv != NULL ? name_caches(error) : NULL;

    if (caches == NULL)
        return FALSE;

    g_autoptr(GPtrArray) given = cordon_base_list_repositories(script->base);

    /* As root, since the guest may have given its files away. */
    const CordonExec exec = { .argv = (const char *const *)argv,
                              .env = CORDON_STRV(caches, given->len > 1 ? "CORDON_NESTED=1" : NULL),
                              .root = TRUE,
                              .timeout_ms = CLAMP(left_ms, 1, patience_ms),
                              .cancel_fd = script->cancel_fd };
    CordonExit exit;

    if (!cordon_session_exec(script->session, &exec, fds, &exit, error))
        return FALSE;
    *status = exit.status;
    return (exit.end != CORDON_END_TIMEOUT && exit.end != CORDON_END_CANCELLED) ||
           cordon_fail(error, "the guest's git did not finish");
}
