/*
 * The guest's half of `cordon serve`, a program of its own in init's file: see wire/sandbox.h.
 *
 * A command or a watcher must outlive the call that started it, a pause and the server. So each has
 * a holder, a process in a session of its own that later calls find by an abstract socket.
 */
#include "init.h"

#include "wire/sandbox.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define COMMAND_SOCKET "cordon-command-"
#define WATCHER_SOCKET "cordon-watcher-"
#define METADATA "user.e2b."

enum {
    CHUNK = 48 * 1024,
    KEEPALIVE_MS = 30 * 1000,
    LISTENERS_MAX = 64,
    LAST_READS = 64, /* more than a pipe or a terminal holds */
    EVENTS_MAX = 8 * 1024 * 1024,
};

static CordonSandboxOrder order;

/* Failing */

static _Noreturn __attribute__((format(printf, 2, 3))) void fail(CordonFault fault,
                                                                 const char *message, ...)
{
    va_list arguments;

    va_start(arguments, message);
    vdprintf(STDERR_FILENO, message, arguments);
    va_end(arguments);
    _exit((int)fault);
}

static CordonFault fault_of(int cause)
{
    switch (cause) {
    case ENOENT:
        return CORDON_FAULT_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS:
        return CORDON_FAULT_FORBIDDEN;
    case ENOSPC:
    case EDQUOT:
        return CORDON_FAULT_FULL;
    case EINVAL:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
    case ENOTEMPTY:
    case EXDEV:
        return CORDON_FAULT_INVALID;
    default:
        return CORDON_FAULT_FAILED;
    }
}

static void must(bool done, const char *action, const char *subject)
{
    if (!done)
        fail(fault_of(errno), "cannot %s %s: %s", action, subject, strerror(errno));
}

/* Writing JSON */

static void add(CordonBuffer *json, const char *text)
{
    cordon_buffer_append(json, text, strlen(text));
}

/* Takes @text. */
static void add_new(CordonBuffer *json, char *text)
{
    add(json, text);
    free(text);
}

/* Returns 0 unless a character of more than one byte starts here. */
static size_t utf8_length(const uint8_t *at)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    size_t length = at[0] >= 0xf8   ? 0
                    : at[0] >= 0xf0 ? 4
                    : at[0] >= 0xe0 ? 3
                    : at[0] >= 0xc0 ? 2
                                    : 0;
    uint32_t code = at[0] & (0x7fu >> length);

    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

static void add_string(CordonBuffer *json, const char *before, const char *text)
{
    add(json, before);
    add(json, "\"");
    for (const uint8_t *at = (const uint8_t *)text; *at != '\0';) {
        size_t length = *at < 0x80 ? *at >= ' ' && *at != '"' && *at != '\\' : utf8_length(at);

        if (length == 0)
            add_new(json, format("\\u%04x", *at < 0x80 ? *at : 0xfffd));
        cordon_buffer_append(json, at, length);
        at += length > 0 ? length : 1;
    }
    add(json, "\"");
}

static void add_base64(CordonBuffer *json, const uint8_t *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t *to = cordon_buffer_reserve(json, (count + 2) / 3 * 4);

    json->length += (count + 2) / 3 * 4;
    for (size_t i = 0; i < count; i += 3) {
        size_t left = count - i;
        uint32_t group =
            bytes[i] << 16 | (left > 1 ? bytes[i + 1] << 8 : 0) | (left > 2 ? bytes[i + 2] : 0);

        *to++ = digits[group >> 18];
        *to++ = digits[group >> 12 & 63];
        *to++ = left > 1 ? digits[group >> 6 & 63] : '=';
        *to++ = left > 2 ? digits[group & 63] : '=';
    }
}

/* Writes @json to the output, and empties it. */
static void answer(CordonBuffer *json)
{
    must(cordon_wire_write(STDOUT_FILENO, json->data, json->length), "write", "the answer");
    json->length = 0;
}

static void answer_text(const char *json)
{
    must(cordon_wire_write(STDOUT_FILENO, json, strlen(json)), "write", "the answer");
}

static bool send_envelope(int fd, uint8_t flag, const void *json, size_t size)
{
    cordon_autobuffer CordonBuffer whole = { 0 };
    uint32_t length = htonl((uint32_t)size);

    cordon_buffer_append(&whole, &flag, 1);
    cordon_buffer_append(&whole, &length, sizeof length);
    cordon_buffer_append(&whole, json, size);
    return cordon_wire_write(fd, whole.data, whole.length);
}

