#include "channel/terminal-modes.h"

#include "messages/filter.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEYBOARD_LOCK = 2,
    VT52 = 2,
    TEKTRONIX = 38,
    WIN32_INPUT = 9001,
    MODIFY_OTHER_KEYS = 4,
};

static void put(guint32 *marks, guint32 mask, guint32 value)
{
    *marks = (*marks & ~mask) | (value & mask);
}

/*
 * VT52 and Tektronix are other languages, in which the filter's reading does not hold. The other
 * two would keep the user's Ctrl-] from cordon.
 */
static gboolean is_forbidden(long mode, gboolean private)
{
    return private ? mode == VT52 || mode == TEKTRONIX || mode == WIN32_INPUT
                   : mode == KEYBOARD_LOCK;
}

static void follow_private(long mode, gboolean set, guint32 *marks)
{
    if (mode == 47 || mode == 1047 || mode == 1049)
        put(marks, CORDON_TERMINAL_ALTERNATE, set ? ~0U : 0);
    for (guint i = 0; i < CORDON_TERMINAL_MODES; i++) {
        if (mode == cordon_terminal_modes[i].number)
            put(marks, CORDON_TERMINAL_FIRST_MODE << i,
                set != cordon_terminal_modes[i].usually_set ? ~0U : 0);
    }
}

static gboolean follow_modes(const char *sequence, gboolean set, guint32 *marks)
{
    gboolean private = sequence[0] == '?';
    g_auto(GStrv) numbers = g_strsplit(sequence + private, ";", -1);
    guint32 after = *marks;

    for (gsize i = 0; numbers[i] != NULL; i++) {
        long mode = strtol(numbers[i], NULL, 10);

        if (is_forbidden(mode, private))
            return FALSE;
        if (private)
            follow_private(mode, set, &after);
    }
    *marks = after;
    return TRUE;
}

static void follow_keyboard(const char *sequence, char final, guint32 *marks)
{
    char *rest;
    guint32 first = (guint32)strtol(sequence + 1, &rest, 10);
    guint32 second = *rest == ';' ? (guint32)strtol(rest + 1, NULL, 10) : 0;

    if (final == 'u' && strchr("<=>", sequence[0]) != NULL)
        put(marks, CORDON_TERMINAL_KITTY,
            sequence[0] == '<' ? 0 : first << CORDON_TERMINAL_KITTY_SHIFT);
    if (final == 'm' && sequence[0] == '>' && first == MODIFY_OTHER_KEYS)
        put(marks, CORDON_TERMINAL_OTHER_KEYS, second << CORDON_TERMINAL_OTHER_KEYS_SHIFT);
}

gboolean cordon_modes_follow(const char *sequence, guint32 *marks)
{
    char final = sequence[strlen(sequence) - 1];

    if (final == 'h' || final == 'l')
        return follow_modes(sequence, final == 'h', marks);
    follow_keyboard(sequence, final, marks);
    return TRUE;
}

gboolean cordon_modes_is_query(const char *sequence)
{
    return strchr("cnt", sequence[strlen(sequence) - 1]) != NULL ||
           g_str_has_suffix(sequence, "$p") || g_str_equal(sequence, "?u") ||
           (sequence[0] == '>' && g_str_has_suffix(sequence, "q"));
}
