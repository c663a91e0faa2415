#pragma once

#include "changes/changes.h"

/* Goes through the set file by file on the terminal @fd, then applies what was chosen. */
gboolean cordon_pick(CordonChanges *changes, int fd, json_t *outcome, GError **error);
/* The same, but hunk by hunk wherever a file is an ordinary edit. */
gboolean cordon_pick_by_hunk(CordonChanges *changes, int fd, GError **error);
