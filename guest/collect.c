/*
 * The COLLECT service: what differs between the packs and the project as it is now.
 *
 * Only the overlay's upper folder is walked, so the cost follows the changes and not the
 * project. That is not enough for a folder that was replaced or renamed: it is reported as
 * removed, and then listed in full from the merged view.
 */
#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Sender *sender;
    const CordonTreeRequest *request;
} Walk;

typedef struct {
    const char *path;
    const char *origin; /* its path in the packs, which differs beneath a renamed folder */
    int upper;          /* -1 if nothing in it was written */
    int merged;
    bool in_full;
} Folder;

static void list(const Walk *walk, const Folder *folder);

static bool is_skipped(const Walk *walk, const char *name, const Folder *folder)
{
    bool named = is_named_to_skip(walk->request, name);

    for (const char *const *wanted = walk->request->paths; named && *wanted != NULL; wanted++)
        named = !is_within(*wanted, folder->path) && !is_within(folder->path, *wanted);
    return named && packed_type(folder->path) == 0 && packed_type(folder->origin) == 0;
}

static void visit_folder(const Walk *walk, const Folder *parent, const char *name, const char *path)
{
    autofd int upper = parent->upper >= 0 ? open_folder(parent->upper, name) : -1;
    autofd int merged = open_folder(parent->merged, name);

    if (merged < 0) {
        if (errno != ENOENT && errno != ENOTDIR)
            send_error(walk->sender, path);
        return;
    }

    autofree char *redirect = upper >= 0 ? redirect_of(upper) : NULL;
    autofree char *origin = redirect == NULL     ? join(parent->origin, name)
                            : redirect[0] == '/' ? join("", redirect + 1)
                                                 : join(parent->origin, redirect);
    Folder folder = { path, origin, upper, merged, parent->in_full };

    if (is_skipped(walk, name, &folder)) {
        send_mark(walk->sender, CORDON_WIRE_SKIPPED, path);
        return;
    }
    if (!folder.in_full && (redirect != NULL || is_opaque(upper) || packed_type(path) != S_IFDIR)) {
        send_mark(walk->sender, CORDON_WIRE_REMOVE, path);
        folder.in_full = true;
    }
    list(walk, &folder);
}

static void list_file(const Walk *walk, const char *path, struct stat info)
{
    if (walk->request->flags & CORDON_TREE_SETTLED)
        info.st_mtim =
            nanoseconds(info.st_ctim) < a_moment_ago() ? info.st_ctim : (struct timespec){ 0 };
    send_entry(walk->sender, CORDON_WIRE_FILE, path, &info, NULL);
}

static void visit_other(const Walk *walk, const Folder *parent, const char *name, const char *path,
                        const struct stat *info)
{
    bool plain = S_ISREG(info->st_mode) || S_ISLNK(info->st_mode);

    if (!parent->in_full && (!plain || packed_type(path) == S_IFDIR))
        send_mark(walk->sender, CORDON_WIRE_REMOVE, path);
    if (S_ISREG(info->st_mode))
        list_file(walk, path, *info);
    else if (S_ISLNK(info->st_mode))
        send_link(walk->sender, parent->merged, name, path, info);
    else if (!is_whiteout(info))
        send_mark(walk->sender, CORDON_WIRE_SKIPPED, path);
}

static void visit(const Walk *walk, const Folder *parent, const char *name)
{
    autofree char *path = join(parent->path, name);
    struct stat info;

    if (strlen(path) > CORDON_PATH_MAX) {
        send_mark(walk->sender, CORDON_WIRE_SKIPPED, parent->path);
    } else if (strcmp(name, ".git") == 0) {
        if (parent->path[0] != '\0' && packed_type(path) == 0)
            send_mark(walk->sender, CORDON_WIRE_SKIPPED, path);
        send_mark(walk->sender, CORDON_WIRE_COMMITS, parent->path);
    } else if (fstatat(parent->in_full ? parent->merged : parent->upper, name, &info,
                       AT_SYMLINK_NOFOLLOW) < 0) {
        if (errno != ENOENT)
            send_error(walk->sender, path);
    } else if (S_ISDIR(info.st_mode)) {
        visit_folder(walk, parent, name, path);
    } else {
        visit_other(walk, parent, name, path, &info);
    }
}

static void list(const Walk *walk, const Folder *folder)
{
    DIR *entries = list_folder(folder->in_full ? folder->merged : folder->upper);

    if (entries == NULL) {
        send_error(walk->sender, folder->path);
        return;
    }
    bool empty = true;
    for (const char *name; !walk->sender->failed && (name = next_name(entries)) != NULL;) {
        visit(walk, folder, name);
        empty = false;
    }
    if (empty && folder->in_full && packed_type(folder->path) != S_IFDIR)
        send_mark(walk->sender, CORDON_WIRE_FOLDER, folder->path);
    closedir(entries);
}

/* All are read before any is answered, so that the host need not read while it writes. */
static bool receive_wanted(int fd, CordonBuffer *paths)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    while (cordon_wire_record_receive(fd, &storage, &record)) {
        if (record.kind != CORDON_WIRE_WANT)
            return record.kind == CORDON_WIRE_END;
        cordon_buffer_append(paths, record.path, strlen(record.path) + 1);
    }
    return false;
}

static void send_settled(Sender *sender, int merged, const char *path)
{
    struct stat before, after;
    bool whole = fstatat(merged, path, &before, AT_SYMLINK_NOFOLLOW) == 0 &&
                 !is_being_written(merged, path) && send_file(sender, merged, path, path) &&
                 fstatat(merged, path, &after, AT_SYMLINK_NOFOLLOW) == 0 &&
                 before.st_size == after.st_size &&
                 nanoseconds(before.st_ctim) == nanoseconds(after.st_ctim);

    send_mark(sender, whole ? CORDON_WIRE_WHOLE : CORDON_WIRE_BUSY, path);
}

static void send_changes(Sender *sender, const CordonTreeRequest *request)
{
    autofd int upper = open_folder(AT_FDCWD, PROJECT_UPPER);
    autofd int merged = open_folder(AT_FDCWD, PROJECT_VIEW);
    cordon_autobuffer CordonBuffer wanted = { 0 };

    if (request->flags & CORDON_TREE_KILL)
        kill_everything(NULL);
    list(&(Walk){ sender, request }, &(Folder){ "", "", upper, merged, false });

    send_end(sender);

    if (sender->failed || !receive_wanted(sender->fd, &wanted))
        return;
    for (size_t at = 0; at < wanted.length && !sender->failed;) {
        const char *path = (const char *)wanted.data + at;

        if (request->flags & CORDON_TREE_SETTLED)
            send_settled(sender, merged, path);
        else if (!send_file(sender, merged, path, path))
            send_mark(sender, CORDON_WIRE_REMOVE, path);
        at += strlen(path) + 1;
    }
    /* What the host has applied must outlast a crash, or its loss would come back as a change. */
    bool lasts = request->flags & CORDON_TREE_KILL || syncfs(upper) == 0;

    /* Asked for by the user, a collection is how work is saved from a failing disk. */
    if (!lasts && request->flags & CORDON_TREE_SETTLED)
        send_error(sender, ".");
    send_end(sender);
}

void serve_collect(Sender *sender, const CordonTreeRequest *request)
{
    if (request->flags & CORDON_TREE_WATCH)
        watch_project(sender->fd, request);
    else
        send_changes(sender, request);
}
