/* Following the modes that a guest sets in a terminal, as the marks of messages/filter.h. */
#pragma once

#include <glib.h>

/*
 * Each takes a whole control sequence, from after its "ESC [" to its final byte. The first returns
 * FALSE, and changes nothing, if it sets a mode that a guest may not.
 */
gboolean cordon_modes_follow(const char *sequence, guint32 *marks);
gboolean cordon_modes_is_query(const char *sequence);
