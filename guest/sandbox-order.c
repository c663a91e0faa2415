#include "sandbox-order.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

CordonSandboxOrder order;

bool read_order(void)
{
    static CordonBuffer packet;

    if (!cordon_packet_receive(STDIN_FILENO, CORDON_REQUEST_MAX, &packet))
        return false;

    CordonReader reader = { packet.data, packet.length, false };
    order.verb = cordon_take_u32(&reader);
    order.flags = cordon_take_u32(&reader);
    order.pid = cordon_take_u32(&reader);
    order.rows = cordon_take_u32(&reader);
    order.columns = cordon_take_u32(&reader);
    order.number = cordon_take_u64(&reader);
    order.path = cordon_take_string(&reader, CORDON_PATH_MAX);
    order.text = cordon_take_string(&reader, CORDON_REQUEST_MAX);
    order.words = cordon_take_strings(&reader);
    return cordon_reader_done(&reader);
}

void fail(CordonFault fault, const char *message, ...)
{
    va_list arguments;

    va_start(arguments, message);
    vdprintf(STDERR_FILENO, message, arguments);
    va_end(arguments);
    _exit((int)fault);
}

CordonFault fault_of(int cause)
{
    switch (cause) {
    case ENOENT:
        return CORDON_FAULT_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS:
        return CORDON_FAULT_FORBIDDEN;
    case ENOSPC:
    case EDQUOT:
        return CORDON_FAULT_FULL;
    case EINVAL:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
    case ENOTEMPTY:
    case EXDEV:
        return CORDON_FAULT_INVALID;
    default:
        return CORDON_FAULT_FAILED;
    }
}

void must(bool done, const char *action, const char *subject)
{
    if (!done)
        fail(fault_of(errno), "cannot %s %s: %s", action, subject, strerror(errno));
}
