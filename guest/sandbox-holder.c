#include "sandbox-holder.h"

#include "sandbox-order.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool copy_stream(int from, int to)
{
    uint8_t bytes[CHUNK];
    ssize_t n;

    while ((n = read(from, bytes, sizeof bytes)) > 0 && cordon_wire_write(to, bytes, (size_t)n))
        continue;
    return n == 0;
}

int open_socket(const char *kind, uint32_t pid, bool listens)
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

int call_holder(const char *kind, uint32_t pid)
{
    CordonSandboxOrder numbers = order;
    int fd = open_socket(kind, pid, false);

    numbers.path = numbers.text = NULL;
    numbers.words = NULL;
    if (fd >= 0 && !cordon_wire_write(fd, &numbers, sizeof numbers))
        close_fd(&fd);
    return fd;
}

int take_call(int listener, CordonSandboxOrder *asked)
{
    struct ucred peer;
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) < 0 ||
        peer.uid != 0 || !cordon_wire_read(fd, asked, sizeof *asked))
        close_fd(&fd);
    return fd;
}

void reply(int fd, uint8_t fault, const char *text)
{
    if (cordon_wire_write(fd, &fault, 1))
        cordon_wire_write(fd, text, strlen(text));
}

void relay_reply(int holder, const char *what)
{
    uint8_t fault;

    if (holder < 0 || !cordon_wire_read(holder, &fault, 1))
        fail(CORDON_FAULT_NOT_FOUND, "%s %u not found", what, order.pid);
    copy_stream(holder, fault == 0 ? STDOUT_FILENO : STDERR_FILENO);
    _exit(fault);
}

int become_holder(const char *what)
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

void give_up(int line, const char *action)
{
    reply(line, CORDON_FAULT_FAILED, format("cannot %s: %s", action, strerror(errno)));
    _exit(1);
}
