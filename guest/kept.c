/*
 * The kept session: a terminal that stays open while no client is attached. Meanwhile its
 * output is read here, so that the program never blocks, and the end of it is kept.
 */
#include "init.h"

#include <errno.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

static pid_t process;
static int terminal = -1;
static CordonWatch *watch;
static CordonBuffer unseen;

static void on_output(void *data, unsigned events)
{
    const size_t chunk = 4096;
    ssize_t n = read(terminal, cordon_buffer_reserve(&unseen, chunk), chunk);

    (void)data, (void)events;
    if (n > 0)
        unseen.length += (size_t)n;
    else if (n == 0 || errno != EAGAIN)
        cordon_watch_set(watch, 0);
    if (unseen.length > CORDON_FRAME_MAX)
        cordon_buffer_consume(&unseen, CORDON_FRAME_MAX / 4);
}

pid_t kept_process(void)
{
    return process;
}

int kept_terminal(void)
{
    return terminal;
}

void kept_begin(pid_t pid, int fd)
{
    process = pid;
    terminal = fd;
    watch = cordon_watch_new(loop, terminal, 0, on_output, NULL);
}

void kept_attach(uint32_t stream)
{
    pid_t foreground = tcgetpgrp(terminal);

    cordon_watch_set(watch, 0);
    cordon_mux_prefix(mux, stream, &unseen);
    cordon_buffer_clear(&unseen);
    /* Full-screen programs redraw on this. */
    if (foreground > 0)
        kill(-foreground, SIGWINCH);
}

void kept_detach(void)
{
    cordon_watch_set(watch, CORDON_READABLE);
}

void kept_end(void)
{
    cordon_watch_free(watch);
    watch = NULL;
    close_fd(&terminal);
    cordon_buffer_clear(&unseen);
    process = 0;
}
