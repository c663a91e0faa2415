#include "control/control.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    EXPLAIN_WAIT_MS = 1000,
    AWAIT_TRIES = 1500,
    AWAIT_PAUSE_US = 20 * 1000
};

/* Keys are often in the user's environment, so the supervisor gets only these. */
static const char *const inherited[] = {
    /* clang-format off */
    "HOME", "PATH", "TMPDIR", "LD_LIBRARY_PATH", "CORDON_CONSOLE", "CORDON_HOST",
    "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME",
    "HOSTALIASES", "LOCALDOMAIN", "RES_OPTIONS",                 /* for the resolver */
    "LD_PRELOAD", "FAULT_FILE", "ASAN_OPTIONS", "UBSAN_OPTIONS", /* for tests */
    /* clang-format on */
};

GStrv cordon_control_environment(void)
{
    const char *home = g_getenv("CORDON_HOME");
    GStrv environment = g_new0(char *, 1);

    for (gsize i = 0; i < G_N_ELEMENTS(inherited); i++)
        if (g_getenv(inherited[i]) != NULL)
            environment = g_environ_setenv(environment, inherited[i], g_getenv(inherited[i]), TRUE);
    if (home == NULL || *home == '\0')
        return environment;
    /* The supervisor runs in /, so that it keeps no folder of the user's busy. */
    g_autofree char *absolute = g_canonicalize_filename(home, NULL);
    return g_environ_setenv(environment, "CORDON_HOME", absolute, TRUE);
}

int cordon_control_spawn(const CordonWorkspace *workspace, int errors, GPid *pid, GError **error)
{
    g_autofree char *program = cordon_helper_path("cordon-supervisor");
    g_auto(GStrv) environment = cordon_control_environment();
    int pair[2];

    if (cordon_os_packet_pair(pair) < 0) {
        cordon_fail_errno(error, "cannot make a socket");
        return -1;
    }
    cordon_autofd int line = pair[0], theirs = pair[1];
    /* It sees its line close, and then has the guest sync its disk, so it must not be killed. */
    const CordonSpawn how = { .argv = CORDON_STRV(program, workspace->name),
                              .fds = (int[]){ -1, -1, errors, theirs },
                              .n_fds = 4,
                              .env = (const char *const *)environment,
                              .dir = "/",
                              .new_session = TRUE,
                              .outlive = TRUE };

    *pid = cordon_spawn(&how, error);
    return *pid > 0 ? g_steal_fd(&line) : -1;
}

/* A workspace's path can be longer than sun_path, so the socket is named through its folder. */
static int open_socket(const CordonWorkspace *workspace, int *folder)
{
    *folder = open(workspace->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *folder < 0 ? -1 : cordon_os_packet_socket();
}

int cordon_control_dial(const CordonWorkspace *workspace, const char *name)
{
    cordon_autofd int folder = -1;
    cordon_autofd int line = open_socket(workspace, &folder);

    return line >= 0 && cordon_os_connect_at(line, folder, name) == 0 ? g_steal_fd(&line) : -1;
}

CordonWorkspaceState cordon_control_await(const CordonWorkspace *workspace)
{
    for (int try = 0;; try++) {
        CordonWorkspaceState state = cordon_workspace_state(workspace);

        if (state != CORDON_WORKSPACE_RUNNING || try == AWAIT_TRIES)
            return state;

        cordon_autofd int line = cordon_control_dial(workspace, CORDON_CONTROL_SOCKET);
        if (line >= 0 ? !cordon_workspace_has(workspace, CORDON_MARK_RESTORING)
                      : errno != ENOENT && errno != ECONNREFUSED)
            return state;
        g_usleep(AWAIT_PAUSE_US);
    }
}

int cordon_control_connect(const CordonWorkspace *workspace, GError **error)
{
    if (!cordon_workspace_check_here(workspace, error))
        return -1;

    int line = cordon_control_dial(workspace, CORDON_CONTROL_SOCKET);
    if (line >= 0)
        return line;
    if (errno != ENOENT && errno != ECONNREFUSED)
        cordon_fail_errno(error, "cannot reach %s", workspace->name);
    else if (cordon_workspace_state(workspace) == CORDON_WORKSPACE_STOPPED)
        cordon_fail(error, "%s is stopped; run `cordon start %s`", workspace->name,
                    workspace->name);
    else if (cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING)
        g_set_error(error, CORDON_ERROR, CORDON_ERROR_BUSY, "%s is starting or ending; try again",
                    workspace->name);
    else
        cordon_fail(error, "%s is not running", workspace->name);
    return -1;
}

int cordon_control_listen(const CordonWorkspace *workspace, const char *name, GError **error)
{
    cordon_autofd int folder = -1;
    cordon_autofd int listener = open_socket(workspace, &folder);

    if (listener < 0 || (unlinkat(folder, name, 0) < 0 && errno != ENOENT) ||
        cordon_os_bind_at(listener, folder, name) < 0 || listen(listener, SOMAXCONN) < 0 ||
        fcntl(listener, F_SETFL, O_NONBLOCK) < 0) {
        cordon_fail_errno(error, "cannot make a control socket in %s", workspace->dir);
        return -1;
    }
    return g_steal_fd(&listener);
}

int cordon_control_accept(int listener)
{
    uid_t peer;
    cordon_autofd int line = cordon_os_accept(listener);

    if (line < 0 || cordon_os_peer_user(line, &peer) < 0 || peer != geteuid())
        return -1;
    return g_steal_fd(&line);
}

gboolean cordon_control_receive(int line, CordonMessage *message, GError **error)
{
    /* A peer that closed with a request unread gives one error first, and its last words after. */
    gboolean received = cordon_message_receive(line, message, NULL);

    if (!received && !cordon_message_receive(line, message, NULL))
        return cordon_fail(error, "the workspace's supervisor has gone");

    g_autofree char *why = cordon_json_to_bytes(json_object_get(message->body, "error"));
    if (why != NULL)
        g_set_error_literal(error, CORDON_ERROR, (int)cordon_json_int(message->body, "code"), why);
    return why == NULL;
}

gboolean cordon_control_reply(int line, CordonMessage *reply, GError **error)
{
    while (cordon_control_receive(line, reply, error)) {
        if (!cordon_json_bool(reply->body, "news"))
            return TRUE;
        cordon_message_clear(reply);
    }
    return FALSE;
}

void cordon_control_explain(int line, GError **error)
{
    g_autoptr(GError) cause = NULL;

    while (cause == NULL &&
           poll(&(struct pollfd){ .fd = line, .events = POLLIN }, 1, EXPLAIN_WAIT_MS) > 0) {
        g_auto(CordonMessage) message = { 0 };
        cordon_control_receive(line, &message, &cause);
    }
    if (cause != NULL) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&cause));
    }
}

gboolean cordon_control_send(int line, json_t *request, const int *fds, guint n_fds, GError **error)
{
    if (cordon_message_send(line, request, fds, n_fds, error))
        return TRUE;
    cordon_control_explain(line, error);
    return FALSE;
}

json_t *cordon_control_call(const CordonWorkspace *workspace, json_t *request, GError **error)
{
    g_autoptr(json_t) owned = request;
    g_auto(CordonMessage) reply = { 0 };
    cordon_autofd int line = cordon_control_connect(workspace, error);

    if (line < 0 || !cordon_control_send(line, json_incref(owned), NULL, 0, error) ||
        !cordon_control_reply(line, &reply, error))
        return NULL;
    return json_incref(reply.body);
}
