/*
 * It writes to the project, so it is a client like any other and no part of the supervisor.
 */
#include "client/keeper.h"

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "os/os.h"

#define COMPLAINT_MAX 4096

gboolean cordon_keeper_is_wanted(const CordonSession *session)
{
    return cordon_session_policy(session)->live &&
           cordon_workspace_has(cordon_session_workspace(session), CORDON_MARK_LIVE);
}

/* It runs in /, so that it keeps no folder of the user's busy. */
static GStrv environment(void)
{
    const char *home = g_getenv("CORDON_HOME");

    if (home == NULL || *home == '\0')
        return g_get_environ();

    g_autofree char *absolute = g_canonicalize_filename(home, NULL);
    return g_environ_setenv(g_get_environ(), "CORDON_HOME", absolute, TRUE);
}

gboolean cordon_keeper_spawn(const char *command, const char *name, int output, GError **error)
{
    g_autofree char *program = cordon_os_self_path();
    g_auto(GStrv) env = environment();
    const CordonSpawn how = { .argv = CORDON_STRV(program, command, name),
                              .env = (const char *const *)env,
                              .dir = "/",
                              .fds = (int[]){ -1, output },
                              .n_fds = 2,
                              .new_session = TRUE,
                              .outlive = TRUE };

    if (program == NULL)
        return cordon_fail_errno(error, "cannot find cordon's own program");
    return cordon_spawn(&how, error) >= 0;
}

gboolean cordon_keeper_start(const char *name, GError **error)
{
    int ends[2];

    if (cordon_os_pipe(ends, 0) < 0)
        return cordon_fail_errno(error, "cannot make a pipe");

    cordon_autofd int ours = ends[0], theirs = ends[1];
    if (!cordon_keeper_spawn(CORDON_KEEPER_COMMAND, name, theirs, error))
        return FALSE;
    cordon_close(&theirs);

    g_autoptr(GBytes) answer = cordon_read_all(ours, COMPLAINT_MAX);
    const char *text = answer != NULL && g_bytes_get_size(answer) > 0
                           ? g_bytes_get_data(answer, NULL)
                           : "its keeper ended";
    return g_str_equal(text, CORDON_KEEPER_READY) ||
           cordon_fail(error, "%s is running, but is not live: %s", name, text);
}
