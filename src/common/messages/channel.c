#include "messages/channel.h"

#include "wire/service.h"

#include <string.h>

#define HEADER_SIZE offsetof(CordonChannelReport, text)

gsize cordon_channel_report_size(const CordonChannelReport *report)
{
    return HEADER_SIZE + strlen(report->text);
}

static gboolean unpack(const void *bytes, gsize size, CordonChannelReport *report)
{
    if (size < HEADER_SIZE || size > HEADER_SIZE + CORDON_CHANNEL_TEXT_MAX)
        return FALSE;
    memset(report, 0, sizeof *report);
    memcpy(report, bytes, size);
    return cordon_channel_report_size(report) == size &&
           (report->stream == 0 || report->kind == CORDON_FROM_GUEST_CONNECT);
}

gboolean cordon_channel_report_read_guest(const void *bytes, gsize size, CordonPhase phase,
                                          CordonChannelReport *report)
{
    if (!unpack(bytes, size, report))
        return FALSE;

    gboolean working = phase == CORDON_PHASE_RUNNING || phase == CORDON_PHASE_QUIESCING;
    gboolean bare = report->number == 0 && report->text[0] == '\0';
    gboolean named = report->number <= G_MAXUINT16 && cordon_wire_name_is_valid(report->text);

    switch (report->kind) {
    case CORDON_FROM_GUEST_READY:
        return phase == CORDON_PHASE_BOOTING && bare;
    case CORDON_FROM_GUEST_QUIESCED:
        return phase == CORDON_PHASE_QUIESCING && bare;
    case CORDON_FROM_GUEST_CONNECT:
        return working && named && report->number != 0 && report->stream != 0 &&
               report->stream % 2 == 0;
    case CORDON_FROM_GUEST_LOOKUP:
        return working && named;
    case CORDON_FROM_GUEST_FAILURE:
        return report->number == 0;
    default:
        return FALSE;
    }
}

gboolean cordon_channel_report_read_qemu(const void *bytes, gsize size, CordonChannelReport *report)
{
    if (!unpack(bytes, size, report))
        return FALSE;

    switch (report->kind) {
    case CORDON_FROM_QEMU_RETURN:
        return report->number <= 1;
    case CORDON_FROM_QEMU_MIGRATION:
        return report->number <= 1 && report->text[0] == '\0';
    case CORDON_FROM_QEMU_ENDING:
        return report->number < CORDON_N_ENDINGS && report->text[0] == '\0';
    case CORDON_FROM_QEMU_REFUSAL:
    case CORDON_FROM_QEMU_QUOTE:
        return report->number == 0;
    default:
        return FALSE;
    }
}

gboolean cordon_exit_report_read(const void *bytes, gsize size, CordonExitReport *report)
{
    if (size != sizeof *report)
        return FALSE;
    memcpy(report, bytes, size);
    return report->kind == CORDON_EVENT_EXIT && report->clean <= 1;
}
