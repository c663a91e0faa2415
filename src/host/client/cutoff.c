#include "client/cutoff.h"

#include "os/os.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

struct CordonCutoff {
    int stream, ms, cancel_fd;
    GThread *thread;
};

static gpointer wait_and_cut(gpointer data)
{
    const CordonCutoff *cutoff = data;
    struct pollfd watched[] = { { .fd = cutoff->stream }, { cutoff->cancel_fd, POLLIN, 0 } };
    int hung_up;

    do
        hung_up = cordon_os_poll(watched, G_N_ELEMENTS(watched), cutoff->ms);
    while (hung_up < 0 && errno == EINTR);
    cordon_os_hang_up(cutoff->stream);
    return NULL;
}

CordonCutoff *cordon_cutoff_new(int stream, int ms, int cancel_fd)
{
    CordonCutoff *cutoff = g_new(CordonCutoff, 1);

    cutoff->stream = stream;
    cutoff->ms = ms;
    cutoff->cancel_fd = cancel_fd;
    cutoff->thread = g_thread_new("cutoff", wait_and_cut, cutoff);
    return cutoff;
}

void cordon_cutoff_free(CordonCutoff *cutoff)
{
    cordon_os_hang_up(cutoff->stream);
    g_thread_join(cutoff->thread);
    g_free(cutoff);
}
