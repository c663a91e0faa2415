#include "signals/signals.h"

#include "base/error.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static const int caught[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH };
static struct sigaction before[G_N_ELEMENTS(caught)];
static int queue[2] = { -1, -1 };

static void on_signal(int number)
{
    int saved = errno;
    guint8 byte = (guint8)number;
    G_GNUC_UNUSED ssize_t written = write(queue[1], &byte, 1);

    errno = saved;
}

int cordon_signals_catch(GError **error)
{
    if (queue[0] < 0 && cordon_os_pipe(queue, O_NONBLOCK) < 0) {
        cordon_fail_errno(error, "cannot make a pipe");
        return -1;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(caught); i++) {
        sigaction(caught[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN) /* as under nohup */
            sigaction(caught[i],
                      &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART }, NULL);
    }
    return queue[0];
}

int cordon_signals_next(void)
{
    guint8 byte = 0;

    return read(queue[0], &byte, 1) == 1 ? byte : 0;
}

void cordon_signals_release(void)
{
    for (gsize i = 0; i < G_N_ELEMENTS(caught); i++)
        sigaction(caught[i],
                  caught[i] == SIGHUP ? &(struct sigaction){ .sa_handler = SIG_IGN } : &before[i],
                  NULL);
}
