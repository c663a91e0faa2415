/*
 * Terminals disagree about malformed input, so a filter that cut out known bad
 * sequences could be led to read a stream differently from the terminal behind
 * it. This one holds each character or sequence until it is complete, and
 * passes it only if it is well formed. The terminal therefore never sees a
 * fragment, and dropping one thing cannot join its neighbours into another.
 *
 * Text, cursor movement, colours and modes pass. Of the string sequences only
 * a short list of OSCs does: the others carry the clipboard, file transfers,
 * and tunnels through tmux. Nothing passes that makes the terminal type text
 * of the guest's choosing.
 */
#include "channel/terminal-filter.h"

#include "channel/terminal-modes.h"
#include "messages/filter.h"

#include <stdlib.h>
#include <string.h>

enum {
    TEXT,
    CHARACTER,
    ESCAPE,
    CSI,
    STRING,
    STRING_ESCAPE
};
enum {
    BEL = 0x07,
    CAN = 0x18,
    SUB = 0x1a,
    ESC = 0x1b,
    DEL = 0x7f
};

static const char replacement[] = "\xef\xbf\xbd";

static void hold(CordonFilter *filter, guint8 byte)
{
    /* One byte is kept free, so that what is held is always a C string. */
    if (filter->n_held + 1 >= sizeof filter->held) {
        filter->spoiled = TRUE;
        return;
    }
    filter->held[filter->n_held++] = byte;
    filter->held[filter->n_held] = '\0';
}

static void begin(CordonFilter *filter, int state, guint8 byte)
{
    filter->state = state;
    filter->n_held = 0;
    filter->spoiled = FALSE;
    hold(filter, byte);
}

static void finish(CordonFilter *filter, gboolean allowed, GString *out)
{
    if (allowed && !filter->spoiled) {
        g_string_append_len(out, (const char *)filter->held, (gssize)filter->n_held);
        filter->marks |= filter->held[0] == ESC ? CORDON_TERMINAL_STYLED : 0;
    }
    filter->state = TEXT;
}

/* BEL, BS, HT, LF, VT, FF, CR, SO and SI. Not ENQ, which types, or CAN, which starts ZMODEM. */
static void pass_control(CordonFilter *filter, guint8 byte, GString *out)
{
    if (byte >= BEL && byte <= 0x0f)
        g_string_append_c(out, (char)byte);
    filter->marks |= byte == 0x0e ? CORDON_TERMINAL_STYLED : 0;
}

static gboolean is_printable(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return FALSE;
    for (; *text != '\0'; text = g_utf8_next_char(text))
        if (g_unichar_iscntrl(g_utf8_get_char(text)))
            return FALSE;
    return TRUE;
}

static gboolean link_allowed(const char *arguments)
{
    const char *target = strchr(arguments, ';');

    /* Other schemes start programs on the host when clicked. No target ends the link. */
    return target != NULL && (target[1] == '\0' || g_str_has_prefix(target, ";http://") ||
                              g_str_has_prefix(target, ";https://"));
}

static gboolean osc_allowed(CordonFilter *filter)
{
    const char *body = (const char *)filter->held + 2;
    gsize digits = strspn(body, "0123456789");

    if (filter->held[1] != ']' || digits == 0 || digits > 3 || !is_printable(body) ||
        (body[digits] != ';' && body[digits] != '\0'))
        return FALSE;
    const char *arguments = body + digits + (body[digits] == ';');

    switch (strtol(body, NULL, 10)) {
    case 0: /* titles */
    case 1:
    case 2:
    case 104: /* colours back to their defaults */
    case 110:
    case 111:
    case 112:
    case 133: /* prompt marks */
        return TRUE;
    case 4: /* colours, set or asked for */
    case 10:
    case 11:
    case 12:
        /* One sequence can set some colours and ask for another. */
        if (arguments[strspn(arguments, "0123456789;?")] != '\0' ||
            !g_str_has_suffix(arguments, "?"))
            filter->marks |= CORDON_TERMINAL_RECOLOURED;
        return !filter->unseen;
    case 8:
        return link_allowed(arguments);
    case 9: /* A notification or a progress bar. Other numbers run programs in ConEmu. */
        return g_ascii_isalpha(arguments[0]) || g_str_has_prefix(arguments, "4;");
    default:
        return FALSE;
    }
}

