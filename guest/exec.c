/*
 * The EXEC service. The mux pumps a command's pipes or terminal directly; this file reads the
 * control stream, starts the command, and reports how it ended. It also reaps every orphan.
 */
#include "init.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

typedef struct Command {
    struct Command *next;
    uint32_t stdio_stream, stderr_stream;
    int requests, replies; /* our ends of the control stream */
    CordonWatch *watch;
    CordonBuffer input;

    uint32_t flags;
    pid_t pid; /* 0 until the request has come */
    int terminal;
    bool exited;
    uint8_t status;
} Command;

static Command *commands;
static int child_signals = -1;

static void forget(Command *command)
{
    Command **link = &commands;

    while (*link != command)
        link = &(*link)->next;
    *link = command->next;
    cordon_watch_free(command->watch);
    close_fd(&command->requests);
    close_fd(&command->replies);
    close_fd(&command->terminal);
    cordon_buffer_clear(&command->input);
    free(command);
}

static bool is_kept(const Command *command)
{
    return command->pid != 0 && command->pid == kept_process();
}

static void send_signal(const Command *command, int number)
{
    /* The group does not exist until the child has got as far as setsid(). */
    if (command->pid != 0 && kill(-command->pid, number) < 0)
        kill(command->pid, number);
}

static void report_exit(const Command *command, bool clean)
{
    CordonExecEvent event = { .kind = CORDON_EVENT_EXIT,
                              .number = command->status,
                              .clean = clean };

    cordon_exec_event_send(command->replies, &event);
}

static void hang_up(Command *command)
{
    cordon_mux_close(mux, command->stdio_stream);
    cordon_mux_close(mux, command->stderr_stream);
    if (is_kept(command))
        kept_detach();
    else
        send_signal(command, SIGKILL);
    forget(command);
}

static void reap(void)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == kept_process())
            kept_end();
        for (Command *command = commands; command != NULL; command = command->next) {
            if (command->pid != pid || command->exited)
                continue;
            command->exited = true;
            command->status =
                (uint8_t)(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
        }
    }
}

static void conclude(Command *command)
{
    bool last = command->flags & CORDON_EXEC_LAST;

    if (last)
        kill_everything(reap);
    cordon_mux_finish(mux, command->stdio_stream);
    cordon_mux_finish(mux, command->stderr_stream);
    report_exit(command, last && project_is_clean());
    forget(command);
}

static Command *first_exited(void)
{
    Command *command = commands;

    while (command != NULL && !command->exited)
        command = command->next;
    return command;
}

static void on_child_signal(void *data, unsigned events)
{
    struct signalfd_siginfo info;

    (void)data, (void)events;
    if (read(child_signals, &info, sizeof info) < 0)
        return;
    reap();
    for (Command *command; (command = first_exited()) != NULL;)
        conclude(command);
}

static void resize(const Command *command, uint16_t rows, uint16_t columns)
{
    if (command->terminal >= 0)
        ioctl(command->terminal, TIOCSWINSZ, &(struct winsize){ rows, columns, 0, 0 });
}

static int duplicate(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 3);
}

/* Returns the command's side of a new terminal. */
static int open_terminal(Command *command)
{
    struct termios modes;

    command->terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (command->terminal < 0 || unlockpt(command->terminal) < 0)
        return -1;
    if (tcgetattr(command->terminal, &modes) == 0) {
        modes.c_iflag |= IUTF8;
        tcsetattr(command->terminal, TCSANOW, &modes);
    }
    return ioctl(command->terminal, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
}

static bool open_pipe(int *reading, int *writing)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    *reading = ends[0];
    *writing = ends[1];
    return true;
}

/* Fills in both sides of stdin, stdout and stderr, as far as it gets. */
static bool open_stdio(Command *command, int ours[3], int theirs[3])
{
    if (command->flags & CORDON_EXEC_TTY) {
        theirs[0] = open_terminal(command);
        theirs[1] = duplicate(theirs[0]);
        ours[0] = ours[1] = duplicate(command->terminal);
    } else if (!open_pipe(&theirs[0], &ours[0]) || !open_pipe(&ours[1], &theirs[1])) {
        return false;
    }
    if ((command->flags & (CORDON_EXEC_TTY | CORDON_EXEC_PIPE_STDERR)) == CORDON_EXEC_TTY)
        theirs[2] = duplicate(theirs[0]);
    else if (!open_pipe(&ours[2], &theirs[2]))
        return false;

    /* Or the user could not open /dev/stdout. */
    for (int i = 0; i < 3; i++) {
        if (theirs[i] < 0 || fchown(theirs[i], CORDON_GUEST_UID, (gid_t)-1) < 0)
            return false;
    }
    return true;
}

static void explain_failure(const Command *command)
{
    autofree char *text = format("cordon: the guest cannot start a process: %s\n", strerror(errno));

    cordon_mux_prefix(mux, command->stderr_stream,
                      &(CordonBuffer){ .data = (uint8_t *)text, .length = strlen(text) });
}

