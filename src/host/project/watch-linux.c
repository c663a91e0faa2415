/* Events only say when to list the project again, so a lost or forged one does no harm. */
#include "project/watch.h"

#include <errno.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/file.h"

#define CHANGES (IN_ATTRIB | IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE)
#define WAIT_MS 1000
#define SETTLE_MS 100 /* an editor's save, or a checkout, is many events */

struct CordonWatcher {
    int fd;
    int newest;     /* watch descriptors only count up */
    gboolean blind; /* the system's limit is reached, so poll */
};

CordonWatcher *cordon_watcher_new(void)
{
    CordonWatcher *watcher = g_new0(CordonWatcher, 1);

    watcher->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    watcher->blind = watcher->fd < 0;
    return watcher;
}

void cordon_watcher_free(CordonWatcher *watcher)
{
    cordon_close(&watcher->fd);
    g_free(watcher);
}

gboolean cordon_watcher_cover(CordonWatcher *watcher, const CordonInventory *inventory)
{
    const char *root = cordon_inventory_checkout(inventory, 0)->project->root;
    int before = watcher->newest;

    for (guint i = 0; !watcher->blind && i < inventory->entries->len; i++) {
        const CordonEntry *entry = inventory->entries->pdata[i];

        if (!S_ISDIR(entry->stamp.mode))
            continue;
        g_autofree char *path = g_build_filename(root, entry->path, NULL);
        int watch = inotify_add_watch(watcher->fd, path, CHANGES | IN_ONLYDIR | IN_DONT_FOLLOW);

        watcher->blind = watch < 0 && errno != ENOENT && errno != ENOTDIR;
        watcher->newest = MAX(watcher->newest, watch);
    }
    return watcher->newest != before;
}

int cordon_watcher_prepare(const CordonWatcher *watcher, struct pollfd *ready)
{
    *ready = (struct pollfd){ .fd = watcher->fd, .events = POLLIN };
    return watcher->blind ? WAIT_MS : -1;
}

gboolean cordon_watcher_check(CordonWatcher *watcher, const struct pollfd *ready)
{
    char events[4096];

    if (ready->revents == 0)
        return watcher->blind;
    g_usleep(SETTLE_MS * G_TIME_SPAN_MILLISECOND);
    while (read(watcher->fd, events, sizeof events) > 0)
        continue;
    return TRUE;
}

gboolean cordon_watcher_wait(CordonWatcher *watcher)
{
    struct pollfd ready;

    cordon_watcher_prepare(watcher, &ready);
    poll(&ready, 1, WAIT_MS);
    return cordon_watcher_check(watcher, &ready);
}
