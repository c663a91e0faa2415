/* The user's terminal, while a guest has it. There is one, so this is global state. */
#pragma once

#include <glib.h>

/* Whether stdin and stdout are a terminal that this process has in the foreground. */
gboolean cordon_terminal_available(void);
/* Whether reading @fd would get this process stopped, as a background job. */
gboolean cordon_terminal_is_background(int fd);
void cordon_terminal_size(guint16 *rows, guint16 *columns);
/* Returns: TERM and COLORTERM for a guest, as NAME=VALUE. */
char **cordon_terminal_environment(void);

/* Raw mode, until cordon_terminal_restore() or this process's death, however it dies. */
gboolean cordon_terminal_make_raw(GError **error);
void cordon_terminal_restore(void);

/*
 * Returns: the line that is typed after @question, up to Enter or the key @stop (or 0), which it
 * keeps. NULL at the end of input, or once @cancel (or -1) is readable.
 */
char *cordon_terminal_ask(const char *question, char stop, int cancel);
