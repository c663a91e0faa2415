/*
 * Has the project listed again every second. On macOS, kqueue would take a descriptor for each
 * file, since a folder's tells nothing of edits.
 */
#include "project/watch.h"

#define WAIT_MS 1000

struct CordonWatcher {
    gint64 due;
};

CordonWatcher *cordon_watcher_new(void)
{
    return g_new0(CordonWatcher, 1);
}

void cordon_watcher_free(CordonWatcher *watcher)
{
    g_free(watcher);
}

/* The project has just been listed, and whatever that missed is seen by the next listing. */
gboolean cordon_watcher_cover(CordonWatcher *watcher,
                              const CordonInventory *inventory G_GNUC_UNUSED)
{
    watcher->due = g_get_monotonic_time() + WAIT_MS * G_TIME_SPAN_MILLISECOND;
    return FALSE;
}

int cordon_watcher_prepare(const CordonWatcher *watcher, struct pollfd *ready)
{
    *ready = (struct pollfd){ .fd = -1 };
    return (int)(MAX(watcher->due - g_get_monotonic_time(), 0) / G_TIME_SPAN_MILLISECOND) + 1;
}

gboolean cordon_watcher_check(CordonWatcher *watcher, const struct pollfd *ready G_GNUC_UNUSED)
{
    if (g_get_monotonic_time() < watcher->due)
        return FALSE;
    cordon_watcher_cover(watcher, NULL);
    return TRUE;
}

gboolean cordon_watcher_wait(CordonWatcher *watcher)
{
    struct pollfd ready;

    poll(NULL, 0, cordon_watcher_prepare(watcher, &ready));
    return cordon_watcher_check(watcher, &ready);
}
