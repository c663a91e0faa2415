#include "messages/filter.h"

#include <string.h>

gboolean cordon_filter_report_read(const void *bytes, gsize size, CordonFilterReport *report)
{
    const guint known =
        CORDON_TERMINAL_STYLED | CORDON_TERMINAL_RECOLOURED | CORDON_TERMINAL_ALTERNATE;

    if (size != sizeof *report)
        return FALSE;
    memcpy(report, bytes, size);
    return (report->marks & ~known) == 0 &&
           (report->finished == 1 || (report->finished == 0 && report->write_error == 0));
}
