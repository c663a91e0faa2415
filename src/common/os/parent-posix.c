/*
 * Only Linux signals a child when its parent ends. Here a process starts a warden, and keeps a line
 * to it. Children report on that line before they exec, so it cannot close with one unknown. When
 * it does close, however the parent ended, the warden signals those that were not reaped.
 */
#include "os/os-private.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

/* Above the numbers that cordon_spawn() fills in a child. */
#define LOWEST_LINE 64

typedef struct {
    pid_t pid;
    int signal; /* 0: it has been reaped */
} Tie;

static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int line = -1;
static bool minded;

/* Returns: how many there are now. */
static size_t note(Tie **ties, size_t count, Tie news)
{
    for (size_t i = 0; i < count; i++) {
        if ((*ties)[i].pid == news.pid)
            (*ties)[i] = (*ties)[--count];
    }
    if (news.signal == 0)
        return count;

    Tie *more = realloc(*ties, (count + 1) * sizeof news);
    if (more == NULL)
        _exit(EXIT_FAILURE);
    more[count] = news;
    *ties = more;
    return count + 1;
}

static _Noreturn void watch_over(int socket)
{
    Tie *ties = NULL, news;
    size_t count = 0;

    /* It must keep nothing busy, and outlast a signal to the parent's whole group. */
    setsid();
    if (dup2(socket, 0) < 0 || chdir("/") < 0)
        _exit(EXIT_FAILURE);
    cordon_os_close_from(1);
    while (recv(0, &news, sizeof news, MSG_WAITALL) == sizeof news)
        count = note(&ties, count, news);
    for (size_t i = 0; i < count; i++) {
        if (kill(-ties[i].pid, ties[i].signal) < 0)
            kill(ties[i].pid, ties[i].signal);
    }
    _exit(0);
}

static int start_warden(void)
{
    sigset_t all, before;
    int ends[2];

    if (cordon_os_stream_pair(ends) < 0)
        return -1;

    int ours = fcntl(ends[0], F_DUPFD_CLOEXEC, LOWEST_LINE);
    /* That is what a limit below that number gives. */
    if (ours < 0 && errno == EINVAL)
        errno = EMFILE;
    cordon_os_abandon(ends[0]);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pid_t warden = ours < 0 ? -1 : fork();
    if (warden == 0)
        watch_over(ends[1]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    cordon_os_abandon(ends[1]);
    return warden < 0 ? cordon_os_abandon(ours) : ours;
}

static int tell(pid_t pid, int signal)
{
    return cordon_os_send(line, &(Tie){ pid, signal }, sizeof(Tie), NULL, 0, 0) < 0 ? -1 : 0;
}

pid_t cordon_os_fork(void)
{
    if (minded)
        return fork();
    pthread_mutex_lock(&starting);
    /* The line to a warden that was killed stays open, since another thread may be using it. */
    if (line < 0 || cordon_os_is_hung_up(line))
        line = start_warden();
    pthread_mutex_unlock(&starting);
    return line < 0 ? -1 : fork();
}

int cordon_os_end_with_parent(int signal)
{
    return minded ? 0 : tell(getpid(), signal);
}

pid_t cordon_os_reap(pid_t pid, int *status)
{
    pid_t reaped = (pid_t)TEMP_FAILURE_RETRY(waitpid(pid, status, 0));

    if (reaped > 0 && line >= 0)
        tell(reaped, 0);
    return reaped;
}

int cordon_os_new_session(void)
{
    return minded || setsid() >= 0 ? 0 : -1;
}

void cordon_os_children_are_minded(void)
{
    minded = true;
}
