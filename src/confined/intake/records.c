#include "intake/records.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/path.h"
#include "messages/streams.h"

#include <string.h>

#define NAMES_SIZE_MAX (128 << 20)

gboolean cordon_records_read(int stream, CordonRecordFunc func, gpointer data, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    for (gsize count = 0, names_size = 0;
         count < CORDON_STREAM_RECORDS_MAX && names_size <= NAMES_SIZE_MAX; count++) {
        if (!cordon_wire_record_receive(stream, &storage, &record))
            return cordon_fail_errno(error, "cannot read the guest's answer");
        if (record.kind == CORDON_WIRE_END)
            return TRUE;
        if (record.kind == CORDON_WIRE_ERROR)
            return cordon_fail(error, "in the guest: %s", record.target);
        if (!func(&record, stream, data, error))
            return FALSE;
        names_size += strlen(record.path);
    }
    return cordon_fail(error, "the guest sent too many files");
}

typedef struct {
    const char *const *paths;
    CordonRecordFunc func;
    gpointer data;
} Asked;

static gboolean was_asked(const CordonWireRecord *record, const char *const *paths)
{
    if ((record->kind != CORDON_WIRE_FILE && record->kind != CORDON_WIRE_LINK &&
         record->kind != CORDON_WIRE_FOLDER) ||
        !cordon_change_path_is_plain(record->path))
        return FALSE;
    for (gsize i = 0; paths[i] != NULL; i++) {
        if (cordon_path_is_within(record->path, paths[i]))
            return TRUE;
    }
    return FALSE;
}

static gboolean take_asked(const CordonWireRecord *record, int stream, gpointer data,
                           GError **error)
{
    const Asked *asked = data;

    if (!was_asked(record, asked->paths))
        return cordon_fail(error, "the guest sent something that it was not asked for");
    return asked->func(record, stream, asked->data, error);
}

gboolean cordon_records_read_asked(int stream, const char *const *paths, CordonRecordFunc func,
                                   gpointer data, GError **error)
{
    return cordon_records_read(stream, take_asked, &(Asked){ paths, func, data }, error);
}

gboolean cordon_record_copy_bytes(const CordonWireRecord *record, int stream, int fd)
{
    guint64 left = record->kind == CORDON_WIRE_FILE ? record->size : 0;
    char block[65536];

    for (gsize count; left > 0; left -= count) {
        count = MIN(left, sizeof block);
        if (!cordon_wire_read(stream, block, count) ||
            (fd >= 0 && !cordon_write_all(fd, block, count)))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_records_read_answer(int stream, const char *lead, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord answer;

    if (!cordon_wire_record_receive(stream, &storage, &answer))
        return cordon_fail_errno(error, "cannot read the guest's answer");
    return answer.kind == CORDON_WIRE_END || cordon_fail(error, "%s: %s", lead, answer.target);
}

gboolean cordon_task_put_answer(CordonTask *task, GError **error)
{
    return cordon_records_read_answer(cordon_task_fd(0),
                                      cordon_json_string(task->arguments, "lead"), error);
}
