/*
 * COLLECT with WATCH: a byte whenever the project may have changed.
 *
 * Only folders that have an upper half are watched, so the cost follows the changes and not the
 * project. The first write anywhere else copies a folder up, which is an event in one of those.
 * Each is watched in both places, since not every kernel reports a write in the upper folder.
 */
#include "tree.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    QUIET_MS = 40,   /* a save, or a checkout, is many events */
    QUIET_TRIES = 6, /* a guest that never pauses is reported all the same */
    BLIND_MS = 1000
};

typedef struct {
    const CordonTreeRequest *request;
    int events;
    bool blind; /* some folder is not watched, so the host is told to look now and then */
    bool stale; /* there may be folders that are new */
} Watcher;

static void watch(Watcher *watcher, const char *folder)
{
    const uint32_t changes =
        IN_ATTRIB | IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE;

    if (inotify_add_watch(watcher->events, folder, changes | IN_ONLYDIR | IN_DONT_FOLLOW) < 0)
        watcher->blind |= errno != ENOENT && errno != ENOTDIR;
}

static bool is_passed_over(const Watcher *watcher, const char *name, const char *path)
{
    return strcmp(name, ".git") == 0 ||
           (is_named_to_skip(watcher->request, name) && packed_type(path) == 0);
}

static void cover(Watcher *watcher, const char *path)
{
    autofree char *upper = format(PROJECT_UPPER "/%s", path);
    autofree char *merged = format(PROJECT_VIEW "/%s", path);

    watch(watcher, upper);
    watch(watcher, merged);

    DIR *entries = opendir(upper);
    if (entries == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
            strcmp(entry->d_name, "..") == 0)
            continue;

        autofree char *child = join(path, entry->d_name);
        if (!is_passed_over(watcher, entry->d_name, child))
            cover(watcher, child);
    }
    closedir(entries);
}

/* Returns whether there were any. */
static bool take_events(Watcher *watcher)
{
    _Alignas(struct inotify_event) char buffer[65536];
    ssize_t size = read(watcher->events, buffer, sizeof buffer);

    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const struct inotify_event *)(buffer + at);

        watcher->stale |= (event->mask & (IN_ISDIR | IN_Q_OVERFLOW)) != 0;
        at += (ssize_t)(sizeof *event + event->len);
    }
    return size > 0;
}

/* Returns false once the host has gone. */
static bool await_change(Watcher *watcher, int stream)
{
    struct pollfd ready[] = { { stream, POLLIN, 0 }, { watcher->events, POLLIN, 0 } };

    poll(ready, LENGTH(ready), watcher->blind ? BLIND_MS : -1);
    for (int try = 0; try < QUIET_TRIES && take_events(watcher); try++)
        poll(ready, 1, QUIET_MS);
    return ready[0].revents == 0;
}

void watch_project(int stream, const CordonTreeRequest *request)
{
    autofd int events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    Watcher watcher = { request, events, .stale = true };

    /* What was written in a folder before it was watched is found by the listing that follows. */
    do {
        if (watcher.stale) {
            watcher.stale = watcher.blind = false;
            cover(&watcher, "");
        }
    } while (cordon_wire_write(stream, "", 1) && await_change(&watcher, stream));
}
