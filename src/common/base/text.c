#include "base/text.h"

/* Characters that render as nothing although Unicode classes them as letters or marks. */
static const struct {
    gunichar first, last;
} blanks[] = {
    { 0x034f, 0x034f }, { 0x115f, 0x1160 }, { 0x17b4, 0x17b5 }, { 0x180b, 0x180f },
    { 0x3164, 0x3164 }, { 0xfe00, 0xfe0f }, { 0xffa0, 0xffa0 }, { 0xe0000, 0xe0fff },
};

gboolean cordon_text_is_hidden(gunichar character)
{
    if (character < 0x80)
        return character < 0x20 || character == 0x7f;
    for (gsize i = 0; i < G_N_ELEMENTS(blanks); i++)
        if (character >= blanks[i].first && character <= blanks[i].last)
            return TRUE;

    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

void cordon_text_append_escaped(GString *to, const char *bytes, gsize size, const char *keep)
{
    for (gsize at = 0; at < size;) {
        guchar byte = bytes[at];
        gunichar character =
            byte < 0x80 ? byte : g_utf8_get_char_validated(bytes + at, (gssize)(size - at));
        gboolean valid = character < (gunichar)-2;
        gsize length = valid ? g_utf8_skip[byte] : 1;

        if (valid && (!cordon_text_is_hidden(character) || (byte && keep && strchr(keep, byte))))
            g_string_append_len(to, bytes + at, (gssize)length);
        else if (length == 1)
            g_string_append_printf(to, "\\x%02x", byte);
        else
            g_string_append_printf(to, "\\u{%04x}", character);
        at += length;
    }
}

char *cordon_text_escape(const char *bytes)
{
    GString *text = g_string_new(NULL);

    cordon_text_append_escaped(text, bytes, strlen(bytes), NULL);
    return g_string_free(text, FALSE);
}

char *cordon_text_size(guint64 bytes)
{
    static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
    double amount = (double)bytes / 1024;
    gsize unit = 0;

    if (bytes < 1024)
        return g_strdup_printf("%u B", (guint)bytes);
    for (; amount >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
        amount /= 1024;
    return g_strdup_printf("%.1f %s", amount, units[unit]);
}

const char *cordon_text_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}

enum {
    LONGEST_WORD = 48
};

guint cordon_text_distance(const char *a, const char *b)
{
    gsize rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    guint cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

    for (gsize i = 0; i <= rows; i++) {
        for (gsize j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            guint change = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != b[j - 1]);
            cost[i][j] = MIN(change, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *cordon_text_nearest(const char *word, const char *const *candidates)
{
    guint best = strnlen(word, LONGEST_WORD) / 3 + 2;
    const char *nearest = NULL;

    for (; *candidates; candidates++) {
        guint cost = cordon_text_distance(word, *candidates);

        if (cost < best) {
            best = cost;
            nearest = *candidates;
        }
    }
    return nearest;
}