static bool send_text(int fd, uint8_t flag, const char *json)
{
    return send_envelope(fd, flag, json, strlen(json));
}

/* Reaching holders */

static bool copy(int from, int to)
{
    uint8_t bytes[CHUNK];
    ssize_t n;

    while ((n = read(from, bytes, sizeof bytes)) > 0 && cordon_wire_write(to, bytes, (size_t)n))
        continue;
    return n == 0;
}

static int open_socket(const char *kind, uint32_t pid, bool listens)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s%u", kind, pid);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (listens ? bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0
                : connect(fd, (struct sockaddr *)&address, size) < 0)
        close_fd(&fd);
    return fd;
}

/* Both ends are this program, so the order goes as it lies in memory. Returns -1 for no holder. */
static int call(const char *kind, uint32_t pid)
{
    CordonSandboxOrder numbers = order;
    int fd = open_socket(kind, pid, false);

    numbers.path = numbers.text = NULL;
    numbers.words = NULL;
    if (fd >= 0 && !cordon_wire_write(fd, &numbers, sizeof numbers))
        close_fd(&fd);
    return fd;
}

static int take_call(int listener, CordonSandboxOrder *asked)
{
    struct ucred peer;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) < 0 ||
        peer.uid != 0 || !cordon_wire_read(fd, asked, sizeof *asked))
        close_fd(&fd);
    return fd;
}

/* A holder's reply is a CordonFault or 0, and then the reason or the answer. */
static void reply(int fd, uint8_t fault, const char *text)
{
    if (cordon_wire_write(fd, &fault, 1))
        cordon_wire_write(fd, text, strlen(text));
}

static void relay_reply(int holder, const char *what)
{
    uint8_t fault;

    if (holder < 0 || !cordon_wire_read(holder, &fault, 1))
        fail(CORDON_FAULT_NOT_FOUND, "%s %u not found", what, order.pid);
    copy(holder, fault == 0 ? STDOUT_FILENO : STDERR_FILENO);
    _exit(fault);
}

/* Returns only in the new holder, with the line on which it owes its first reply. */
static int become_holder(const char *what)
{
    int ends[2];

    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "start", what);
    pid_t pid = fork();
    must(pid >= 0, "start", what);
    close(ends[pid == 0 ? 0 : 1]);
    if (pid > 0)
        relay_reply(ends[0], what);

    autofd int null = open("/dev/null", O_RDWR);
    setsid();
    for (int i = 0; i < 3; i++)
        dup2(null, i);
    return ends[1];
}

static _Noreturn void give_up(int line, const char *action)
{
    reply(line, CORDON_FAULT_FAILED, format("cannot %s: %s", action, strerror(errno)));
    _exit(1);
}

/* Holding a command. Its output has a thread of its own, since a listener may stall that. */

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
    add(&json, "{\"event\":{\"data\":{");
    add(&json, has_terminal() ? "\"pty\":\"" : which == 0 ? "\"stdout\":\"" : "\"stderr\":\"");
    add_base64(&json, bytes, (size_t)n);
    add(&json, "\"}}}");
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

    if (copy(ends[0], ends[1]))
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

static void start_command(void)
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

static void ask_command(void)
{
    int holder = call(COMMAND_SOCKET, order.pid);

    if (holder >= 0 && order.verb == CORDON_VERB_INPUT) {
        copy(STDIN_FILENO, holder);
        shutdown(holder, SHUT_WR);
    }
    relay_reply(holder, "process with pid");
}

static int compare_numbers(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

static void list_commands(void)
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
        autofd int holder = again ? -1 : call(COMMAND_SOCKET, (uint32_t)pids[i]);

        if (holder < 0 || recv(holder, &(char){ 0 }, 1, MSG_PEEK) != 1)
            continue;
        answer_text(comma);
        copy(holder, STDOUT_FILENO);
        comma = ",";
    }
    answer_text("]}");
}

/* Describing files */

/* @accounts is the text of /etc/passwd or /etc/group. */
static void add_account(CordonBuffer *json, const char *before, const char *accounts, unsigned id)
{
    char wanted[16], name[256], number[16];

    snprintf(wanted, sizeof wanted, "%u", id);
    for (const char *line = accounts; line != NULL; line = strchr(line + 1, '\n')) {
        if (sscanf(line, " %255[^:\n]:%*[^:\n]:%15[0-9]", name, number) == 2 &&
            strcmp(number, wanted) == 0) {
            add_string(json, before, name);
            return;
        }
        if (*line == '\0')
            break;
    }
    add_string(json, before, wanted);
}

