/*
 * Preloaded into cordon, its supervisor and its intake, to make one step go wrong. A step is a call
 * that changes a file or a folder, waits for the disk, or starts a program.
 *
 * The file $FAULT_FILE holds two ints, which all those processes share: how many steps are left
 * until the fault, and the fault. That is an errno, KILL_SELF or KILL_HELPERS.
 */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    KILL_SELF = -1,
    KILL_HELPERS = -2
};

static struct {
    atomic_int left;
    int fault;
} * plan;

__attribute__((constructor)) static void read_plan(void)
{
    int fd = (int)syscall(SYS_openat, AT_FDCWD, getenv("FAULT_FILE"), O_RDWR);

    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
}

static void kill_children(void)
{
    char list[256] = "", *next = list;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/children", O_RDONLY);

    if (read(fd, list, sizeof list - 1) > 0)
        for (long pid; (pid = strtol(next, &next, 10)) > 0;)
            kill((pid_t)pid, SIGKILL);
    close(fd);
}

/* Returns: whether the step is to fail. A helper that is about to be started can be killed too. */
static bool fails(bool is_helper)
{
    if (plan->left <= 0 || --plan->left != 0)
        return false;
    if (plan->fault == KILL_SELF)
        kill(is_helper ? getppid() : getpid(), SIGKILL);
    /* A confined program may not signal. */
    if (plan->fault == KILL_SELF || (plan->fault < 0 && is_helper)) {
        raise(SIGKILL);
        __builtin_trap();
    }
    if (plan->fault == KILL_HELPERS)
        kill_children();
    errno = plan->fault;
    return plan->fault > 0;
}

#define STEP(...) (fails(false) ? -1 : (int)syscall(__VA_ARGS__))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
int openat64(int folder, const char *name, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return flags & O_CREAT ? STEP(SYS_openat, folder, name, flags, mode)
                           : (int)syscall(SYS_openat, folder, name, flags);
}

int open64(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return openat64(AT_FDCWD, path, flags, mode);
}

/* A file with no name is in memory. */
ssize_t write(int fd, const void *bytes, size_t count)
{
    struct stat status;

    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0 && fails(false))
        return -1;
    return syscall(SYS_write, fd, bytes, count);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return STEP(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    return renameat2(from_folder, from, to_folder, to, 0);
}

int rename(const char *from, const char *to)
{
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

/* Removing what is not there, or a folder as if it were a file, changes nothing. */
int unlinkat(int folder, const char *name, int flags)
{
    struct stat status;

    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        S_ISDIR(status.st_mode) != (flags == AT_REMOVEDIR))
        return (int)syscall(SYS_unlinkat, folder, name, flags);
    return STEP(SYS_unlinkat, folder, name, flags);
}

int unlink(const char *path)
{
    return unlinkat(AT_FDCWD, path, 0);
}

int mkdirat(int folder, const char *name, mode_t mode)
{
    if (faccessat(folder, name, F_OK, 0) == 0)
        return (int)syscall(SYS_mkdirat, folder, name, mode);
    return STEP(SYS_mkdirat, folder, name, mode);
}

int mkdir(const char *path, mode_t mode)
{
    return mkdirat(AT_FDCWD, path, mode);
}

int link(const char *from, const char *to)
{
    return STEP(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0);
}

/* These three are steps too, though only a power cut would need them carried out. */
int syncfs(int fd)
{
    (void)fd;
    return fails(false) ? -1 : 0;
}

int fsync(int fd)
{
    return syncfs(fd);
}

int fdatasync(int fd)
{
    return syncfs(fd);
}

int execve(const char *path, char *const argv[], char *const env[])
{
    return fails(true) ? -1 : (int)syscall(SYS_execve, path, argv, env);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
