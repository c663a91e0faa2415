/* Noticing that a project may have changed. */
#pragma once

#include "project/inventory.h"

#include <poll.h>

typedef struct CordonWatcher CordonWatcher;

CordonWatcher *cordon_watcher_new(void);
void cordon_watcher_free(CordonWatcher *watcher);

/* Watches the folders of @inventory. Returns: whether some are new, and so may have been missed. */
gboolean cordon_watcher_cover(CordonWatcher *watcher, const CordonInventory *inventory);
/* Waits a second or so. Returns: whether anything may have changed. */
gboolean cordon_watcher_wait(CordonWatcher *watcher);
/* The same in two halves, around a poll() of the caller's. The first returns its time-out. */
int cordon_watcher_prepare(const CordonWatcher *watcher, struct pollfd *ready);
gboolean cordon_watcher_check(CordonWatcher *watcher, const struct pollfd *ready);
