/* Taking a terminal back from a guest. @marks are those of messages/filter.h. */
#pragma once

#include <glib.h>

/* Appends what undoes @marks. */
void cordon_reset_append(guint marks, GString *out);

/* Writes that to the terminal @fd, and throws away whatever the guest has made it type. */
void cordon_reset_terminal(int fd, guint marks);

/* Gives the terminal back to a guest that had left @marks on it. */
void cordon_reset_undo(int fd, guint marks);
