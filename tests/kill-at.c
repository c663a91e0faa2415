/* Preloaded: kills the process just before its Nth change to a folder, N being $KILL_AT. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void step(void)
{
    static long count;
    const char *last = getenv("KILL_AT");

    if (last != NULL && ++count == strtol(last, NULL, 10))
        raise(SIGKILL);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    step();
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
}

int rename(const char *from, const char *to)
{
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int unlinkat(int folder, const char *name, int flags)
{
    step();
    return (int)syscall(SYS_unlinkat, folder, name, flags);
}

int mkdirat(int folder, const char *name, mode_t mode)
{
    step();
    return (int)syscall(SYS_mkdirat, folder, name, mode);
}

/* A step too, though only a power cut would need it carried out. */
int syncfs(int fd)
{
    (void)fd;
    step();
    return 0;
}