static gboolean csi_allowed(CordonFilter *filter, guint8 final)
{
    const char *parameters = (const char *)filter->held + 2;
    long first = strtol(parameters, NULL, 10);

    if (filter->unseen && cordon_modes_is_query(parameters))
        return FALSE;
    if (final == 'i') /* the printer, which can be a command */
        return FALSE;
    if (final == 't') /* Sizes and the title stack; not moving the window or typing its title. */
        return strspn(parameters, "0123456789;") == strlen(parameters) - 1 &&
               (first == 14 || first == 16 || first == 18 || first == 22 || first == 23);
    return cordon_modes_follow(parameters, &filter->marks);
}

static void read_text(CordonFilter *filter, guint8 byte, GString *out)
{
    if (byte == ESC)
        begin(filter, ESCAPE, byte);
    else if (byte < ' ')
        pass_control(filter, byte, out);
    else if (byte < DEL)
        g_string_append_c(out, (char)byte);
    else if (byte >= 0xc2 && byte <= 0xf4)
        begin(filter, CHARACTER, byte);
    else if (byte != DEL)
        g_string_append(out, replacement);
}

static void read_character(CordonFilter *filter, guint8 byte, GString *out)
{
    if ((byte & 0xc0) != 0x80) {
        g_string_append(out, replacement);
        filter->state = TEXT;
        read_text(filter, byte, out);
        return;
    }
    hold(filter, byte);
    /* The C1 controls are other spellings of CSI, OSC and DCS. */
    if (filter->n_held == (gsize)g_utf8_skip[filter->held[0]])
        finish(filter, is_printable((const char *)filter->held), out);
}

static void read_sequence(CordonFilter *filter, guint8 byte, GString *out)
{
    if (byte == ESC || byte == CAN || byte == SUB || byte >= DEL) {
        filter->state = TEXT;
        read_text(filter, byte, out);
        return;
    }
    if (byte < ' ') {
        pass_control(filter, byte, out);
        return;
    }
    hold(filter, byte);
    if (filter->state == CSI) {
        if (byte >= '@')
            finish(filter, !filter->spoiled && csi_allowed(filter, byte), out);
    } else if (filter->n_held == 2 && byte == '[') {
        filter->state = CSI;
    } else if (filter->n_held == 2 && strchr("]PX^_k", byte) != NULL) {
        filter->state = STRING;
    } else if (byte >= '0') {
        if (filter->n_held == 2 && byte == '=')
            filter->marks |= CORDON_TERMINAL_KEYPAD;
        if (filter->n_held == 2 && byte == '>')
            filter->marks &= ~(guint32)CORDON_TERMINAL_KEYPAD;
        /*
         * Character sets, line sizes, the cursor, the keypad, tabs, reset and the visual bell. Not
         * ESC % or ESC SP, which change how what follows is decoded, nor rxvt's ESC G, whose
         * answer ends in a newline.
         */
        finish(filter, strchr("()*+#6789=>DEHMcg", filter->held[1]) != NULL, out);
    }
}

static void end_string(CordonFilter *filter, const char *terminator, GString *out)
{
    gboolean allowed = !filter->spoiled && osc_allowed(filter);

    finish(filter, allowed, out);
    if (allowed)
        g_string_append(out, terminator);
}

static void read_string(CordonFilter *filter, guint8 byte, GString *out)
{
    if (filter->state == STRING_ESCAPE && byte == '\\') {
        end_string(filter, "\033\\", out);
    } else if (filter->state == STRING_ESCAPE) {
        begin(filter, ESCAPE, ESC);
        read_sequence(filter, byte, out);
    } else if (byte == ESC) {
        filter->state = STRING_ESCAPE;
    } else if (byte == BEL) {
        end_string(filter, "\a", out);
    } else if (byte == CAN || byte == SUB) {
        filter->state = TEXT;
    } else {
        filter->spoiled |= byte < ' ';
        hold(filter, byte);
    }
}

void cordon_filter_feed(CordonFilter *filter, const guint8 *bytes, gsize size, GString *out)
{
    for (gsize i = 0; i < size; i++) {
        if (filter->state == TEXT)
            read_text(filter, bytes[i], out);
        else if (filter->state == CHARACTER)
            read_character(filter, bytes[i], out);
        else if (filter->state == ESCAPE || filter->state == CSI)
            read_sequence(filter, bytes[i], out);
        else
            read_string(filter, bytes[i], out);
    }
}
