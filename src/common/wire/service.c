#include "wire/service.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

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

static bool packet_send(int fd, const CordonBuffer *body)
{
    cordon_autobuffer CordonBuffer packet = { 0 };

    if (body->length > CORDON_REQUEST_MAX) {
        errno = E2BIG;
        return false;
    }
    cordon_put_blob(&packet, body->data, body->length);
    return cordon_wire_write(fd, packet.data, packet.length);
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
    if (request->user != NULL)
        cordon_put_string(&body, request->user);
    return packet_send(fd, &body);
}

bool cordon_exec_event_send(int fd, const CordonExecEvent *event)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, event->kind);
    cordon_put_u32(&body, event->number);
    cordon_put_u32(&body, event->clean);
    cordon_put_u32(&body, event->rows);
    cordon_put_u32(&body, event->columns);
    return packet_send(fd, &body);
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

bool cordon_tree_request_send(int fd, const CordonTreeRequest *request)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, request->flags);
    cordon_put_string(&body, request->base);
    cordon_put_strings(&body, request->paths);
    cordon_put_strings(&body, request->skip);
    return packet_send(fd, &body);
}
