/* The signals that users send, turned into something poll() can wait for. */
#pragma once

#include <glib.h>

/* Returns: a descriptor, not the caller's to close, that is readable while a signal is waiting. */
int cordon_signals_catch(GError **error);
int cordon_signals_next(void);
/* Puts the old handling back, but ignores SIGHUP: work is collected after a terminal has closed. */
void cordon_signals_release(void);
