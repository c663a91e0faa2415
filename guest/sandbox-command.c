#include "sandbox-command.h"

#include "sandbox-holder.h"
#include "sandbox-json.h"
#include "sandbox-order.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define COMMAND_SOCKET "cordon-command-"

enum {
    LISTENERS_MAX = 64,
    LAST_READS = 64, /* more than a pipe or a terminal holds */
};

static struct {
    pid_t pid;
    int input, outputs[2];
    int news[2]; /* a pipe to that thread: each new listener, and -1 after the exit */
    int status;
    bool late;
    int listeners[LISTENERS_MAX];
    size_t n_listeners;
} command = { .input = -1, .outputs = { -1, -1 } };

static bool has_terminal(void)
{
    return order.flags & CORDON_SANDBOX_TERMINAL;
}

static void drop_listener(size_t i)
{
    close(command.listeners[i]);
    command.listeners[i] = command.listeners[--command.n_listeners];
}

static void tell_all(uint8_t flag, const void *json, size_t size)
{
    for (size_t i = command.n_listeners; i-- > 0;) {
        if (!send_envelope(command.listeners[i], flag, json, size))
            drop_listener(i);
    }
}

static void tell_text(uint8_t flag, const char *json)
{
    tell_all(flag, json, strlen(json));
}

static void add_listener(int fd)
{
    autofree char *start = format("{\"event\":{\"start\":{\"pid\":%d}}}", command.pid);

    tell_text(0, "{\"event\":{\"keepalive\":{}}}"); /* finds those that have left */
    if (command.n_listeners == LISTENERS_MAX) {
        reply(fd, CORDON_FAULT_FAILED, "too many clients are connected to this command");
        close(fd);
        return;
    }
    reply(fd, 0, "");
    send_text(fd, 0, start);
    command.listeners[command.n_listeners++] = fd;
}

static void pass_output(size_t which)
{
    cordon_autobuffer CordonBuffer json = { 0 };
    uint8_t bytes[CHUNK];
    ssize_t n = read(command.outputs[which], bytes, sizeof bytes);

    if (n <= 0)
        close_fd(&command.outputs[which]);
    if (n <= 0 || command.n_listeners == 0)
        return;
    json_add(&json, "{\"event\":{\"data\":{");
    json_add(&json, has_terminal() ? "\"pty\":\"" : which == 0 ? "\"stdout\":\"" : "\"stderr\":\"");
    json_add_base64(&json, bytes, (size_t)n);
    json_add(&json, "\"}}}");
    tell_all(0, json.data, json.length);
}

/* Returns whether anything happened. Sets @ended once the command has exited. */
static bool wait_for_output(int ms, bool *ended)
{
    struct pollfd waits[] = { { command.outputs[0], POLLIN },
                              { command.outputs[1], POLLIN },
                              { *ended ? -1 : command.news[0], POLLIN } };
    bool any = poll(waits, LENGTH(waits), ms) > 0;
    int fd;

    if (waits[2].revents != 0 && cordon_wire_read(command.news[0], &fd, sizeof fd)) {
        *ended = fd < 0;
        if (fd >= 0)
            add_listener(fd);
    }
    for (size_t i = 0; i < 2; i++) {
        if (waits[i].revents != 0)
            pass_output(i);
    }
    return any;
}

static void tell_end(void)
{
    bool exited = WIFEXITED(command.status);
    int code = exited ? WEXITSTATUS(command.status) : -1;
    autofree char *status = exited ? format("exit status %d", code)
                                   : format("signal: %s", strsignal(WTERMSIG(command.status)));
    autofree char *error = code != 0 ? format(",\"error\":\"%s\"", status) : NULL;
    autofree char *end =
        format("{\"event\":{\"end\":{\"exitCode\":%d,\"exited\":%s,\"status\":\"%s\"%s}}}", code,
               exited ? "true" : "false", status, code != 0 ? error : "");

    if (!command.late)
        tell_text(0, end);
    tell_text(CORDON_ENVELOPE_LAST, command.late
                                        ? "{\"error\":{\"code\":\"deadline_exceeded\",\"message\":"
                                          "\"the command was killed at its time-out\"}}"
                                        : "{}");
    while (command.n_listeners > 0)
        drop_listener(0);
}

