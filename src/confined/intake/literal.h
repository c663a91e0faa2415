/* The patch for a file that is too large to show to git, which would hold it in memory twice. */
#pragma once

#include "changes/worktree.h"

/* Writes what `git diff --binary` does from the "index" line on: each side whole. */
gboolean cordon_literal_write(int fd, const CordonContent *old, const CordonContent *new);