static void add_owners(CordonBuffer *json, const struct stat *info)
{
    static char *users, *groups;

    if (users == NULL) {
        users = read_text("/etc/passwd");
        groups = read_text("/etc/group");
    }
    add_account(json, ",\"owner\":", users, info->st_uid);
    add_account(json, ",\"group\":", groups, info->st_gid);
}

static void add_permissions(CordonBuffer *json, mode_t mode)
{
    char text[] = "-rwxrwxrwx";

    text[0] = S_ISDIR(mode) ? 'd' : S_ISLNK(mode) ? 'L' : '-';
    for (int i = 0; i < 9; i++) {
        if (!(mode & (0400 >> i)))
            text[i + 1] = '-';
    }
    add_string(json, ",\"permissions\":", text);
}

static void add_time(CordonBuffer *json, struct timespec when)
{
    const time_t latest = 253402300799; /* of the year 9999, past which the clients fail */
    time_t seconds = when.tv_sec < 0 ? 0 : when.tv_sec > latest ? latest : when.tv_sec;
    char text[32];
    struct tm parts;

    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
    add_new(json, format(",\"modifiedTime\":\"%s.%09ldZ\"", text, when.tv_nsec));
}

/* Calls @visit with the whole name of each piece of metadata. */
static void each_metadata(const char *path, void (*visit)(const char *, const char *, void *),
                          void *data)
{
    char names[XATTR_LIST_MAX];
    ssize_t size = listxattr(path, names, sizeof names);

    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        if (starts_with(names + at, METADATA))
            visit(path, names + at, data);
    }
}

static void add_one_metadata(const char *path, const char *name, void *data)
{
    CordonBuffer *json = data;
    char value[XATTR_SIZE_MAX + 1];
    ssize_t size = getxattr(path, name, value, XATTR_SIZE_MAX);

    value[size > 0 ? size : 0] = '\0';
    add_string(json, json->data[json->length - 1] == '{' ? "" : ",", name + strlen(METADATA));
    add_string(json, ":", value);
}

/* Leaves the object open. */
static void add_identity(CordonBuffer *json, const char *path, const char *type)
{
    add_string(json, "{\"name\":", strcmp(path, "/") == 0 ? path : strrchr(path, '/') + 1);
    add_string(json, ",\"path\":", path);
    add_string(json, ",\"type\":", type);
    add(json, ",\"metadata\":{");
    each_metadata(path, add_one_metadata, json);
    add(json, "}");
}

/* A link has the type and mode of what it leads to. Adds nothing if there is no such file. */
static bool add_entry(CordonBuffer *json, const char *before, const char *path)
{
    struct stat info, target;
    char link[PATH_MAX] = "";

    if (lstat(path, &info) < 0)
        return false;
    if (!S_ISLNK(info.st_mode) || stat(path, &target) < 0)
        target = info;
    add(json, before);
    add_identity(json, path,
                 S_ISDIR(target.st_mode)   ? "FILE_TYPE_DIRECTORY"
                 : S_ISLNK(target.st_mode) ? "FILE_TYPE_SYMLINK"
                                           : "FILE_TYPE_FILE");
    add_new(json, format(",\"size\":\"%lld\",\"mode\":%u", (long long)info.st_size,
                         target.st_mode & 0777));
    add_permissions(json, info.st_mode);
    add_owners(json, &info);
    add_time(json, info.st_mtim);
    if (S_ISLNK(info.st_mode)) {
        autofree char *resolved = realpath(path, NULL);

        if (resolved != NULL || readlink(path, link, sizeof link - 1) > 0)
            add_string(
                json, ",\"isSymlink\":true,\"symlinkTarget\":", resolved != NULL ? resolved : link);
    }
    add(json, "}");
    return true;
}

static void answer_entry(const char *path)
{
    cordon_autobuffer CordonBuffer json = { 0 };

    if (!add_entry(&json, "{\"entry\":", path))
        fail(errno == ENOTDIR ? CORDON_FAULT_NOT_FOUND : fault_of(errno), "cannot find %s: %s",
             path, strerror(errno));
    add(&json, "}");
    answer(&json);
}

static void stat_file(void)
{
    answer_entry(order.path);
}

