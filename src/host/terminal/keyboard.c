#include "terminal/keyboard.h"

#include "os/os.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CHUNK = 16 * 1024,
    WAITING_MAX = 16 << 20, /* more than any paste; past it, input is dropped */
    SECOND_PRESS_MS = 250,
};

void cordon_keyboard_clear(CordonKeyboard *keyboard)
{
    cordon_keys_clear(&keyboard->keys);
    g_clear_pointer(&keyboard->waiting, g_byte_array_unref);
}

void cordon_keyboard_type(CordonKeyboard *keyboard, const char *bytes, gsize size)
{
    if (keyboard->waiting == NULL)
        keyboard->waiting = g_byte_array_new();
    if (keyboard->waiting->len + size <= WAITING_MAX)
        g_byte_array_append(keyboard->waiting, (const guint8 *)bytes, (guint)size);
}

gboolean cordon_keyboard_has_waiting(const CordonKeyboard *keyboard)
{
    return keyboard->waiting != NULL && keyboard->waiting->len > 0;
}

void cordon_keyboard_send(CordonKeyboard *keyboard, int stream)
{
    if (!cordon_keyboard_has_waiting(keyboard))
        return;

    ssize_t sent = send(stream, keyboard->waiting->data, keyboard->waiting->len, CORDON_SEND_NOW);
    if (sent >= 0)
        g_byte_array_remove_range(keyboard->waiting, 0, (guint)sent);
    else if (errno != EAGAIN && errno != EINTR)
        g_byte_array_set_size(keyboard->waiting, 0);
}

typedef struct {
    char bytes[CHUNK];
    gsize at, size;
} Input;

static gssize fill(Input *input)
{
    gssize got = read(STDIN_FILENO, input->bytes, sizeof input->bytes);

    input->at = 0;
    input->size = (gsize)MAX(got, 0);
    return got;
}

/* Passes over all else meanwhile, such as the news that the key was let go. */
static gboolean pass_second_press(CordonKeyboard *keyboard, Input *input)
{
    gint64 deadline = g_get_monotonic_time() + SECOND_PRESS_MS * G_TIME_SPAN_MILLISECOND;

    for (;;) {
        gsize before, length;
        const char *rest = input->bytes + input->at;

        if (cordon_keys_find(&keyboard->keys, rest, input->size - input->at, &before, &length) ==
            CORDON_HOTKEY_MENU) {
            cordon_keyboard_type(keyboard, rest + before, length);
            input->at += before + length;
            return TRUE;
        }

        int ms = (int)((deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND);
        if (ms <= 0 || cordon_os_poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, ms) <= 0 ||
            fill(input) <= 0)
            return FALSE;
    }
}

gboolean cordon_keyboard_read(CordonKeyboard *keyboard, CordonHotkey *hotkey)
{
    Input input;
    gssize got = fill(&input);

    *hotkey = CORDON_HOTKEY_NONE;
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);
    while (*hotkey == CORDON_HOTKEY_NONE && input.at < input.size) {
        const char *rest = input.bytes + input.at;
        gsize before, length;

        *hotkey = cordon_keys_find(&keyboard->keys, rest, input.size - input.at, &before, &length);
        gboolean with_ctrl_p =
            *hotkey == CORDON_HOTKEY_DETACH && before > 0 && rest[before - 1] == '\020';
        cordon_keyboard_type(keyboard, rest, before - (gsize)with_ctrl_p);
        input.at += before + length;
        if (*hotkey == CORDON_HOTKEY_MENU && pass_second_press(keyboard, &input))
            *hotkey = CORDON_HOTKEY_NONE;
    }
    return TRUE;
}
