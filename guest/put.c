/* The PUT service: records from the host, written through the guest's own mounts. */
#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AHEAD_NS 100000000

typedef struct {
    int stream;
    int base;
    uid_t owner;
    uint64_t unread; /* of the current file's bytes */
    int64_t since;   /* with SETTLED, when the request came; else 0 */
    bool durable;    /* the host takes these files for the guest's own once it has the answer */
} Receiver;

/* Fails with EBUSY for a file that may no longer be as the host has seen it. */
static bool may_replace(const Receiver *receiver, int parent, const char *name)
{
    struct stat info;

    if (receiver->since == 0 || fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
        S_ISDIR(info.st_mode))
        return true;

    int64_t changed = nanoseconds(info.st_ctim);
    /* What the packs hold has the host's times, which may lie ahead. */
    bool fresh = changed >= receiver->since && changed < a_moment_ago() + AHEAD_NS;

    if (!fresh && !is_being_written(parent, name))
        return true;
    errno = EBUSY;
    return false;
}

static bool remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;

    autofd int fd = open_folder(parent, name);
    DIR *entries = fd >= 0 ? list_folder(fd) : NULL;
    bool emptied = true;

    if (entries == NULL)
        return false;
    for (const char *entry; emptied && (entry = next_name(entries)) != NULL;)
        emptied = remove_tree(fd, entry);
    closedir(entries);
    return emptied && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static bool give(const Receiver *receiver, int parent, const char *name)
{
    return fchownat(parent, name, receiver->owner, receiver->owner, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Opens a folder, putting one in the place of whatever else is there. */
static int force_folder(const Receiver *receiver, int parent, const char *name)
{
    int fd = open_folder(parent, name);

    if (fd < 0 && remove_tree(parent, name) && mkdirat(parent, name, 0755) == 0 &&
        give(receiver, parent, name))
        fd = open_folder(parent, name);
    return fd;
}

/* Opens the folder that holds @path, and leaves @path pointing at the last name. */
static int open_parent(const Receiver *receiver, char **path, bool create)
{
    int parent = open_folder(receiver->base, ".");

    while (parent >= 0 && strchr(*path, '/') != NULL) {
        const char *name = strsep(path, "/");
        int child = create ? force_folder(receiver, parent, name) : open_folder(parent, name);

        close_fd(&parent);
        parent = child;
    }
    return parent;
}

/* Reads the current file's bytes into @fd, or into nothing if it is -1. */
static bool receive_bytes(Receiver *receiver, int fd)
{
    uint8_t bytes[65536];

    while (receiver->unread > 0) {
        size_t count = receiver->unread < sizeof bytes ? (size_t)receiver->unread : sizeof bytes;

        if (!cordon_wire_read(receiver->stream, bytes, count))
            return false;
        receiver->unread -= count;
        if (fd >= 0 && !cordon_wire_write(fd, bytes, count))
            return false;
    }
    return true;
}

static bool write_contents(Receiver *receiver, int parent, const char *name,
                           const CordonWireRecord *record)
{
    autofd int fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const struct timespec mtime = { record->mtime, record->mtime_ns };

    return fd >= 0 && receive_bytes(receiver, fd) && give(receiver, parent, name) &&
           fchmod(fd, record->mode) == 0 &&
           (record->mtime == 0 || futimens(fd, (const struct timespec[]){ mtime, mtime }) == 0) &&
           (!receiver->durable || fdatasync(fd) == 0);
}

/* By renaming, so that neither a program that watches the file nor a crash finds half of it. */
static bool put_file(Receiver *receiver, int parent, const char *name,
                     const CordonWireRecord *record)
{
    autofree char *temporary = format(CORDON_PUT_PREFIX "%d", gettid());

    unlinkat(parent, temporary, 0);
    if (write_contents(receiver, parent, temporary, record) &&
        may_replace(receiver, parent, name) &&
        (renameat(parent, temporary, parent, name) == 0 ||
         (errno == EISDIR && remove_tree(parent, name) &&
          renameat(parent, temporary, parent, name) == 0)))
        return true;

    int cause = errno;
    unlinkat(parent, temporary, 0);
    errno = cause;
    return false;
}

static bool put_folder(const Receiver *receiver, int parent, const char *name, mode_t mode)
{
    autofd int fd = force_folder(receiver, parent, name);

    return fd >= 0 && (mode == 0 || fchmod(fd, mode) == 0);
}

static bool put(Receiver *receiver, const CordonWireRecord *record)
{
    autofree char *copy = join("", record->path);
    char *name = copy;
    bool removing = record->kind == CORDON_WIRE_REMOVE;
    autofd int parent = open_parent(receiver, &name, !removing);

    if (parent < 0)
        return removing && (errno == ENOENT || errno == ENOTDIR);
    switch (record->kind) {
    case CORDON_WIRE_FILE:
        return put_file(receiver, parent, name, record);
    case CORDON_WIRE_FOLDER:
        return put_folder(receiver, parent, name, record->mode);
    case CORDON_WIRE_LINK:
        return may_replace(receiver, parent, name) && remove_tree(parent, name) &&
               symlinkat(record->target, parent, name) == 0 && give(receiver, parent, name);
    case CORDON_WIRE_REMOVE:
        return may_replace(receiver, parent, name) && remove_tree(parent, name);
    default:
        errno = EPROTO;
        return false;
    }
}

void serve_put(Sender *sender, const CordonTreeRequest *request)
{
    int64_t since = request->flags & CORDON_TREE_SETTLED ? a_moment_ago() : 0;
    autofree char *base_path = base_of(request);
    uid_t owner = request->flags & CORDON_TREE_ROOT ? 0 : CORDON_GUEST_UID;
    autofd int base =
        make_folders(base_path, owner) ? open(base_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    Receiver receiver = { sender->fd, base, owner, 0, since, request->base[0] == '\0' };
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    if (base < 0)
        send_error(sender, base_path);
    /* After an error the rest is still read, since the host looks for the answer only then. */
    while (cordon_wire_record_receive(sender->fd, &storage, &record)) {
        if (record.kind == CORDON_WIRE_END) {
            /* Lost in a crash, the user's edit would come back as the guest's undoing of it. */
            if (receiver.durable && !sender->failed && syncfs(base) < 0)
                send_error(sender, base_path);
            send_end(sender);
            return;
        }
        receiver.unread = record.kind == CORDON_WIRE_FILE ? record.size : 0;
        if (!sender->failed && !put(&receiver, &record))
            send_error(sender, record.path);
        if (!receive_bytes(&receiver, -1))
            return;
    }
}