static char *join(const char *folder, const char *name)
{
    return format("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
}

/* In order, and through no link. @visit learns whether it has a folder that is entered next. */
static void walk(const char *folder, uint64_t depth, void (*visit)(const char *, bool, void *),
                 void *data)
{
    autofree struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);

    for (int i = 0; i < count; i++) {
        autofree struct dirent *entry = entries[i];
        autofree char *path = join(folder, entry->d_name);
        bool enters = entry->d_type == DT_DIR && depth > 1;

        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        visit(path, enters, data);
        if (enters)
            walk(path, depth - 1, visit, data);
    }
}

static void need_folder(void)
{
    struct stat info;

    must(stat(order.path, &info) == 0, "find", order.path);
    if (!S_ISDIR(info.st_mode))
        fail(CORDON_FAULT_INVALID, "path is not a directory: %s", order.path);
}

static void list_entry(const char *path, bool enters, void *json)
{
    static const char *comma = "";

    (void)enters;
    if (add_entry(json, comma, path))
        comma = ",";
    if (((CordonBuffer *)json)->length > CHUNK)
        answer(json);
}

static void list_folder(void)
{
    cordon_autobuffer CordonBuffer json = { 0 };

    need_folder();
    add(&json, "{\"entries\":[");
    walk(order.path, order.number, list_entry, &json);
    add(&json, "]}");
    answer(&json);
}

/* Reading and changing files */

static uid_t owner(void)
{
    return order.flags & CORDON_SANDBOX_ROOT ? 0 : CORDON_GUEST_UID;
}

static void make_parents(const char *path)
{
    autofree char *partial = format("%s", path);

    for (char *slash = partial; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (!exists(partial))
            must(mkdir(partial, 0755) == 0 ? chown(partial, owner(), owner()) == 0
                                           : errno == EEXIST,
                 "make the directory", partial);
    }
}

static void make_folder(void)
{
    autofree char *inside = join(order.path, "");

    if (exists(order.path)) {
        need_folder();
        fail(CORDON_FAULT_EXISTS, "directory already exists: %s", order.path);
    }
    make_parents(inside);
    answer_entry(order.path);
}

static void move_file(void)
{
    must(exists(order.path), "find", order.path);
    make_parents(order.text);
    must(rename(order.path, order.text) == 0, "move", order.path);
    answer_entry(order.text);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    must(remove(path) == 0 || errno == ENOENT, "remove", path);
    return 0;
}

static void remove_file(void)
{
    must(!exists(order.path) || nftw(order.path, remove_entry, 64, FTW_DEPTH | FTW_PHYS) == 0,
         "remove", order.path);
    answer_text("{}");
}

static void send_file(void)
{
    autofd int fd = open(order.path, O_RDONLY | O_NOCTTY);

    must(fd >= 0 && copy(fd, STDOUT_FILENO), "read", order.path);
}

static void remove_metadata(const char *path, const char *name, void *unused)
{
    (void)unused;
    removexattr(path, name);
}

static void receive_file(const char *path)
{
    cordon_autobuffer CordonBuffer bytes = { 0 };
    bool is_new = !exists(path);

    make_parents(path);
    autofd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY, 0644);
    must(fd >= 0 && (!is_new || fchown(fd, owner(), owner()) == 0), "write", path);
    do
        must(cordon_packet_receive(STDIN_FILENO, CORDON_REQUEST_MAX, &bytes) &&
                 cordon_wire_write(fd, bytes.data, bytes.length),
             "write", path);
    while (bytes.length > 0);

    each_metadata(path, remove_metadata, NULL);
    for (const char *const *word = order.words; word[0] != NULL && word[1] != NULL; word += 2) {
        autofree char *name = format(METADATA "%s", word[0]);

        must(fsetxattr(fd, name, word[1], strlen(word[1]), 0) == 0, "set the metadata of", path);
    }
}

static void receive_files(void)
{
    cordon_autobuffer CordonBuffer path = { 0 }, json = { 0 };

    add(&json, "[");
    while (cordon_packet_receive(STDIN_FILENO, CORDON_PATH_MAX, &path)) {
        cordon_buffer_append(&path, "", 1);
        receive_file((const char *)path.data);
        add(&json, json.length > 1 ? "," : "");
        add_identity(&json, (const char *)path.data, "file");
        add(&json, "}");
    }
    add(&json, "]");
    answer(&json);
}

/* Watching. WATCH streams its events, and a watcher keeps them until it is asked. */

static struct {
    int inotify;
    char **folders; /* by inotify's number */
    size_t n_folders;
    CordonBuffer kept;
    const char *problem; /* once set, events have been missed */
} watch;

