#include "base/notice.h"

static _Thread_local const CordonListener *current;

void cordon_listen(const CordonListener *listener)
{
    current = listener;
}

const CordonListener *cordon_listener(void)
{
    return current;
}

int cordon_listener_output(void)
{
    return current ? current->output : -1;
}

void cordon_tell_as(CordonNoticeKind kind, const char *text)
{
    if (current)
        current->hear(kind, text, current->data);
}

void cordon_tell(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    cordon_tell_as(CORDON_NOTICE_NEWS, text);
}
