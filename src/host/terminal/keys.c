/*
 * A guest can switch the terminal to kitty's keyboard protocol or xterm's modifyOtherKeys, so each
 * key has three spellings. None of the replies that a guest can ask a terminal for is one of them.
 */
#include "terminal/keys.h"

#include <string.h>

enum {
    PASTE_MAX = 8192,
    PASTES_KEPT = 8,
    SEQUENCE_MAX = 48,
    FIELDS = 3,
    CTRL = 4,
    LOCKS = 64 | 128, /* Caps Lock and Num Lock */
    RELEASE = 3,
};

static const char paste_start[] = "\033[200~", paste_end[] = "\033[201~";

void cordon_keys_restart(CordonKeys *keys)
{
    if (keys->pasting != NULL)
        g_string_free(g_steal_pointer(&keys->pasting), TRUE);
    keys->marker = 0;
    keys->after_ctrl_p = FALSE;
}

void cordon_keys_clear(CordonKeys *keys)
{
    cordon_keys_restart(keys);
    g_queue_clear_full(&keys->pastes, g_free);
}

static void remember(CordonKeys *keys, const char *text, gsize size)
{
    if (size > PASTE_MAX || memchr(text, '/', size) == NULL)
        return;
    g_queue_push_head(&keys->pastes, g_strndup(text, size));
    if (keys->pastes.length > PASTES_KEPT)
        g_free(g_queue_pop_tail(&keys->pastes));
}

static void follow_paste(CordonKeys *keys, char byte)
{
    const char *marker = keys->pasting != NULL ? paste_end : paste_start;

    if (keys->pasting != NULL && keys->pasting->len <= PASTE_MAX + strlen(marker))
        g_string_append_c(keys->pasting, byte);
    keys->marker = byte == marker[keys->marker] ? keys->marker + 1 : byte == marker[0];
    if (marker[keys->marker] != '\0')
        return;
    keys->marker = 0;
    if (keys->pasting == NULL) {
        keys->pasting = g_string_new(NULL);
        return;
    }
    remember(keys, keys->pasting->str, keys->pasting->len - strlen(marker));
    cordon_keys_restart(keys);
}

/* "ESC [ a:b:c ; d:e ; f FINAL". Returns: its length, or 0 if it is anything else. */
static gsize read_fields(const char *bytes, gsize size, guint fields[FIELDS][FIELDS])
{
    guint field = 0, part = 0;

    if (size < 2 || bytes[0] != '\033' || bytes[1] != '[')
        return 0;
    for (gsize i = 2; i < MIN(size, SEQUENCE_MAX) && field < FIELDS && part < FIELDS; i++) {
        if (g_ascii_isdigit(bytes[i])) {
            fields[field][part] =
                MIN(fields[field][part] * 10 + (guint)(bytes[i] - '0'), G_MAXUINT16);
        } else if (bytes[i] == ':') {
            part++;
        } else if (bytes[i] == ';') {
            field++;
            part = 0;
        } else {
            return bytes[i] == 'u' || bytes[i] == '~' ? i + 1 : 0;
        }
    }
    return 0;
}

/*
 * Returns: the key at the start of @bytes that was pressed with Ctrl alone; -1 if one was let go;
 * else 0. Sets @length unless that is 1.
 */
static int read_control_key(const char *bytes, gsize size, gsize *length)
{
    guint fields[FIELDS][FIELDS] = { 0 };
    gsize spelled = read_fields(bytes, size, fields);

    if (spelled == 0)
        return (guint8)bytes[0] < ' ' ? g_ascii_tolower((char)(bytes[0] + '@')) : 0;

    gboolean kitty = bytes[spelled - 1] == 'u';
    if (!kitty && fields[0][0] != 27)
        return 0;
    *length = spelled;
    if (fields[1][1] == RELEASE)
        return -1;
    if (((fields[1][0] - 1) & ~(guint)LOCKS) != CTRL)
        return 0;
    if (!kitty)
        return (int)fields[2][0];
    /* On a layout without Latin letters, the third part is the key that is in that place. */
    return (int)(fields[0][0] > 127 && fields[0][2] != 0 ? fields[0][2] : fields[0][0]);
}

static CordonHotkey judge(CordonKeys *keys, int key)
{
    gboolean after_ctrl_p = keys->after_ctrl_p;

    if (key >= 0)
        keys->after_ctrl_p = key == 'p';
    if (key == ']')
        return CORDON_HOTKEY_MENU;
    if (key == 'z' && keys->suspends)
        return CORDON_HOTKEY_SUSPEND;
    return key == 'q' && after_ctrl_p && keys->detaches ? CORDON_HOTKEY_DETACH : CORDON_HOTKEY_NONE;
}

CordonHotkey cordon_keys_find(CordonKeys *keys, const char *bytes, gsize size, gsize *before,
                              gsize *length)
{
    /* Where pastes are not marked, they come in one piece, and typing does not. */
    if (keys->pasting == NULL && size > 2 && memchr(bytes, '\033', size) == NULL)
        remember(keys, bytes, size);
    for (*before = 0; *before < size; *before += *length) {
        const char *at = bytes + *before;

        *length = 1;
        CordonHotkey hotkey = keys->pasting != NULL
                                  ? CORDON_HOTKEY_NONE
                                  : judge(keys, read_control_key(at, size - *before, length));
        if (hotkey != CORDON_HOTKEY_NONE)
            return hotkey;
        follow_paste(keys, *at);
    }
    *length = 0;
    return CORDON_HOTKEY_NONE;
}