static void *pump_output(void *unused)
{
    bool ended = false;

    while (!ended) {
        if (!wait_for_output(KEEPALIVE_MS, &ended))
            tell_text(0, "{\"event\":{\"keepalive\":{}}}");
    }
    for (int i = 0; i < LAST_READS && wait_for_output(0, &ended); i++)
        continue;
    tell_end();
    /* What it left in the background would die of a closed pipe. */
    while (command.outputs[0] >= 0 || command.outputs[1] >= 0)
        wait_for_output(-1, &ended);
    return unused;
}

static void *pump_input(void *data)
{
    autofree int *ends = data;

    if (copy_stream(ends[0], ends[1]))
        reply(ends[0], 0, "{}");
    else
        reply(ends[0], CORDON_FAULT_INVALID, "the command no longer reads its input");
    close(ends[0]);
    close(ends[1]);
    return NULL;
}

/* Takes @line. */
static void begin_input(int line)
{
    int *ends = cordon_alloc(2 * sizeof *ends);
    pthread_t thread;

    ends[0] = line;
    ends[1] = dup(command.input);
    if (pthread_create(&thread, NULL, pump_input, ends) == 0) {
        pthread_detach(thread);
        return;
    }
    reply(line, CORDON_FAULT_FAILED, "the sandbox has no room for another thread");
    close(ends[0]);
    close(ends[1]);
    free(ends);
}

static void signal_command(int number)
{
    /* The group does not exist until the child has got as far as setsid(). */
    if (kill(-command.pid, number) < 0)
        kill(command.pid, number);
}

static bool resize(const CordonSandboxOrder *asked)
{
    struct winsize size = { (uint16_t)asked->rows, (uint16_t)asked->columns, 0, 0 };

    return ioctl(command.input, TIOCSWINSZ, &size) == 0;
}

/* Returns why not, or NULL. */
static const char *obey(const CordonSandboxOrder *asked)
{
    if (asked->verb == CORDON_VERB_INPUT)
        return "the command's stdin is not open; start it with stdin enabled";
    if (asked->verb == CORDON_VERB_RESIZE)
        return resize(asked) ? NULL : "the command has no terminal";
    if (asked->verb == CORDON_VERB_SIGNAL)
        signal_command((int)asked->number);
    else if (has_terminal())
        return "a terminal's input cannot be closed; send it Ctrl-D";
    else
        close_fd(&command.input);
    return NULL;
}

static void answer_call(int listener)
{
    CordonSandboxOrder asked;
    int line = take_call(listener, &asked);

    if (line < 0)
        return;
    if (asked.verb == CORDON_VERB_CONNECT) {
        cordon_wire_write(command.news[1], &line, sizeof line);
    } else if (asked.verb == CORDON_VERB_INPUT && command.input >= 0) {
        begin_input(line);
    } else if (asked.verb == CORDON_VERB_LIST) {
        dprintf(line, "{\"pid\":%d,\"config\":%s}", command.pid, order.text);
        close(line);
    } else {
        const char *problem = obey(&asked);

        reply(line, problem != NULL ? CORDON_FAULT_INVALID : 0, problem != NULL ? problem : "{}");
        close(line);
    }
}

