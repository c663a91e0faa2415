#include "decode/packet.h"

#include <errno.h>
#include <unistd.h>

#define RECORD_MAX (2 * CORDON_PATH_MAX + 64)

static bool well_formed(bool condition)
{
    if (!condition)
        errno = EPROTO;
    return condition;
}

bool cordon_wire_read(int fd, void *bytes, size_t count)
{
    uint8_t *next = bytes;

    while (count > 0) {
        ssize_t n = read(fd, next, count);

        if (n < 0 && errno == EINTR)
            continue;
        if (n == 0)
            errno = ECONNRESET;
        if (n <= 0)
            return false;
        next += n;
        count -= (size_t)n;
    }
    return true;
}

bool cordon_packet_receive(int fd, size_t max_length, CordonBuffer *body)
{
    uint8_t header[4];

    body->length = 0;
    if (!cordon_wire_read(fd, header, sizeof header))
        return false;

    size_t length = cordon_take_u32(&(CordonReader){ header, sizeof header, false });
    if (!well_formed(length <= max_length) ||
        !cordon_wire_read(fd, cordon_buffer_reserve(body, length), length))
        return false;
    body->length = length;
    return true;
}

void cordon_wakeup_decode(CordonReader *body, CordonWakeup *wakeup)
{
    wakeup->seconds = cordon_take_u64(body);
    wakeup->nanoseconds = cordon_take_u32(body);
    wakeup->seed = cordon_take(body, CORDON_SEED_SIZE);
}

bool cordon_setup_decode(CordonReader *body, CordonSetup *setup)
{
    setup->hostname = cordon_take_string(body, CORDON_HOST_NAME_MAX);
    setup->project = cordon_take_string(body, CORDON_PATH_MAX);
    setup->read_only = cordon_take_strings(body);
    setup->ca = cordon_take_string(body, CORDON_FRAME_MAX);
    setup->java_trust = cordon_take_u32(body) != 0;
    setup->rehearsal = cordon_take_u32(body) != 0;
    setup->locale = cordon_take_strings(body);
    setup->zone = cordon_take_string(body, CORDON_PATH_MAX);
    setup->zone_size = cordon_take_u32(body);
    setup->zone_data = cordon_take(body, setup->zone_size);
    setup->n_ports = body->left / 4;

    uint16_t *ports = cordon_alloc((setup->n_ports + 1) * sizeof *ports);
    for (size_t i = 0; i < setup->n_ports; i++)
        ports[i] = (uint16_t)cordon_take_u32(body);
    setup->ports = ports;
    return cordon_reader_done(body);
}

bool cordon_exec_request_decode(CordonReader *body, CordonExecRequest *request)
{
    request->flags = cordon_take_u32(body);
    request->rows = (uint16_t)cordon_take_u32(body);
    request->columns = (uint16_t)cordon_take_u32(body);
    request->cwd = cordon_take_string(body, CORDON_PATH_MAX);
    request->argv = cordon_take_strings(body);
    request->env = cordon_take_strings(body);
    request->user = body->left > 0 ? cordon_take_string(body, CORDON_PATH_MAX) : NULL;
    return well_formed(cordon_reader_done(body));
}

bool cordon_exec_event_decode(CordonReader *body, CordonExecEvent *event)
{
    uint32_t kind = cordon_take_u32(body);

    event->kind = (CordonExecEventKind)kind;
    event->number = (uint8_t)cordon_take_u32(body);
    event->clean = cordon_take_u32(body) != 0;
    event->rows = (uint16_t)cordon_take_u32(body);
    event->columns = (uint16_t)cordon_take_u32(body);
    return well_formed(cordon_reader_done(body) && kind >= CORDON_EVENT_SIGNAL &&
                       kind <= CORDON_EVENT_EXIT);
}

bool cordon_wire_record_receive(int fd, CordonBuffer *storage, CordonWireRecord *record)
{
    if (!cordon_packet_receive(fd, RECORD_MAX, storage))
        return false;

    CordonReader body = { storage->data, storage->length, false };
    uint32_t kind = cordon_take_u32(&body);

    record->kind = (CordonWireRecordKind)kind;
    record->mode = cordon_take_u32(&body) & 07777;
    record->uid = cordon_take_u32(&body);
    record->gid = cordon_take_u32(&body);
    record->mtime = (int64_t)cordon_take_u64(&body);
    record->mtime_ns = cordon_take_u32(&body);
    record->size = cordon_take_u64(&body);
    record->path = cordon_take_string(&body, CORDON_PATH_MAX);
    record->target = cordon_take_string(&body, CORDON_PATH_MAX);
    return well_formed(cordon_reader_done(&body) && kind >= CORDON_WIRE_END &&
                       kind <= CORDON_WIRE_PIPE && record->mtime_ns < 1000000000 &&
                       record->size <= INT64_MAX);
}

bool cordon_tree_request_decode(CordonReader *body, CordonTreeRequest *request)
{
    request->flags = cordon_take_u32(body);
    request->base = cordon_take_string(body, CORDON_PATH_MAX);
    request->paths = cordon_take_strings(body);
    request->skip = cordon_take_strings(body);
    return well_formed(cordon_reader_done(body));
}
