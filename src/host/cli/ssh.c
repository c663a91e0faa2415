/*
 * ssh's ProxyCommand is cordon itself, which runs sshd in the guest on the other end of the pipes.
 * That server is as hostile as the rest of the guest, so what matters is the client's settings: it
 * is offered no key, no agent and no display.
 *
 * What ssh prints to a terminal must pass the filter. So when the user starts ssh there, the entry
 * in its config has cordon take its descriptors and run it again behind the filter, and the
 * ProxyCommand serves no client that still has a terminal.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "cli/command.h"
#include "client/session-exec.h"
#include "client/session.h"
#include "os/os.h"
#include "pump/pump.h"
#include "store/record.h"
#include "terminal/ssh-client.h"
#include "terminal/ssh-master.h"
#include "wire/boot.h"

static const CordonOption options[] = {
    { "config", 0, NULL, "Print an entry for ~/.ssh/config" },
    { "stdio", 0, NULL, "Speak SSH on standard input and output, as a ProxyCommand" },
    { "filter", 0, NULL, "Filter the terminal of the ssh that runs this, as a Match exec" },
    { NULL },
};

/* The channel already says who the server is; a host key would add nothing. */
static const char *const settings[] = {
    ("User " CORDON_GUEST_USER),
    "StrictHostKeyChecking no",
    "UserKnownHostsFile /dev/null",
    "UpdateHostKeys no",
    "LogLevel ERROR",
    "PubkeyAuthentication no",
    "PasswordAuthentication no",
    "KbdInteractiveAuthentication no",
    "IdentityAgent none",
    "ForwardAgent no",
    "ForwardX11 no",
    "Tunnel no",
    "ControlMaster no",
    "ControlPath none",
    NULL,
};

/* ssh expands % and hands the line to a shell. An editor starts it without our environment. */
static char *own_command(const char *before, const char *name, const char *option)
{
    g_autoptr(GString) line = g_string_new(before);
    g_autofree char *self = cordon_os_self_path(), *program = g_shell_quote(self);
    const char *const variables[] = { "CORDON_HOME", "CORDON_HOST", "XDG_STATE_HOME" };

    for (gsize i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = g_getenv(variables[i]);

        if (value == NULL || value[0] == '\0')
            continue;
        g_autofree char *path = g_canonicalize_filename(value, NULL), *quoted = g_shell_quote(path);

        g_string_append_printf(line, " %s=%s", variables[i], quoted);
    }
    g_string_append_printf(line, " %s ssh %s %s", program, name, option);
    g_string_replace(line, "%", "%%", 0);
    return g_string_free(g_steal_pointer(&line), FALSE);
}

static char *proxy_setting(const char *name)
{
    return own_command("ProxyCommand env", name, "--stdio");
}

static gboolean check_client(const char *name, GError **error)
{
    g_autoptr(CordonSshClient) client = cordon_ssh_client_find();

    if (client != NULL && client->terminal)
        return cordon_fail(error,
                           "this ssh would give the guest your terminal unfiltered; use `cordon "
                           "ssh %s`, or put what `cordon ssh %s --config` prints first in your "
                           "ssh config",
                           name, name);
    return client == NULL || cordon_ssh_client_check(client, error);
}

static int serve(const CordonSession *session, GError **error)
{
    g_autofree char *file = cordon_data_path("sshd.sh"), *script = NULL;
    const char *home =
        cordon_session_workspace(session)->project == NULL ? CORDON_GUEST_HOME : NULL;
    CordonExit exit;

    if (!check_client(cordon_session_workspace(session)->name, error) ||
        !g_file_get_contents(file, &script, NULL, error) ||
        !cordon_record_add(cordon_session_workspace(session)->dir, "ssh", NULL, error) ||
        !cordon_session_exec(
            session,
            &(CordonExec){ .argv = CORDON_STRV("sh", "-c", script), .cwd = home, .root = TRUE },
            (int[]){ STDIN_FILENO, STDOUT_FILENO, -1 }, &exit, error))
        return -1;
    if (exit.status == CORDON_EXIT_NOT_FOUND)
        return cordon_fail(error, "this image has no sshd; add openssh-server to it");
    return exit.status;
}

/* Left out if ssh could not read it. A terminal is then refused, with the advice to use `cordon
 * ssh`. */
static void print_filter_entry(const char *name)
{
    g_autofree char *path = cordon_ssh_master_path();
    g_autofree char *command = own_command("exec env", name, "--filter");
    g_autoptr(GString) escaped = g_string_new(path);

    if (path == NULL || strpbrk(command, "\"\\") != NULL || strpbrk(path, "\"\\$") != NULL)
        return;
    g_string_replace(escaped, "%", "%%", 0);
    printf("Match originalhost cordon-%s exec \"%s\"\n    ControlPath \"%s\"\n", name, command,
           escaped->str);
}

static int print_config(const char *name, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, error);
    g_autofree char *proxy = proxy_setting(name);

    if (workspace == NULL)
        return -1;
    print_filter_entry(name);
    printf("Host cordon-%s\n    %s\n", name, proxy);
    for (gsize i = 0; settings[i] != NULL; i++)
        printf("    %s\n", settings[i]);
    return 0;
}

/* Returns: a pump from *@fd, which it replaces with a socket, to the terminal that it was. */
static CordonPump *divert(int *fd, GError **error)
{
    int pair[2];

    if (cordon_os_stream_pair(pair) < 0) {
        cordon_fail_errno(error, "cannot filter the terminal");
        return NULL;
    }
    cordon_autofd int ours = pair[0], theirs = pair[1];
    CordonPump *pump = cordon_pump_out(ours, *fd, error);

    if (pump != NULL)
        *fd = g_steal_fd(&theirs);
    return pump;
}

