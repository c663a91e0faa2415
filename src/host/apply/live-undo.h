/* `cordon undo`, where the last thing applied may be a live run. */
#pragma once

#include <glib.h>

/* As cordon_undo(). A live run is taken back whole, and ends if it is still going on. */
char *cordon_undo_run(const char *project, char **pending_in, GError **error);
