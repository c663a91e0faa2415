#include "vm/state.h"

#include "base/error.h"
#include "base/file.h"
#include "os/os.h"
#include "wire/service.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* Devices and firmware take a few hundred KiB. A compromised QEMU must not fill the disk. */
#define STATE_MAX (256 << 20)
#define CHUNK 65536

static void save(CordonStatePump *pump)
{
    char chunk[CHUNK];
    gssize count, total = 0;

    while (pump->failure == 0 &&
           (count = cordon_read_full(pump->socket, chunk, sizeof chunk)) != 0) {
        if ((total += count) > STATE_MAX)
            pump->failure = EFBIG;
        else if (count < 0 || !cordon_write_all(pump->file, chunk, (gsize)count))
            pump->failure = errno;
    }
}

static void load(CordonStatePump *pump)
{
    char chunk[CHUNK];
    gssize count;

    do
        count = cordon_read_full(pump->file, chunk, sizeof chunk);
    while (count > 0 && cordon_wire_write(pump->socket, chunk, (gsize)count));
    if (count < 0)
        pump->failure = errno;
}

static gpointer run(gpointer data)
{
    CordonStatePump *pump = data;

    (pump->saving ? save : load)(pump);
    cordon_os_hang_up(pump->socket);
    return NULL;
}

int cordon_state_pump_start(CordonStatePump *pump, int file, gboolean saving, GError **error)
{
    int ends[2];

    if (cordon_os_stream_pair(ends) < 0) {
        cordon_fail_errno(error, "cannot make a socket for the machine's state");
        return -1;
    }
    *pump =
        (CordonStatePump){ .file = file, .socket = ends[0], .qemu_end = ends[1], .saving = saving };
    pump->thread = g_thread_try_new("state", run, pump, error);
    if (pump->thread != NULL)
        return ends[1];
    close(ends[0]);
    close(ends[1]);
    return -1;
}

gboolean cordon_state_pump_finish(CordonStatePump *pump, GError **error)
{
    /* Each direction is ended by its sender: a hang-up could lose the last that QEMU has sent. */
    shutdown(pump->qemu_end, SHUT_WR);
    shutdown(pump->socket, SHUT_WR);
    g_thread_join(pump->thread);
    close(pump->socket);
    errno = pump->failure;
    return errno == 0 || cordon_fail_errno(error, "cannot %s the machine's state",
                                           pump->saving ? "save" : "read");
}
