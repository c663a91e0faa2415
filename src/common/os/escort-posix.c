#include "os/escort.h"

#include "os/os-private.h"

#include <glib.h>
#include <pthread.h>
#include <signal.h>

typedef struct {
    int held[CORDON_OS_FDS_MAX], n_held;
    int stub; /* the other end of the receipt */
} Escort;

static void escort_free(Escort *escort)
{
    while (escort->n_held > 0)
        cordon_os_abandon(escort->held[--escort->n_held]);
    cordon_os_abandon(escort->stub);
    g_free(escort);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Escort, escort_free)

static void *await_receipt(void *data)
{
    Escort *escort = data;

    TEMP_FAILURE_RETRY(poll(&(struct pollfd){ escort->stub, POLLIN }, 1, -1));
    escort_free(escort);
    return NULL;
}

/* Signals are for the program's own threads. Returns: an errno, or 0. */
static int start(Escort *escort)
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int cause = pthread_create(&thread, NULL, await_receipt, escort);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause == 0)
        pthread_detach(thread);
    return cause;
}

int cordon_os_escort(const int *fds, unsigned n_fds, int *receipt)
{
    g_autoptr(Escort) escort = g_new(Escort, 1);
    struct stat status;
    int ends[2];

    *escort = (Escort){ .stub = -1 };
    for (unsigned i = 0; i < n_fds; i++) {
        if (fstat(fds[i], &status) == 0 && S_ISSOCK(status.st_mode) &&
            (escort->held[escort->n_held++] = fcntl(fds[i], F_DUPFD_CLOEXEC, 0)) < 0)
            return -1;
    }
    if (escort->n_held == 0)
        return 0;
    if (cordon_os_pipe(ends, 0) < 0)
        return -1;
    escort->stub = ends[0];
    *receipt = ends[1];
    if ((errno = start(escort)) != 0)
        return cordon_os_abandon(*receipt);
    escort = NULL; /* the thread has it */
    return 1;
}
