#include "intake/receive.h"

#include "base/error.h"
#include "base/file.h"
#include "changes/worktree.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef struct {
    const CordonBase *base;
    const CordonListing *listing;
    int stream, root;
    guint64 room; /* bytes that may still be stored */
    gboolean live;
    gboolean busy; /* the guest is still writing the file that was last asked for */
} Collector;

static gboolean needs_bytes(const Collector *collector, const char *path)
{
    const CordonListed *listed = g_hash_table_lookup(collector->listing->paths, path);

    return listed != NULL && S_ISREG(listed->mode);
}

static gboolean fail_too_large(GError **error, guint64 room)
{
    g_autofree char *size = g_format_size_full(room, G_FORMAT_SIZE_IEC_UNITS);

    if (room == CORDON_TOTAL_SIZE_MAX)
        return cordon_fail(error, "the guest's changes are more than the limit of %s", size);
    return cordon_fail(
        error, "the guest's changes need more than the %s there is room for; free some disk space",
        size);
}

static gboolean ask_for_bytes(const Collector *collector, const GArray *wanted, GError **error)
{
    cordon_autobuffer CordonBuffer wants = { 0 };
    guint64 total = 0;

    for (guint i = 0; i < wanted->len; i++) {
        const char *path = g_array_index(wanted, CordonWanted, i).path;
        const CordonListed *listed = g_hash_table_lookup(collector->listing->paths, path);

        if (!needs_bytes(collector, path))
            continue;
        total += listed->size;
        cordon_wire_record_encode(&wants,
                                  &(CordonWireRecord){ .kind = CORDON_WIRE_WANT, .path = path });
    }
    if (total > collector->room)
        return fail_too_large(error, collector->room);
    cordon_wire_record_encode(&wants, &(CordonWireRecord){ .kind = CORDON_WIRE_END });
    return cordon_wire_write(collector->stream, wants.data, wants.length) ||
           cordon_fail_errno(error, "cannot ask the guest for its changes");
}

static gboolean receive_verdict(Collector *collector, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    if (!cordon_listing_next(collector->stream, &storage, &record, error))
        return FALSE;
    collector->busy = record.kind == CORDON_WIRE_BUSY;
    return collector->busy || record.kind == CORDON_WIRE_WHOLE ||
           cordon_fail(error,
                       "the guest does not say which files it is writing; if an older cordon "
                       "started it, use `cordon stop` and `cordon start --boot`");
}

/* A small file waits in @small until it is known to differ from its old side. */
static gboolean receive_bytes(const Collector *collector, const CordonChanges *changes,
                              const CordonChange *change, GBytes **small, GError **error)
{
    guint64 left = change->size[CORDON_NEW];
    char block[CORDON_BUNDLED_MAX];

    if (left <= sizeof block) {
        if (!cordon_wire_read(collector->stream, block, left))
            return cordon_fail_errno(error, "cannot read the guest's changes");
        *small = g_bytes_new(block, left);
        return TRUE;
    }

    g_autofree char *file = cordon_changes_side_file(changes, change, CORDON_NEW);
    cordon_autofd int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return cordon_worktree_fail(error, "create", file);
    for (gsize count; left > 0; left -= count) {
        count = MIN(left, sizeof block);
        if (!cordon_wire_read(collector->stream, block, count))
            return cordon_fail_errno(error, "cannot read the guest's changes");
        if (!cordon_write_all(fd, block, count))
            return cordon_worktree_fail(error, "write", file);
    }
    return TRUE;
}

static gboolean receive_file(Collector *collector, const CordonChanges *changes,
                             CordonChange *change, GBytes **small, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    if (!cordon_listing_next(collector->stream, &storage, &record, error))
        return FALSE;
    collector->busy = collector->live && record.kind == CORDON_WIRE_BUSY;
    if (collector->busy)
        return TRUE;
    if (strcmp(record.path, change->path) != 0 ||
        (record.kind != CORDON_WIRE_FILE && record.kind != CORDON_WIRE_REMOVE))
        return cordon_fail(error, "the guest sent something other than the file it was asked for");
    if (record.kind == CORDON_WIRE_REMOVE)
        return TRUE;
    if (record.size > MIN(collector->room, CORDON_FILE_SIZE_MAX))
        return cordon_fail(error, "the guest sent far more than it had listed");
    collector->room -= record.size;
    change->mode[CORDON_NEW] = cordon_mode_simplify(S_IFREG | record.mode);
    change->size[CORDON_NEW] = record.size;
    return receive_bytes(collector, changes, change, small, error) &&
           (!collector->live || receive_verdict(collector, error));
}

static gboolean read_base(const CordonBase *base, CordonBaseView view, const char *path,
                          CordonContent *content, GError **error)
{
    CordonBaseFile file;

    if (!cordon_base_lookup(base, view, path, &file))
        return TRUE;
    *content = (CordonContent){ file.mode, cordon_base_read(base, view, path, error) };
    return content->bytes != NULL;
}