static void note_event(const char *path, const char *type)
{
    cordon_autobuffer CordonBuffer json = { 0 };
    const char *name = path + strlen(order.path);
    bool streams = order.verb == CORDON_VERB_WATCH;

    add(&json, streams ? "{\"filesystem\":" : watch.kept.length > 0 ? "," : "");
    add_string(&json, "{\"name\":", *name == '\0' ? "." : name + (*name == '/'));
    add_new(&json, format(",\"type\":\"EVENT_TYPE_%s\"", type));
    if (order.flags & CORDON_SANDBOX_ENTRIES)
        add_entry(&json, ",\"entry\":", path);
    add(&json, streams ? "}}" : "}");
    if (streams)
        must(send_envelope(STDOUT_FILENO, 0, json.data, json.length), "write", "an event");
    else if (watch.kept.length < EVENTS_MAX)
        cordon_buffer_append(&watch.kept, json.data, json.length);
    else
        watch.problem = "too many events were waiting; ask for them more often";
}

static void watch_folder(const char *path)
{
    int number = inotify_add_watch(watch.inotify, path,
                                   IN_CREATE | IN_MODIFY | IN_DELETE | IN_DELETE_SELF | IN_MOVE |
                                       IN_ATTRIB | IN_ONLYDIR);

    if (number < 0 && errno != ENOENT && errno != ENOTDIR)
        watch.problem = "there are too many directories to watch";
    if (number < 0)
        return;
    while (watch.n_folders <= (size_t)number) {
        if ((watch.folders = reallocarray(watch.folders, ++watch.n_folders, sizeof path)) == NULL)
            abort();
        watch.folders[watch.n_folders - 1] = NULL;
    }
    free(watch.folders[number]);
    watch.folders[number] = format("%s", path);
}

static void unwatch_tree(const char *path)
{
    for (size_t i = 0; i < watch.n_folders; i++) {
        if (watch.folders[i] != NULL && is_within(watch.folders[i], path)) {
            inotify_rm_watch(watch.inotify, (int)i);
            free(watch.folders[i]);
            watch.folders[i] = NULL;
        }
    }
}

/* What a new folder held before it was watched is news too. */
static void watch_entry(const char *path, bool is_folder, void *is_news)
{
    if (is_folder)
        watch_folder(path);
    if (*(bool *)is_news)
        note_event(path, "CREATE");
}

static void on_event(const struct inotify_event *event)
{
    const char *folder = (size_t)event->wd < watch.n_folders ? watch.folders[event->wd] : NULL;
    uint32_t mask = event->mask;

    if (mask & IN_Q_OVERFLOW)
        watch.problem = "events came faster than they could be read";
    /* What happens to a folder below the top is told by its parent. */
    if (folder == NULL || (mask & (IN_IGNORED | IN_UNMOUNT)) ||
        (event->len == 0 && strcmp(folder, order.path) != 0))
        return;

    autofree char *path = event->len > 0 ? join(folder, event->name) : format("%s", folder);
    note_event(path, mask & (IN_CREATE | IN_MOVED_TO) ? "CREATE"
                     : mask & IN_MODIFY               ? "WRITE"
                     : mask & IN_MOVED_FROM           ? "RENAME"
                     : mask & IN_ATTRIB               ? "CHMOD"
                                                      : "REMOVE");
    if (!(mask & IN_ISDIR) || !(order.flags & CORDON_SANDBOX_RECURSIVE))
        return;
    if (mask & IN_MOVED_FROM)
        unwatch_tree(path);
    if (mask & (IN_CREATE | IN_MOVED_TO)) {
        watch_folder(path);
        walk(path, UINT64_MAX, watch_entry, &(bool){ true });
    }
}

static void read_events(void)
{
    _Alignas(struct inotify_event) char bytes[CHUNK];

    for (ssize_t n; watch.problem == NULL && (n = read(watch.inotify, bytes, sizeof bytes)) > 0;) {
        for (const char *at = bytes; at < bytes + n;) {
            const struct inotify_event *event = (const void *)at;

            on_event(event);
            at += sizeof *event + event->len;
        }
    }
}

static void begin_watch(void)
{
    need_folder();
    must((watch.inotify = inotify_init1(IN_NONBLOCK)) >= 0, "watch", order.path);
    watch_folder(order.path);
    if (order.flags & CORDON_SANDBOX_RECURSIVE)
        walk(order.path, UINT64_MAX, watch_entry, &(bool){ false });
    if (watch.problem != NULL)
        fail(CORDON_FAULT_FAILED, "%s", watch.problem);
}

