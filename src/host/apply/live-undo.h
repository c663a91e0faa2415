/* `cordon undo`, where the last thing applied may be a live run. */
#pragma once

#include "apply/undo.h"

/* As cordon_undo(). A live run is taken back whole, and ends if it is still going on. */
gboolean cordon_undo_run(const char *project, CordonUndone *undone, GError **error);
