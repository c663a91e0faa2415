/* What QEMU says: every report made of it passes cordon's check, however the input is split. */
#include "channel/qmp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void on_report(void *data, const CordonChannelReport *report)
{
    gsize size = cordon_channel_report_size(report);
    CordonChannelReport checked;

    g_assert(cordon_channel_report_read_qemu(report, size, &checked));
    g_string_append_len(data, (const char *)report, (gssize)size);
}

static GString *read_in_pieces(const uint8_t *data, gsize size, gsize piece)
{
    CordonQmp qmp = { .report = on_report, .data = g_string_new(NULL) };

    for (gsize at = 0; at < size && cordon_qmp_feed(&qmp, data + at, MIN(piece, size - at));)
        at += piece;
    cordon_qmp_quote(&qmp, size > 0 ? (const char *)data : "", size);
    cordon_buffer_clear(&qmp.input);
    return qmp.data;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) whole = read_in_pieces(data, size, size);
    g_autoptr(GString) split = read_in_pieces(data, size, 7);

    g_assert(g_string_equal(whole, split));
    return 0;
}