static void stream_events(void)
{
    begin_watch();
    for (bool open = send_text(STDOUT_FILENO, 0, "{\"start\":{}}"); open && !watch.problem;) {
        if (poll(&(struct pollfd){ watch.inotify, POLLIN }, 1, KEEPALIVE_MS) == 0)
            open = send_text(STDOUT_FILENO, 0, "{\"keepalive\":{}}");
        read_events();
    }
    if (watch.problem != NULL)
        send_text(STDOUT_FILENO, CORDON_ENVELOPE_LAST,
                  format("{\"error\":{\"code\":\"internal\",\"message\":\"%s\"}}", watch.problem));
}

static void answer_for_watcher(int listener)
{
    CordonSandboxOrder asked;
    autofd int line = take_call(listener, &asked);

    if (line < 0)
        return;
    if (asked.verb == CORDON_VERB_END_WATCHER) {
        close(listener);
        reply(line, 0, "{}");
        _exit(0);
    }
    read_events();
    cordon_buffer_append(&watch.kept, "", 1);

    autofree char *events = format("{\"events\":[%s]}", (const char *)watch.kept.data);
    reply(line, watch.problem ? CORDON_FAULT_FAILED : 0, watch.problem ? watch.problem : events);
    watch.kept.length = 0;
    watch.problem = NULL;
}

static void make_watcher(void)
{
    begin_watch();

    int line = become_holder("watcher");
    int listener = open_socket(WATCHER_SOCKET, (uint32_t)getpid(), true);
    if (listener < 0)
        give_up(line, "keep a watcher");
    reply(line, 0, format("{\"watcherId\":\"%d\"}", getpid()));
    close(line);
    for (;;) {
        struct pollfd waits[] = { { listener, POLLIN },
                                  { watch.problem == NULL ? watch.inotify : -1, POLLIN } };

        poll(waits, LENGTH(waits), -1);
        read_events();
        if (waits[0].revents != 0)
            answer_for_watcher(listener);
    }
}

static void ask_watcher(void)
{
    relay_reply(call(WATCHER_SOCKET, order.pid), "watcher");
}

static bool read_order(void)
{
    static CordonBuffer packet;

    if (!cordon_packet_receive(STDIN_FILENO, CORDON_REQUEST_MAX, &packet))
        return false;

    CordonReader reader = { packet.data, packet.length, false };
    order.verb = cordon_take_u32(&reader);
    order.flags = cordon_take_u32(&reader);
    order.pid = cordon_take_u32(&reader);
    order.rows = cordon_take_u32(&reader);
    order.columns = cordon_take_u32(&reader);
    order.number = cordon_take_u64(&reader);
    order.path = cordon_take_string(&reader, CORDON_PATH_MAX);
    order.text = cordon_take_string(&reader, CORDON_REQUEST_MAX);
    order.words = cordon_take_strings(&reader);
    return cordon_reader_done(&reader);
}

int sandbox_main(void)
{
    static void (*const verbs[])(void) = {
        [CORDON_VERB_START] = start_command,     [CORDON_VERB_LIST] = list_commands,
        [CORDON_VERB_CONNECT] = ask_command,     [CORDON_VERB_SIGNAL] = ask_command,
        [CORDON_VERB_RESIZE] = ask_command,      [CORDON_VERB_INPUT] = ask_command,
        [CORDON_VERB_CLOSE_INPUT] = ask_command, [CORDON_VERB_READ] = send_file,
        [CORDON_VERB_WRITE] = receive_files,     [CORDON_VERB_STAT] = stat_file,
        [CORDON_VERB_LIST_FOLDER] = list_folder, [CORDON_VERB_MAKE_FOLDER] = make_folder,
        [CORDON_VERB_MOVE] = move_file,          [CORDON_VERB_REMOVE] = remove_file,
        [CORDON_VERB_WATCH] = stream_events,     [CORDON_VERB_MAKE_WATCHER] = make_watcher,
        [CORDON_VERB_ASK_WATCHER] = ask_watcher, [CORDON_VERB_END_WATCHER] = ask_watcher,
    };

    signal(SIGPIPE, SIG_IGN);
    if (!read_order() || order.verb == 0 || order.verb >= LENGTH(verbs))
        fail(CORDON_FAULT_FAILED, "this program takes its orders from `cordon serve`\n");
    verbs[order.verb]();
    return 0;
}
