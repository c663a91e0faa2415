#include "messages/filter.h"

#include <string.h>

const CordonTerminalMode cordon_terminal_modes[CORDON_TERMINAL_MODES] = {
    /* clang-format off */
    { 1, FALSE },                /* cursor keys */
    { 7, TRUE }, { 25, TRUE },   /* wrapping, the cursor */
    { 1000, FALSE }, { 1002, FALSE }, { 1003, FALSE }, { 1006, FALSE }, { 1015, FALSE }, /* mouse */
    { 1004, FALSE }, { 2004, FALSE }, { 2031, FALSE }, { 2048, FALSE }, /* focus, paste, reports */
    /* clang-format on */
};

gboolean cordon_filter_report_read(const void *bytes, gsize size, CordonFilterReport *report)
{
    if (size != sizeof *report)
        return FALSE;
    memcpy(report, bytes, size);
    return report->marks <= CORDON_TERMINAL_MARKS &&
           (report->finished == 1 || (report->finished == 0 && report->write_error == 0));
}