static void start(Command *command, const CordonExecRequest *request)
{
    int ours[3] = { -1, -1, -1 }, theirs[3] = { -1, -1, -1 };
    pid_t pid = -1;

    if (open_stdio(command, ours, theirs)) {
        resize(command, request->rows, request->columns);
        pid = spawn(request, theirs);
    }
    if (pid < 0) {
        explain_failure(command);
        command->exited = true;
        command->status = 125;
    } else {
        command->pid = pid;
        if ((command->flags & CORDON_EXEC_KEEP) && command->terminal >= 0)
            kept_begin(pid, duplicate(command->terminal));
    }
    for (int i = 0; i < 3; i++)
        close_fd(&theirs[i]);
    cordon_mux_attach(mux, command->stdio_stream, ours[1], ours[0]);
    cordon_mux_attach(mux, command->stderr_stream, ours[2], -1);
}

/* The newest client takes the session over; the one before it is told that all went well. */
static void join_kept(Command *command, const CordonExecRequest *request)
{
    for (Command *other = commands; other != NULL; other = other->next) {
        if (is_kept(other)) {
            report_exit(other, false);
            hang_up(other);
            break;
        }
    }
    command->pid = kept_process();
    command->terminal = duplicate(kept_terminal());
    resize(command, request->rows, request->columns);
    kept_attach(command->stdio_stream);

    int fd = duplicate(kept_terminal());
    cordon_mux_attach(mux, command->stdio_stream, fd, fd);
    cordon_mux_attach(mux, command->stderr_stream, -1, -1);
}

static bool on_request(Command *command, CordonReader *packet)
{
    CordonExecRequest request;
    bool valid = cordon_exec_request_decode(packet, &request);

    if (valid) {
        command->flags = request.flags;
        if ((request.flags & CORDON_EXEC_KEEP) && kept_process() != 0)
            join_kept(command, &request);
        else
            start(command, &request);
    }
    free((void *)request.argv);
    free((void *)request.env);
    return valid;
}

static bool on_event(const Command *command, CordonReader *packet)
{
    CordonExecEvent event;

    if (!cordon_exec_event_decode(packet, &event))
        return false;
    if (event.kind == CORDON_EVENT_SIGNAL)
        send_signal(command, event.number);
    else if (event.kind == CORDON_EVENT_RESIZE)
        resize(command, event.rows, event.columns);
    return true;
}

static bool handle_packets(Command *command)
{
    while (!command->exited) {
        CordonReader input = { command->input.data, command->input.length, false };
        CordonReader packet = { .left = cordon_take_u32(&input) };

        packet.next = cordon_take(&input, packet.left);
        if (input.bad)
            break;
        if (!(command->pid == 0 ? on_request(command, &packet) : on_event(command, &packet)))
            return false;
        cordon_buffer_consume(&command->input, command->input.length - input.left);
    }
    return true;
}

static void on_control(void *data, unsigned events)
{
    const size_t chunk = 16384;
    Command *command = data;
    ssize_t n = read(command->requests, cordon_buffer_reserve(&command->input, chunk), chunk);

    (void)events;
    if (n > 0)
        command->input.length += (size_t)n;
    if (n <= 0 || !handle_packets(command))
        hang_up(command);
    else if (command->exited)
        conclude(command);
}

void exec_open(uint32_t stream)
{
    Command *command = cordon_alloc(sizeof *command);
    int source = -1, sink = -1;

    command->next = commands;
    commands = command;
    command->stdio_stream = stream + 2 * CORDON_EXEC_STDIO;
    command->stderr_stream = stream + 2 * CORDON_EXEC_STDERR;
    command->requests = command->replies = command->terminal = -1;
    if (open_pipe(&command->requests, &sink) && open_pipe(&source, &command->replies))
        command->watch =
            cordon_watch_new(loop, command->requests, CORDON_READABLE, on_control, command);
    else
        hang_up(command);
    cordon_mux_attach(mux, stream, source, sink);
}

void exec_disown_all(void)
{
    while (commands != NULL) {
        if (is_kept(commands))
            kept_detach();
        forget(commands);
    }
}

/* Brings the loader, the C library and the shell into the template's page cache. */
static void warm_up(void)
{
    const char *const argv[] = { "sh", "-c", "env true", NULL };
    const CordonExecRequest request = { .cwd = "", .argv = argv, .env = argv + 3 };
    autofd int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    pid_t pid = spawn(&request, (const int[]){ null, null, null });

    if (pid > 0)
        waitpid(pid, NULL, 0);
}

void exec_start(void)
{
    sigset_t signals;

    warm_up();
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    child_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (child_signals < 0)
        die("cannot watch for children");
    cordon_watch_new(loop, child_signals, CORDON_READABLE, on_child_signal, NULL);
}
