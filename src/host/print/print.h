/* Printing and prompting on this process's own standard streams. Libraries use base/notice.h. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Prints "cordon: ..." and a newline on standard error. Escapes all but newlines. */
void cordon_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Has the calling thread's notices said, and the output of its steps shown, on standard error. */
void cordon_print_notices(void);
/* Returns: those printed since the last call, for output that a script reads. */
json_t *cordon_print_take_notices(void);

/* Asks on the terminal. The answer is no without one. */
gboolean cordon_confirm(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Whether to colour output on fd: it is a terminal, and NO_COLOR and TERM allow it. */
gboolean cordon_print_in_color(int fd);

/* Prints to standard output for --json: indented, with everything outside ASCII escaped. */
void cordon_json_print(const json_t *value);