/* Sets the mode of the new side, and @waiting to its bytes unless they have been stored. */
static gboolean find_new_side(Collector *collector, const CordonChanges *changes,
                              CordonChange *change, GBytes **waiting, GError **error)
{
    const CordonListed *listed = g_hash_table_lookup(collector->listing->paths, change->path);
    CordonContent new = { 0 };

    if (needs_bytes(collector, change->path))
        return receive_file(collector, changes, change, waiting, error);
    if (listed != NULL)
        new = (CordonContent){ listed->mode, g_bytes_new(listed->target, listed->size) };
    else if (!read_base(collector->base, CORDON_BASE_ORIGINAL, change->path, &new, error))
        return FALSE;

    /* The base knows no folders, so one that an apply has made is known by being there. */
    if (S_ISDIR(new.mode) && S_ISDIR(cordon_worktree_mode(collector->root, change->path)))
        new.mode = 0;
    change->mode[CORDON_NEW] = new.mode;
    *waiting = new.bytes;
    return TRUE;
}

/* An ignored --out file never went in, so it replaces whatever an earlier build left. */
static gboolean read_old_side(const Collector *collector, const CordonWanted *wanted,
                              const CordonChange *change, CordonContent *old, GError **error)
{
    if (!change->is_output || wanted->is_spare || change->mode[CORDON_NEW] == 0)
        return read_base(collector->base, CORDON_BASE_CURRENT, change->path, old, error);
    if (!cordon_worktree_read(collector->root, change->path, old, error))
        return FALSE;
    old->mode = old->bytes != NULL ? cordon_mode_simplify(old->mode) : 0;
    return TRUE;
}

/* @change is the last one added, and has stored at most a large new side. */
static gboolean drop_change(CordonChanges *changes, const CordonChange *change, GError **error)
{
    g_autofree char *file = cordon_changes_side_file(changes, change, CORDON_NEW);
    gboolean stored = change->size[CORDON_NEW] > CORDON_BUNDLED_MAX;

    g_ptr_array_remove_index(changes->files, change->number);
    return !stored || unlink(file) == 0 || cordon_worktree_fail(error, "remove", file);
}

static gboolean put_off(Collector *collector, CordonChanges *changes, const CordonChange *change,
                        GError **error)
{
    CordonListed *listed = g_hash_table_lookup(collector->listing->paths, change->path);

    listed->changed = 0;
    collector->busy = FALSE;
    return drop_change(changes, change, error);
}

static gboolean add_change(Collector *collector, CordonChanges *changes, const CordonWanted *wanted,
                           GError **error)
{
    CordonChange *change = cordon_changes_add(changes, wanted->path);
    g_auto(CordonContent) old = { 0 };
    g_autoptr(GBytes) waiting = NULL;

    change->is_output = wanted->is_output;
    change->is_forced = wanted->is_forced;
    change->held = g_strdup(wanted->held);
    if (!find_new_side(collector, changes, change, &waiting, error))
        return FALSE;
    if (collector->busy)
        return put_off(collector, changes, change, error);
    if (!read_old_side(collector, wanted, change, &old, error))
        return FALSE;
    if (old.mode == change->mode[CORDON_NEW]) {
        g_auto(CordonContent) new = {
            old.mode, waiting != NULL ? g_bytes_ref(waiting)
                                      : cordon_changes_read(changes, change, CORDON_NEW, error)
        };

        if (new.bytes == NULL)
            return FALSE;
        if (cordon_content_equal(&old, &new))
            return drop_change(changes, change, error);
    }
    if (waiting != NULL && !cordon_changes_write(changes, change, CORDON_NEW,
                                                 change->mode[CORDON_NEW], waiting, error))
        return FALSE;
    return wanted->is_spare ||
           cordon_changes_write(changes, change, CORDON_OLD, old.mode, old.bytes, error);
}

gboolean cordon_receive_files(const CordonEvidence *evidence, int stream, const GArray *wanted,
                              CordonChanges *changes, CordonChanges *spares, GError **error)
{
    cordon_autofd int root = cordon_worktree_open(changes->project, error);
    Collector collector = { evidence->collection->base, evidence->listing,         stream, root,
                            CORDON_TOTAL_SIZE_MAX,      evidence->collection->live };
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord end;
    struct statvfs disk;

    if (statvfs(changes->folder, &disk) == 0)
        collector.room = MIN(CORDON_TOTAL_SIZE_MAX, (guint64)disk.f_bavail * disk.f_frsize);
    if (root < 0 || !ask_for_bytes(&collector, wanted, error))
        return FALSE;
    for (guint i = 0; i < wanted->len; i++) {
        const CordonWanted *one = &g_array_index(wanted, CordonWanted, i);

        if (!add_change(&collector, one->is_spare ? spares : changes, one, error))
            return FALSE;
    }
    if (!cordon_listing_next(stream, &storage, &end, error))
        return FALSE;
    return end.kind == CORDON_WIRE_END ||
           cordon_fail(error, "the guest sent more files than it was asked for");
}
