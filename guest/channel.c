/* The guest's end of the channel to the host. */
#include "init.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/reboot.h>
#include <unistd.h>

CordonLoop *loop;
CordonMux *mux;

static int channel = -1;

void die(const char *message, ...)
{
    const char *cause = strerror(errno);
    CordonBuffer body = { 0 }, frame = { 0 };
    char what[300], line[400];
    va_list arguments;

    va_start(arguments, message);
    vsnprintf(what, sizeof what, message, arguments);
    va_end(arguments);
    snprintf(line, sizeof line, "%s: %s", what, cause);
    fprintf(stderr, "cordon-init: %s\n", line);

    /* Past the mux, which may not exist yet and would not be flushed again. */
    cordon_put_string(&body, line);
    cordon_put_u32(&frame, (uint32_t)body.length << 8 | CORDON_MSG_FAILURE);
    cordon_put_u32(&frame, 0);
    cordon_buffer_append(&frame, body.data, body.length);
    if (fcntl(channel, F_SETFL, 0) == 0 && cordon_wire_write(channel, frame.data, frame.length))
        sleep(2);
    reboot(RB_POWER_OFF);
    _exit(1);
}

/* The port appears a moment after its driver, once the host has announced it. */
void channel_open(void)
{
    for (int tries = 0; channel < 0; tries++) {
        glob_t ports;

        if (glob("/dev/vport*", 0, NULL, &ports) == 0)
            channel = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);
        globfree(&ports);
        if (channel < 0 && tries == 30000)
            die("cannot open the channel");
        if (channel < 0)
            usleep(1000);
    }
    loop = cordon_loop_new();
    if (loop == NULL)
        die("cannot make an event loop");
}

void channel_announce(const CordonMuxEvents *events)
{
    cordon_autobuffer CordonBuffer ready = { 0 };

    mux = cordon_mux_new(loop, channel, CORDON_PEER_GUEST, events, NULL);
    cordon_put_u32(&ready, CORDON_PROTOCOL_VERSION);
    cordon_mux_send(mux, CORDON_MSG_READY, 0, &ready);
}
