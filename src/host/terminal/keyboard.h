/*
 * What the user types, on its way to a guest. The terminal is read even while the guest takes
 * nothing, so that no guest can keep cordon's own keys from being seen.
 */
#pragma once

#include "terminal/keys.h"

/* Starts zeroed. */
typedef struct {
    CordonKeys keys;
    GByteArray *waiting; /* (nullable) for the guest to take */
} CordonKeyboard;

void cordon_keyboard_clear(CordonKeyboard *keyboard);

/* Reads standard input once. What follows a hot key is dropped. Returns: FALSE if it has gone. */
gboolean cordon_keyboard_read(CordonKeyboard *keyboard, CordonHotkey *hotkey);
void cordon_keyboard_type(CordonKeyboard *keyboard, const char *bytes, gsize size);

gboolean cordon_keyboard_has_waiting(const CordonKeyboard *keyboard);
/* Sends as much as @stream takes at once. */
void cordon_keyboard_send(CordonKeyboard *keyboard, int stream);
