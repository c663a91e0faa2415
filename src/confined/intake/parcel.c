#include "intake/parcel.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/wildcard.h"
#include "changes/path.h"
#include "messages/streams.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a record counts toward the limit beside its bytes, so that empty files are not free. */
#define RECORD_COST (CORDON_PATH_MAX + 64)

static gboolean matches(const char *const *globs, const char *path, gboolean with_extras)
{
    for (; *globs != NULL; globs++) {
        gsize extra = strspn(*globs, CORDON_PARCEL_EXTRA);

        if ((with_extras || extra == 0) && cordon_wildcard_cover(*globs + extra, path))
            return cordon_change_path_is_plain(path);
    }
    return FALSE;
}

gboolean cordon_parcel_write_header(int parcel)
{
    return cordon_write_all(parcel, CORDON_PARCEL_HEADER, strlen(CORDON_PARCEL_HEADER));
}

/* The guest is not trusted to have kept to the request: only what matches is written. */
gboolean cordon_parcel_pack(int stream, const char *const *globs, guint64 limit, int parcel,
                            GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;
    gboolean any = FALSE;

    if (!cordon_parcel_write_header(parcel))
        return cordon_fail_errno(error, "cannot copy it");
    for (guint64 total = 0; cordon_wire_record_receive(stream, &storage, &record);) {
        if (record.kind == CORDON_WIRE_END) {
            if (!any)
                g_set_error(error, CORDON_ERROR, CORDON_ERROR_EMPTY, "none was written");
            return any;
        }
        if (record.kind == CORDON_WIRE_ERROR)
            return cordon_fail(error, "the guest could not read it");

        gboolean wanted = record.kind == CORDON_WIRE_FILE && matches(globs, record.path, TRUE);
        record.size = record.kind == CORDON_WIRE_FILE ? record.size : 0;
        record.mode = 0600;
        record.target = NULL;
        total += record.size + RECORD_COST;
        if (total > limit) {
            g_autofree char *size = cordon_text_size(limit);
            return cordon_fail(error, "it is larger than %s", size);
        }
        if ((wanted && !cordon_wire_record_send(parcel, &record)) ||
            !cordon_record_copy_bytes(&record, stream, wanted ? parcel : -1))
            break;
        any |= wanted && matches(globs, record.path, FALSE);
    }
    return cordon_fail_errno(error, "cannot copy it");
}

static gboolean read_header(int parcel, const char *name, GError **error)
{
    char header[sizeof CORDON_PARCEL_HEADER] = "";

    if (cordon_read_full(parcel, header, strlen(CORDON_PARCEL_HEADER)) < 0)
        return cordon_fail_errno(error, "cannot read %s", name);
    return g_str_equal(header, CORDON_PARCEL_HEADER) ||
           cordon_fail(error, "%s is damaged or from a newer cordon; upgrade, or delete it", name);
}

static guint64 bytes_left(int parcel, const struct stat *info)
{
    return (guint64)MAX(info->st_size - lseek(parcel, 0, SEEK_CUR), 0);
}

gboolean cordon_parcel_read(int parcel, const char *name, guint64 limit, CordonRecordFunc func,
                            gpointer data, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;
    struct stat info;

    if (fstat(parcel, &info) < 0)
        return cordon_fail_errno(error, "cannot read %s", name);
    if (!read_header(parcel, name, error))
        return FALSE;
    while (bytes_left(parcel, &info) > 0) {
        if (!cordon_wire_record_receive(parcel, &storage, &record) ||
            record.kind != CORDON_WIRE_FILE || !cordon_change_path_is_plain(record.path) ||
            record.size > MIN(limit, bytes_left(parcel, &info)))
            return cordon_fail(error, "%s is damaged; delete it", name);
        limit -= record.size;
        record.mode = 0600;
        if (!func(&record, parcel, data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_task_parcel_save(CordonTask *task, GError **error)
{
    g_auto(GStrv) globs = cordon_json_to_strv(json_object_get(task->arguments, "globs"));

    return cordon_parcel_pack(cordon_task_fd(0), (const char *const *)globs,
                              (guint64)cordon_json_int(task->arguments, "limit"), cordon_task_fd(1),
                              error);
}

static gboolean send_file(const CordonWireRecord *record, int parcel, gpointer name, GError **error)
{
    int stream = cordon_task_fd(0);

    return (cordon_wire_record_send(stream, record) &&
            cordon_record_copy_bytes(record, parcel, stream)) ||
           cordon_fail_errno(error, "cannot copy %s into the guest", (char *)name);
}

gboolean cordon_task_parcel_restore(CordonTask *task, GError **error)
{
    g_autofree char *name = cordon_task_text(task, "name");
    int stream = cordon_task_fd(0);

    if (!cordon_parcel_read(cordon_task_fd(1), name, G_MAXUINT64, send_file, name, error))
        return FALSE;
    if (!cordon_wire_record_send(stream, &(CordonWireRecord){ .kind = CORDON_WIRE_END }))
        return cordon_fail_errno(error, CORDON_HOME_UNWRITABLE);
    return cordon_records_read_answer(stream, CORDON_HOME_UNWRITABLE, error);
}
