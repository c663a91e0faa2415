#pragma once

#include "cli/show.h"

typedef struct {
    gboolean taken; /* the file, or the part that now stands in for it, is to be applied */
    char last;      /* the last answer, as cordon_gate_ask() gave it */
} CordonHunkChoice;

/* Asks about each hunk of @change. With @seen, the user has just said that the whole is too much.
 */
gboolean cordon_pick_hunks(CordonScreen *screen, const CordonChanges *changes, CordonChange *change,
                           gboolean seen, CordonHunkChoice *choice, GError **error);