/* Unlike the usual SIGKILL, this lets ssh take the terminal out of raw mode. */
static void end_gently(void *data G_GNUC_UNUSED)
{
    cordon_os_end_with_parent(SIGTERM);
}

/* Signals are passed on, so that cordon outlives ssh and can put the terminal right. */
static int attend(GPid ssh, const sigset_t *signals)
{
    for (;;) {
        siginfo_t child = { 0 };
        int number;

        if (sigwait(signals, &number) == 0 && number != SIGCHLD)
            kill(ssh, number == SIGIO ? SIGTERM : number);
        if (waitid(P_PID, (id_t)ssh, &child, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) < 0)
            return -1;
        if (child.si_pid != 0 && child.si_code != CLD_STOPPED)
            return cordon_wait(ssh);
        /* Its ~^Z stops only ssh itself, and the shell is waiting for another of the job. */
        if (child.si_pid != 0) {
            kill(0, SIGTSTP);
            kill(ssh, SIGCONT);
        }
    }
}

static void do_nothing(int number G_GNUC_UNUSED)
{
}

static void hold_signals(sigset_t *signals)
{
    sigemptyset(signals);
    sigaddset(signals, SIGCHLD);
    sigaddset(signals, SIGHUP);
    sigaddset(signals, SIGINT);
    sigaddset(signals, SIGIO);
    sigaddset(signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, signals, NULL);
    /* macOS drops a signal that it would ignore, even one that is waited for. */
    signal(SIGCHLD, do_nothing);
    signal(SIGIO, do_nothing);
}

/* ssh keeps the keyboard, but what it prints passes through the terminal filter. */
static int run_filtered(const char *const *argv, GError **error)
{
    int fds[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
    const CordonSpawn how = { .argv = argv, .fds = fds, .n_fds = 3, .setup = end_gently };
    CordonPump *pumps[3] = { NULL };
    sigset_t signals;

    hold_signals(&signals);
    for (int i = STDOUT_FILENO; i <= STDERR_FILENO; i++) {
        if (isatty(i) && (pumps[i] = divert(&fds[i], error)) == NULL)
            return -1;
    }
    GPid ssh = cordon_spawn(&how, error);
    int status = ssh > 0 ? attend(ssh, &signals) : -1;

    for (int i = STDOUT_FILENO; i <= STDERR_FILENO; i++) {
        if (pumps[i] == NULL)
            continue;
        shutdown(fds[i], SHUT_WR);
        close(fds[i]);
        poll(&(struct pollfd){ .fd = cordon_pump_done_fd(pumps[i]), .events = POLLIN }, 1, -1);
        cordon_pump_stop(pumps[i]);
        if (status >= 0 && !cordon_pump_check(pumps[i], error))
            status = -1;
        cordon_pump_free(pumps[i]);
    }
    return status;
}

static int start_client(const char *name, const char *const *command, GError **error)
{
    g_autofree char *ssh = cordon_find_program("ssh", "openssh-client", error);
    g_autofree char *proxy = proxy_setting(name), *host = g_strconcat("cordon-", name, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (ssh == NULL)
        return -1;
    g_strv_builder_add_many(builder, ssh, "-F", "none", "-o", proxy, NULL);
    for (gsize i = 0; settings[i] != NULL; i++)
        g_strv_builder_add_many(builder, "-o", settings[i], NULL);
    g_strv_builder_add_many(builder, "--", host, NULL);
    if (command != NULL)
        g_strv_builder_addv(builder, (const char **)command);
    g_auto(GStrv) argv = g_strv_builder_end(builder);

    return run_filtered((const char *const *)argv, error);
}

/* Returns: 0 to have the Match apply, and so lead the client to its master. */
static int filter_client(GError **error)
{
    g_autoptr(CordonSshClient) client = cordon_ssh_client_find();
    CordonSshSession session;

    if (client == NULL || !client->terminal)
        return 1;
    if (!cordon_ssh_master_start(client->pid, &session, error))
        return -1;
    if (session.socket < 0)
        return 0;

    g_auto(GStrv) argv = cordon_ssh_client_command(client, "-oControlPath=none");
    for (int i = 0; i < 3; i++)
        dup2(session.fds[i], i);
    /* SIGIO says that the client has been killed. */
    fcntl(session.socket, F_SETOWN, getpid());
    fcntl(session.socket, F_SETFL, O_ASYNC);

    int status = run_filtered((const char *const *)argv, error);
    if (status >= 0)
        cordon_ssh_master_finish(&session, status);
    return status;
}

static int run(const CordonArgs *args, GError **error)
{
    if (cordon_args_has(args, "config"))
        return print_config(args->words[0], error);
    if (cordon_args_has(args, "filter"))
        return filter_client(error);
    g_autoptr(CordonSession) session = cordon_session_open(args->words[0], error);

    if (session == NULL)
        return -1;
    return cordon_args_has(args, "stdio") ? serve(session, error)
                                          : start_client(args->words[0], args->rest, error);
}

const CordonCommand cordon_command_ssh = {
    .name = "ssh",
    .usage = "NAME [--config] [-- COMMAND...]",
    .summary = "Connect to a running workspace with OpenSSH",
    .description =
        "Runs ssh over the workspace's channel: no port is opened, and no key, agent or\n"
        "port of the host is offered to the guest. As with ssh, a shell reads COMMAND.\n\n"
        "--config prints an entry that makes the host cordon-NAME known to ssh, scp and\n"
        "editors. A remote editor lends the guest much of its own reach on the host.",
    .examples = "cordon ssh work\ncordon ssh work --config > ~/.ssh/cordon-work.conf",
    .options = options,
    .min_words = 1,
    .max_words = 1,
    .takes_rest = TRUE,
    .run = run,
};
