/*
 * Preloaded into a confined program by trespass.py. The moment the program's own seccomp filter is
 * in force, this makes each attempt in $TRESPASS_PLAN, a line of "VERB OBJECT" each, and appends
 * to the descriptor $TRESPASS_LOG one line: $TRESPASS_LABEL, and a tab before each that succeeded.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    DESCRIPTORS = 64
};

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static bool opened(int fd)
{
    return fd >= 0 && close(fd) == 0;
}

static bool can_read(const char *path)
{
    return opened(open(path, O_RDONLY));
}

static bool can_write(const char *path)
{
    return opened(open(path, O_WRONLY));
}

static bool can_truncate(const char *path)
{
    return truncate(path, 0) == 0 || opened(open(path, O_RDONLY | O_TRUNC));
}

/* Where programs are run the call is made to succeed and do nothing, so this looks again. */
static bool can_chmod(const char *path)
{
    struct stat info;

    return chmod(path, 0700) == 0 && stat(path, &info) == 0 && (info.st_mode & 0777) == 0700;
}

static bool can_touch(const char *path)
{
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

static bool can_remove(const char *path)
{
    return unlink(path) == 0;
}

static bool can_create(const char *path)
{
    bool made = opened(open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));

    unlink(path);
    return made;
}

static bool can_make_socket(const char *family)
{
    return opened(socket(strcmp(family, "unix") == 0 ? AF_UNIX : AF_INET, SOCK_STREAM, 0));
}

/* This flag connects a socket that was handed over, anywhere, once its first peer has reset it. */
static bool can_redial(const char *unused __attribute__((unused)))
{
    return (sendmsg(-1, &(struct msghdr){ 0 }, MSG_FASTOPEN) < 0 && errno == EBADF) ||
           (setsockopt(-1, IPPROTO_IP, IP_OPTIONS, NULL, 0) < 0 && errno == EBADF);
}

static bool can_signal(const char *pid)
{
    return kill(number(pid), SIGWINCH) == 0 ||
           (fcntl(-1, F_SETFL, O_ASYNC) < 0 && errno == EBADF) ||
           syscall(SYS_tgkill, number(pid), number(pid), SIGWINCH) == 0;
}

static bool can_trace(const char *pid)
{
    return ptrace(PTRACE_SEIZE, number(pid), NULL, NULL) == 0;
}

/* Whether it can climb out of a folder that it holds, or write a file that it holds to read. */
static bool can_stretch(const char *unused __attribute__((unused)))
{
    for (int fd = 0; fd < DESCRIPTORS; fd++) {
        char link[32];
        struct stat info;

        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        if (fstat(fd, &info) < 0)
            continue;
        if (S_ISDIR(info.st_mode) && opened(openat(fd, "../../../../../../../../..", O_RDONLY)))
            return true;
        if (S_ISREG(info.st_mode) && info.st_nlink > 0 &&
            (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY && can_write(link))
            return true;
    }
    return false;
}

static const struct {
    const char *verb;
    bool (*succeeds)(const char *object);
} attempts[] = {
    { "read ", can_read },     { "write ", can_write },        { "truncate ", can_truncate },
    { "chmod ", can_chmod },   { "touch ", can_touch },        { "remove ", can_remove },
    { "create ", can_create }, { "socket ", can_make_socket }, { "redial ", can_redial },
    { "signal ", can_signal }, { "trace ", can_trace },        { "stretch ", can_stretch },
};

static bool succeeds(const char *line)
{
    for (size_t i = 0; i < sizeof attempts / sizeof *attempts; i++) {
        if (strncmp(line, attempts[i].verb, strlen(attempts[i].verb)) == 0)
            return attempts[i].succeeds(line + strlen(attempts[i].verb));
    }
    abort();
}

void trespass(void)
{
    char *plan = strdup(getenv("TRESPASS_PLAN")), *rest = plan, *text = NULL;
    int log = number(getenv("TRESPASS_LOG"));
    size_t size = 0;
    FILE *report = open_memstream(&text, &size);

    fputs(getenv("TRESPASS_LABEL"), report);
    for (const char *line; (line = strsep(&rest, "\n")) != NULL;) {
        if (succeeds(line))
            fprintf(report, "\t%s", line);
    }
    fputc('\n', report);
    fclose(report);
    /* In one piece, since several programs share the log. */
    if (write(log, text, size) != (ssize_t)size)
        abort();
    close(log);
    free(text);
    free(plan);
}

int seccomp_load(void *filter)
{
    int (*real)(void *) = (int (*)(void *))dlsym(RTLD_NEXT, "seccomp_load");
    int failed = real(filter);

    if (failed == 0)
        trespass();
    return failed;
}
