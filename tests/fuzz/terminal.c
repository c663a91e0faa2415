/* The terminal filter: its output holds nothing dangerous, however the input is split. */
#include "channel/terminal-filter.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static GString *filter_in_pieces(const guint8 *data, gsize size, gsize piece)
{
    CordonFilter filter = { 0 };
    GString *out = g_string_new(NULL);

    for (gsize at = 0; at < size; at += piece)
        cordon_filter_feed(&filter, data + at, MIN(piece, size - at), out);
    return out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const forbidden[] = { "\033]52",  "\033]1337", "\033]5113", "\033P",
                                             "\033_",    "\033[21t",  "\033[5i",   "\302\233",
                                             "\302\235", "\005",      "\030" };
    g_autoptr(GString) whole = filter_in_pieces(data, size, size);
    g_autoptr(GString) split = filter_in_pieces(data, size, 1);
    g_autoptr(GString) again = filter_in_pieces((const guint8 *)whole->str, whole->len, whole->len);

    g_assert(g_utf8_validate_len(whole->str, whole->len, NULL));
    g_assert(g_string_equal(whole, split));
    g_assert(g_string_equal(whole, again));
    for (gsize i = 0; i < G_N_ELEMENTS(forbidden); i++)
        g_assert(strstr(whole->str, forbidden[i]) == NULL);
    return 0;
}
