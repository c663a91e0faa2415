#include "wire/service.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define RECORD_MAX (2 * CORDON_PATH_MAX + 64)

bool cordon_wire_write(int fd, const void *bytes, size_t count)
{
    const uint8_t *next = bytes;

    while (count > 0) {
        ssize_t n = send(fd, next, count, MSG_NOSIGNAL);

        if (n < 0 && errno == ENOTSOCK)
            n = write(fd, next, count);
        if (n < 0 && errno == EINTR)
            continue;
        if (n < 0)
            return false;
        next += n;
        count -= (size_t)n;
    }
    return true;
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

static bool well_formed(bool condition)
{
    if (!condition)
        errno = EPROTO;
    return condition;
}

bool cordon_packet_send(int fd, const CordonBuffer *body)
{
    cordon_autobuffer CordonBuffer packet = { 0 };

    if (body->length > CORDON_REQUEST_MAX) {
        errno = E2BIG;
        return false;
    }
    cordon_put_blob(&packet, body->data, body->length);
    return cordon_wire_write(fd, packet.data, packet.length);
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

bool cordon_exec_request_send(int fd, const CordonExecRequest *request)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, request->flags);
    cordon_put_u32(&body, request->rows);
    cordon_put_u32(&body, request->columns);
    cordon_put_string(&body, request->cwd);
    cordon_put_strings(&body, request->argv);
    cordon_put_strings(&body, request->env);
    return cordon_packet_send(fd, &body);
}

bool cordon_exec_request_decode(CordonReader *body, CordonExecRequest *request)
{
    request->flags = cordon_take_u32(body);
    request->rows = (uint16_t)cordon_take_u32(body);
    request->columns = (uint16_t)cordon_take_u32(body);
    request->cwd = cordon_take_string(body, CORDON_PATH_MAX);
    request->argv = cordon_take_strings(body);
    request->env = cordon_take_strings(body);
    return well_formed(cordon_reader_done(body));
}

bool cordon_exec_event_send(int fd, const CordonExecEvent *event)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, event->kind);
    cordon_put_u32(&body, event->number);
    cordon_put_u32(&body, event->clean);
    cordon_put_u32(&body, event->rows);
    cordon_put_u32(&body, event->columns);
    return cordon_packet_send(fd, &body);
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

void cordon_wire_record_encode(CordonBuffer *out, const CordonWireRecord *record)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, record->kind);
    cordon_put_u32(&body, record->mode & 07777);
    cordon_put_u32(&body, record->uid);
    cordon_put_u32(&body, record->gid);
    cordon_put_u64(&body, (uint64_t)record->mtime);
    cordon_put_u32(&body, record->mtime_ns);
    cordon_put_u64(&body, record->size);
    cordon_put_string(&body, record->path);
    cordon_put_string(&body, record->target);
    cordon_put_blob(out, body.data, body.length);
}

bool cordon_wire_record_send(int fd, const CordonWireRecord *record)
{
    cordon_autobuffer CordonBuffer packet = { 0 };

    cordon_wire_record_encode(&packet, record);
    return cordon_wire_write(fd, packet.data, packet.length);
}

bool cordon_wire_record_receive(int fd, CordonBuffer *storage, CordonWireRecord *record)
{
    if (!cordon_packet_receive(fd, RECORD_MAX, storage))
        return false;

    CordonReader body = { storage->data, storage->length, false };
    uint32_t kind = cordon_take_u32(&body);

    record->kind = (CordonRecordKind)kind;
    record->mode = cordon_take_u32(&body) & 07777;
    record->uid = cordon_take_u32(&body);
    record->gid = cordon_take_u32(&body);
    record->mtime = (int64_t)cordon_take_u64(&body);
    record->mtime_ns = cordon_take_u32(&body);
    record->size = cordon_take_u64(&body);
    record->path = cordon_take_string(&body, CORDON_PATH_MAX);
    record->target = cordon_take_string(&body, CORDON_PATH_MAX);
    return well_formed(cordon_reader_done(&body) && kind >= CORDON_RECORD_END &&
                       kind <= CORDON_RECORD_HARDLINK && record->mtime_ns < 1000000000 &&
                       record->size <= INT64_MAX);
}

bool cordon_tree_request_send(int fd, const CordonTreeRequest *request)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, request->flags);
    cordon_put_string(&body, request->base);
    cordon_put_strings(&body, request->paths);
    cordon_put_strings(&body, request->skip);
    return cordon_packet_send(fd, &body);
}

bool cordon_tree_request_decode(CordonReader *body, CordonTreeRequest *request)
{
    request->flags = cordon_take_u32(body);
    request->base = cordon_take_string(body, CORDON_PATH_MAX);
    request->paths = cordon_take_strings(body);
    request->skip = cordon_take_strings(body);
    return well_formed(cordon_reader_done(body));
}
