#include "sandbox-watch.h"

#include "sandbox-entry.h"
#include "sandbox-holder.h"
#include "sandbox-json.h"
#include "sandbox-order.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define WATCHER_SOCKET "cordon-watcher-"

enum {
    EVENTS_MAX = 8 * 1024 * 1024
};

static struct {
    int inotify;
    char **folders; /* by inotify's number */
    size_t n_folders;
    CordonBuffer kept;
    const char *problem; /* once set, events have been missed */
} watch;

static void note_event(const char *path, const char *type)
{
    cordon_autobuffer CordonBuffer json = { 0 };
    const char *name = path + strlen(order.path);
    bool streams = order.verb == CORDON_VERB_WATCH;

    json_add(&json, streams ? "{\"filesystem\":" : watch.kept.length > 0 ? "," : "");
    json_add_string(&json, "{\"name\":", *name == '\0' ? "." : name + (*name == '/'));
    json_add_new(&json, format(",\"type\":\"EVENT_TYPE_%s\"", type));
    if (order.flags & CORDON_SANDBOX_ENTRIES)
        add_entry(&json, ",\"entry\":", path);
    json_add(&json, streams ? "}}" : "}");
    if (streams)
        must(send_envelope(STDOUT_FILENO, 0, json.data, json.length), "write", "an event");
    else if (watch.kept.length < EVENTS_MAX)
        cordon_buffer_append(&watch.kept, json.data, json.length);
    else
        watch.problem = "too many events were waiting; ask for them more often";
}

static void watch_folder(const char *path)
{
    int number = inotify_add_watch(watch.inotify, path,
                                   IN_CREATE | IN_MODIFY | IN_DELETE | IN_DELETE_SELF | IN_MOVE |
                                       IN_ATTRIB | IN_ONLYDIR);

    if (number < 0 && errno != ENOENT && errno != ENOTDIR)
        watch.problem = "there are too many directories to watch";
    if (number < 0)
        return;
    while (watch.n_folders <= (size_t)number) {
        if ((watch.folders = reallocarray(watch.folders, ++watch.n_folders, sizeof path)) == NULL)
            abort();
        watch.folders[watch.n_folders - 1] = NULL;
    }
    free(watch.folders[number]);
    watch.folders[number] = format("%s", path);
}

static void unwatch_tree(const char *path)
{
    for (size_t i = 0; i < watch.n_folders; i++) {
        if (watch.folders[i] != NULL && is_within(watch.folders[i], path)) {
            inotify_rm_watch(watch.inotify, (int)i);
            free(watch.folders[i]);
            watch.folders[i] = NULL;
        }
    }
}

/* What a new folder held before it was watched is news too. */
static void watch_entry(const char *path, bool is_folder, void *is_news)
{
    if (is_folder)
        watch_folder(path);
    if (*(bool *)is_news)
        note_event(path, "CREATE");
}

static void on_event(const struct inotify_event *event)
{
    const char *folder = (size_t)event->wd < watch.n_folders ? watch.folders[event->wd] : NULL;
    uint32_t mask = event->mask;

    if (mask & IN_Q_OVERFLOW)
        watch.problem = "events came faster than they could be read";
    /* What happens to a folder below the top is told by its parent. */
    if (folder == NULL || (mask & (IN_IGNORED | IN_UNMOUNT)) ||
        (event->len == 0 && strcmp(folder, order.path) != 0))
        return;

    autofree char *path = event->len > 0 ? join_path(folder, event->name) : format("%s", folder);
    note_event(path, mask & (IN_CREATE | IN_MOVED_TO) ? "CREATE"
                     : mask & IN_MODIFY               ? "WRITE"
                     : mask & IN_MOVED_FROM           ? "RENAME"
                     : mask & IN_ATTRIB               ? "CHMOD"
                                                      : "REMOVE");
    if (!(mask & IN_ISDIR) || !(order.flags & CORDON_SANDBOX_RECURSIVE))
        return;
    if (mask & IN_MOVED_FROM)
        unwatch_tree(path);
    if (mask & (IN_CREATE | IN_MOVED_TO)) {
        watch_folder(path);
        walk_folder(path, UINT64_MAX, watch_entry, &(bool){ true });
    }
}

static void read_events(void)
{
    _Alignas(struct inotify_event) char bytes[CHUNK];

    for (ssize_t n; watch.problem == NULL && (n = read(watch.inotify, bytes, sizeof bytes)) > 0;) {
        for (const char *at = bytes; at < bytes + n;) {
            const struct inotify_event *event = (const void *)at;

            on_event(event);
            at += sizeof *event + event->len;
        }
    }
}

static void begin_watch(void)
{
    need_folder();
    must((watch.inotify = inotify_init1(IN_NONBLOCK)) >= 0, "watch", order.path);
    watch_folder(order.path);
    if (order.flags & CORDON_SANDBOX_RECURSIVE)
        walk_folder(order.path, UINT64_MAX, watch_entry, &(bool){ false });
    if (watch.problem != NULL)
        fail(CORDON_FAULT_FAILED, "%s", watch.problem);
}

void stream_events(void)
{
    begin_watch();
    for (bool open = send_text(STDOUT_FILENO, 0, "{\"start\":{}}"); open && !watch.problem;) {
        if (poll(&(struct pollfd){ watch.inotify, POLLIN }, 1, KEEPALIVE_MS) == 0)
            open = send_text(STDOUT_FILENO, 0, "{\"keepalive\":{}}");
        read_events();
    }
    if (watch.problem != NULL)
        send_text(STDOUT_FILENO, CORDON_ENVELOPE_LAST,
                  format("{\"error\":{\"code\":\"internal\",\"message\":\"%s\"}}", watch.problem));
}

static void answer_for_watcher(int listener)
{
    CordonSandboxOrder asked;
    autofd int line = take_call(listener, &asked);

    if (line < 0)
        return;
    if (asked.verb == CORDON_VERB_END_WATCHER) {
        close(listener);
        reply(line, 0, "{}");
        _exit(0);
    }
    read_events();
    cordon_buffer_append(&watch.kept, "", 1);

    autofree char *events = format("{\"events\":[%s]}", (const char *)watch.kept.data);
    reply(line, watch.problem ? CORDON_FAULT_FAILED : 0, watch.problem ? watch.problem : events);
    watch.kept.length = 0;
    watch.problem = NULL;
}

void make_watcher(void)
{
    begin_watch();

    int line = become_holder("watcher");
    int listener = open_socket(WATCHER_SOCKET, (uint32_t)getpid(), true);
    if (listener < 0)
        give_up(line, "keep a watcher");
    reply(line, 0, format("{\"watcherId\":\"%d\"}", getpid()));
    close(line);
    for (;;) {
        struct pollfd waits[] = { { listener, POLLIN },
                                  { watch.problem == NULL ? watch.inotify : -1, POLLIN } };

        poll(waits, LENGTH(waits), -1);
        read_events();
        if (waits[0].revents != 0)
            answer_for_watcher(listener);
    }
}

void ask_watcher(void)
{
    relay_reply(call_holder(WATCHER_SOCKET, order.pid), "watcher");
}
