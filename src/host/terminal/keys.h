/* Picking cordon's own keys, and what was pasted, out of what a terminal sends. Does no I/O. */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_HOTKEY_NONE,
    CORDON_HOTKEY_MENU,    /* Ctrl-] */
    CORDON_HOTKEY_SUSPEND, /* Ctrl-Z */
    CORDON_HOTKEY_DETACH,  /* Ctrl-P Ctrl-Q; the first is never held back */
} CordonHotkey;

#define CORDON_MENU_KEY '\035'

/* Starts zeroed, but for the first two. */
typedef struct {
    gboolean suspends, detaches; /* whether those keys are cordon's */
    gboolean after_ctrl_p;
    gsize marker;     /* how much of a paste's next marker has come */
    GString *pasting; /* (nullable) the start of the paste that is open */
    GQueue pastes;    /* strings, the latest first */
} CordonKeys;

void cordon_keys_clear(CordonKeys *keys);
/* For when some input has gone unread. */
void cordon_keys_restart(CordonKeys *keys);

/*
 * Reads up to the first hot key in @bytes. Sets @before to how much comes before it, and @length to
 * its own; with none, to @size and 0.
 */
CordonHotkey cordon_keys_find(CordonKeys *keys, const char *bytes, gsize size, gsize *before,
                              gsize *length);
