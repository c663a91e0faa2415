/*
 * The guest's LAYER records into an EROFS disk. The guest is as hostile here as anywhere, but its
 * paths only ever name entries of that disk, which no one but another guest reads.
 *
 * A layer lies beneath the project's packs, where it can add files but not change any. So what
 * steps did to the project's own files is dropped: kept, an old copy would show through once the
 * user deleted the file.
 */
#include "intake/layer.h"

#include "base/error.h"
#include "base/hash.h"
#include "decode/packet.h"
#include "erofs/erofs.h"

#include <string.h>
#include <sys/stat.h>

#define PROJECT "project/"

enum {
    RECORDS_MAX = 4 * 1000 * 1000,
    CHUNK = 64 * 1024
};

typedef struct {
    int stream;
    CordonErofs *disk;
    GHashTable *given;
    guint64 room; /* sparse files would let a guest write far more here than on its own disk */
} Receiver;

static gboolean is_wanted(const Receiver *receiver, const CordonWireRecord *record)
{
    if (record->kind == CORDON_WIRE_HARDLINK &&
        cordon_erofs_mode(receiver->disk, record->target) == 0)
        return FALSE;
    if (g_str_equal(record->path, "root") || g_str_has_prefix(record->path, "root/"))
        return TRUE;
    return receiver->given != NULL && g_str_has_prefix(record->path, PROJECT) &&
           record->kind != CORDON_WIRE_REMOVE &&
           !g_hash_table_contains(receiver->given, record->path + strlen(PROJECT));
}

static gboolean receive_bytes(Receiver *receiver, guint64 size, gboolean wanted, GError **error)
{
    guint8 chunk[CHUNK];

    if (size > receiver->room)
        return cordon_fail(error, "the steps' files hold more than --disk allows; raise it");
    receiver->room -= size;
    while (size > 0) {
        gsize count = MIN(size, sizeof chunk);

        if (!cordon_wire_read(receiver->stream, chunk, count))
            return cordon_fail_errno(error, "cannot read the layer from the guest");
        if (wanted && !cordon_erofs_write(receiver->disk, chunk, count, error))
            return FALSE;
        size -= count;
    }
    return TRUE;
}

static gboolean add_entry(CordonErofs *disk, const CordonWireRecord *record, guint32 type,
                          GError **error)
{
    const CordonErofsStat info = {
        .mode = type | (record->mode & 07777),
        .uid = record->uid,
        .gid = record->gid,
        .mtime = { record->mtime, record->mtime_ns },
    };

    return cordon_erofs_add(disk, record->path, &info, error);
}

static gboolean receive_attribute(Receiver *receiver, const CordonWireRecord *record,
                                  GError **error)
{
    guint8 value[CORDON_EROFS_ATTRIBUTE_MAX];

    if (record->size > sizeof value || !is_wanted(receiver, record))
        return receive_bytes(receiver, record->size, FALSE, error);
    if (!cordon_wire_read(receiver->stream, value, record->size))
        return cordon_fail_errno(error, "cannot read the layer from the guest");
    cordon_erofs_add_attribute(receiver->disk, record->path, record->target, value, record->size);
    return TRUE;
}

static gboolean take_record(Receiver *receiver, const CordonWireRecord *record, GError **error)
{
    CordonErofs *disk = receiver->disk;

    if (record->kind == CORDON_WIRE_ERROR)
        return cordon_fail(error, "the guest could not send the layer: %.200s", record->target);
    if (record->kind == CORDON_WIRE_ATTRIBUTE)
        return receive_attribute(receiver, record, error);
    if (!is_wanted(receiver, record))
        return record->kind != CORDON_WIRE_FILE ||
               receive_bytes(receiver, record->size, FALSE, error);

    switch (record->kind) {
    case CORDON_WIRE_FILE:
        return add_entry(disk, record, S_IFREG, error) &&
               receive_bytes(receiver, record->size, TRUE, error);
    case CORDON_WIRE_LINK:
        return add_entry(disk, record, S_IFLNK, error) &&
               cordon_erofs_write(disk, record->target, strlen(record->target), error);
    case CORDON_WIRE_HARDLINK:
        return cordon_erofs_link(disk, record->path, record->target, error);
    case CORDON_WIRE_FOLDER:
        return add_entry(disk, record, S_IFDIR, error);
    case CORDON_WIRE_OPAQUE:
        return add_entry(disk, record, S_IFDIR, error) &&
               cordon_erofs_set_opaque(disk, record->path, error);
    case CORDON_WIRE_PIPE:
        return add_entry(disk, record, S_IFIFO, error);
    case CORDON_WIRE_REMOVE:
        return add_entry(disk, record, S_IFCHR, error);
    default:
        return cordon_fail(error, "the guest sent a record that has no place in a layer");
    }
}

static gboolean receive_records(Receiver *receiver, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    for (guint count = 0; count < RECORDS_MAX; count++) {
        if (!cordon_wire_record_receive(receiver->stream, &storage, &record))
            return cordon_fail_errno(error, "cannot read the layer from the guest");
        if (record.kind == CORDON_WIRE_END)
            return cordon_erofs_finish(receiver->disk, error);
        if (!take_record(receiver, &record, error))
            return FALSE;
    }
    return cordon_fail(error, "the steps wrote more than %d files", RECORDS_MAX);
}

gboolean cordon_layer_convert(int stream, int fd, GHashTable *given, guint64 room, GError **error)
{
    g_autoptr(CordonErofs) disk = cordon_erofs_new(fd);

    return receive_records(&(Receiver){ stream, disk, given, room }, error);
}

gboolean cordon_task_layer(CordonTask *task, GError **error)
{
    const json_t *list = json_object_get(task->arguments, "given");
    g_auto(GStrv) paths = cordon_json_to_strv(list);
    g_autoptr(GHashTable) given = g_hash_table_new(cordon_hash_string, g_str_equal);

    for (char **path = paths; *path != NULL; path++)
        g_hash_table_add(given, *path);
    return cordon_layer_convert(cordon_task_fd(0), cordon_task_fd(1), list != NULL ? given : NULL,
                                (guint64)cordon_json_int(task->arguments, "room"), error);
}