static bool open_terminal(int theirs[3])
{
    struct termios modes;

    command.input = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (command.input < 0 || unlockpt(command.input) < 0 || tcgetattr(command.input, &modes) < 0)
        return false;
    modes.c_iflag |= IUTF8;
    command.outputs[0] = fcntl(command.input, F_DUPFD_CLOEXEC, 3);
    for (int i = 0; i < 3; i++)
        theirs[i] = ioctl(command.input, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    return tcsetattr(command.input, TCSANOW, &modes) == 0 && resize(&order) && theirs[2] >= 0;
}

static bool open_pipes(int theirs[3])
{
    int *ours[] = { &command.input, &command.outputs[0], &command.outputs[1] };

    for (int i = 0, ends[2]; i < 3; i++) {
        if (pipe2(ends, O_CLOEXEC) < 0)
            return false;
        theirs[i] = ends[i > 0];
        *ours[i] = ends[i == 0];
    }
    /* Some programs search a pipe, even an empty one, instead of the folder. */
    if (!(order.flags & CORDON_SANDBOX_STDIN)) {
        close_fd(&command.input);
        dup3(STDIN_FILENO, theirs[0], O_CLOEXEC);
    }
    return true;
}

static _Noreturn void become_command(const int stdio[3])
{
    const char *program = order.words[0];

    setsid();
    for (int i = 0; i < 3; i++)
        dup2(stdio[i], i);
    if (has_terminal())
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    signal(SIGPIPE, SIG_DFL);
    /* The clients ask for bash whatever the image has. */
    if (strcmp(program, "/bin/bash") == 0)
        program = ((const char **)order.words)[0] = system_shell();
    run_program(program, (const char *const *)order.words);
    dprintf(STDERR_FILENO, "cordon: %s: %s\n", program, strerror(errno));
    _exit(errno == ENOENT ? 127 : 126);
}

static int make_deadline(void)
{
    struct itimerspec when = { .it_value = { (time_t)(order.number / 1000),
                                             (long)(order.number % 1000) * 1000000 } };
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

    timerfd_settime(timer, 0, &when, NULL);
    return timer;
}

static void hold_command(int listener, int exit)
{
    struct pollfd waits[] = { { exit, POLLIN }, { listener, POLLIN }, { make_deadline(), POLLIN } };

    while (poll(waits, LENGTH(waits), -1) < 0 || waits[0].revents == 0) {
        if (waits[1].revents != 0)
            answer_call(listener);
        if (waits[2].revents != 0) {
            command.late = true;
            signal_command(SIGKILL);
            close_fd(&waits[2].fd);
        }
    }
    close(listener);
    close_fd(&command.input);
    waitpid(command.pid, &command.status, 0);
    cordon_wire_write(command.news[1], &(int){ -1 }, sizeof(int));
}

void start_command(void)
{
    int theirs[3];
    pthread_t pump;

    if (chdir(order.path) < 0)
        fail(CORDON_FAULT_INVALID, "cannot enter the cwd %s: %s", order.path, strerror(errno));
    int line = become_holder("process");
    if (!(has_terminal() ? open_terminal(theirs) : open_pipes(theirs)) ||
        pipe2(command.news, O_CLOEXEC) < 0 || (command.pid = fork()) < 0)
        give_up(line, "start a process");
    if (command.pid == 0)
        become_command(theirs);
    for (int i = 0; i < 3; i++)
        close(theirs[i]);

    int listener = open_socket(COMMAND_SOCKET, (uint32_t)command.pid, true);
    int exit = (int)syscall(SYS_pidfd_open, command.pid, 0);
    if (listener < 0 || exit < 0 || !cordon_wire_write(command.news[1], &line, sizeof line) ||
        (errno = pthread_create(&pump, NULL, pump_output, NULL)) != 0) {
        signal_command(SIGKILL);
        give_up(line, "hold the process");
    }
    hold_command(listener, exit);
    pthread_join(pump, NULL);
}

void ask_command(void)
{
    int holder = call_holder(COMMAND_SOCKET, order.pid);

    if (holder >= 0 && order.verb == CORDON_VERB_INPUT) {
        copy_stream(STDIN_FILENO, holder);
        shutdown(holder, SHUT_WR);
    }
    relay_reply(holder, "process with pid");
}

static int compare_numbers(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

void list_commands(void)
{
    static const char name[] = " @" COMMAND_SOCKET;
    autofree char *sockets = read_text("/proc/net/unix");
    autofree int *pids = cordon_alloc(strlen(sockets) + 1);
    size_t count = 0;
    const char *comma = "";

    for (const char *at = sockets; (at = strstr(at, name)) != NULL; at++)
        pids[count++] = (int)strtol(at + strlen(name), NULL, 10);
    qsort(pids, count, sizeof *pids, compare_numbers);
    answer_text("{\"processes\":[");
    for (size_t i = 0; i < count; i++) {
        /* A connection has the name of the socket that took it. */
        bool again = i > 0 && pids[i] == pids[i - 1];
        autofd int holder = again ? -1 : call_holder(COMMAND_SOCKET, (uint32_t)pids[i]);

        if (holder < 0 || recv(holder, &(char){ 0 }, 1, MSG_PEEK) != 1)
            continue;
        answer_text(comma);
        copy_stream(holder, STDOUT_FILENO);
        comma = ",";
    }
    answer_text("]}");
}
