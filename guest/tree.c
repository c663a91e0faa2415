#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define BATCH (64 * 1024)
#define MOMENT_NS 50000000

static void flush(Sender *sender)
{
    if (!sender->failed && !cordon_wire_write(sender->fd, sender->batch.data, sender->batch.length))
        sender->failed = true;
    sender->batch.length = 0;
}

static void send_record(Sender *sender, const CordonWireRecord *record)
{
    cordon_wire_record_encode(&sender->batch, record);
    if (sender->batch.length >= BATCH)
        flush(sender);
}

void send_mark(Sender *sender, CordonWireRecordKind kind, const char *path)
{
    send_record(sender, &(CordonWireRecord){ .kind = kind, .path = path });
}

void send_entry(Sender *sender, CordonWireRecordKind kind, const char *path,
                const struct stat *info, const char *target)
{
    CordonWireRecord record = {
        .kind = kind,
        .mode = info->st_mode,
        .uid = info->st_uid,
        .gid = info->st_gid,
        .mtime = info->st_mtim.tv_sec,
        .mtime_ns = (uint32_t)info->st_mtim.tv_nsec,
        .size = kind == CORDON_WIRE_FILE || kind == CORDON_WIRE_LINK ? (uint64_t)info->st_size : 0,
        .path = path,
        .target = target,
    };

    send_record(sender, &record);
}

void send_link(Sender *sender, int folder, const char *name, const char *path,
               const struct stat *info)
{
    char target[CORDON_PATH_MAX + 1] = "";

    if (readlinkat(folder, name, target, CORDON_PATH_MAX) > 0)
        send_entry(sender, CORDON_WIRE_LINK, path, info, target);
}

/* The size has been promised, so a file that shrinks meanwhile is padded. */
static void send_bytes(Sender *sender, int fd, uint64_t left)
{
    while (left > 0 && !sender->failed) {
        size_t count = left < BATCH ? (size_t)left : BATCH;
        uint8_t *room = cordon_buffer_reserve(&sender->batch, count);
        ssize_t n = read(fd, room, count);

        if (n < 0) {
            /* Too late for an ERROR record; the stream ends short, which the host notices. */
            sender->failed = true;
            return;
        }
        if (n == 0)
            memset(room, 0, count);
        else
            count = (size_t)n;
        sender->batch.length += count;
        left -= count;
        if (sender->batch.length >= BATCH)
            flush(sender);
    }
}

void send_attributes(Sender *sender, int fd, const char *path)
{
    /* ext4 keeps all of a file's in one block. */
    char names[4096], value[4096];
    ssize_t length = sender->with_attributes ? flistxattr(fd, names, sizeof names) : 0;

    for (const char *name = names; length > 0 && name < names + length; name += strlen(name) + 1) {
        ssize_t size =
            starts_with(name, "trusted.") ? -1 : fgetxattr(fd, name, value, sizeof value);

        if (size < 0)
            continue;
        send_record(sender, &(CordonWireRecord){ .kind = CORDON_WIRE_ATTRIBUTE,
                                                 .size = (uint64_t)size,
                                                 .path = path,
                                                 .target = name });
        cordon_buffer_append(&sender->batch, value, (size_t)size);
    }
}

bool send_file(Sender *sender, int folder, const char *name, const char *path)
{
    autofd int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat info;

    if (fd < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENXIO)
        send_error(sender, path);
    if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode))
        return false;
    send_entry(sender, CORDON_WIRE_FILE, path, &info, NULL);
    send_bytes(sender, fd, (uint64_t)info.st_size);
    send_attributes(sender, fd, path);
    return true;
}

void send_error(Sender *sender, const char *path)
{
    autofree char *text = format("%.200s: %s", path, strerror(errno));

    send_record(sender, &(CordonWireRecord){ .kind = CORDON_WIRE_ERROR, .target = text });
    flush(sender);
    sender->failed = true;
}

void send_end(Sender *sender)
{
    send_mark(sender, CORDON_WIRE_END, NULL);
    flush(sender);
}

char *join(const char *folder, const char *name)
{
    return format("%s%s%s", folder, folder[0] != '\0' ? "/" : "", name);
}

int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

DIR *list_folder(int fd)
{
    int own = open_folder(fd, ".");
    DIR *folder = own >= 0 ? fdopendir(own) : NULL;

    if (folder == NULL)
        close_fd(&own);
    return folder;
}

bool is_whiteout(const struct stat *info)
{
    return S_ISCHR(info->st_mode) && info->st_rdev == 0;
}

bool is_opaque(int fd)
{
    char value;

    return fgetxattr(fd, "trusted.overlay.opaque", &value, 1) == 1 && value == 'y';
}

char *redirect_of(int fd)
{
    char value[CORDON_PATH_MAX];
    ssize_t length = fgetxattr(fd, "trusted.overlay.redirect", value, sizeof value);

    return length > 0 ? format("%.*s", (int)length, value) : NULL;
}

mode_t packed_type(const char *path)
{
    autofree char *in_run = format(RUN_PACK "/project/%s", path);
    autofree char *in_cached = format(CACHED_PACK "/project/%s", path);
    struct stat info;

    if (lstat(in_run, &info) < 0 && lstat(in_cached, &info) < 0)
        return 0;
    return is_whiteout(&info) ? 0 : info.st_mode & S_IFMT;
}

bool is_named_to_skip(const CordonTreeRequest *request, const char *name)
{
    for (const char *const *skip = request->skip; *skip != NULL; skip++) {
        if (strcmp(*skip, name) == 0)
            return true;
    }
    return false;
}

/* The kernel refuses a read lease on such a file. Closing the descriptor gives the lease up. */
bool is_being_written(int folder, const char *name)
{
    autofd int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    return fd >= 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN;
}

int64_t nanoseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

int64_t a_moment_ago(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds(now) - MOMENT_NS;
}

char *base_of(const CordonTreeRequest *request)
{
    const char *start = project_path() != NULL ? project_path() : CORDON_GUEST_HOME;

    return request->base[0] == '/' ? format("%s", request->base) : join(start, request->base);
}
