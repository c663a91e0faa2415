#include "client/transfer.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "changes/path.h"
#include "changes/patterns.h"
#include "wire/protocol.h"

#define RECORDS_MAX 1000000
#define NAMES_SIZE_MAX (128 << 20)

typedef struct {
    int stream;
    CordonBuffer *storage;
    gsize count, names_size;
} Incoming;

static int request(const CordonSession *session, guint service, const CordonTreeRequest *tree,
                   GError **error)
{
    cordon_autofd int stream = cordon_session_service(session, service, error);

    if (stream >= 0 && !cordon_tree_request_send(stream, tree)) {
        cordon_fail_errno(error, "cannot reach the guest");
        return -1;
    }
    return g_steal_fd(&stream);
}

static gboolean receive(Incoming *incoming, CordonWireRecord *record, GError **error)
{
    if (!cordon_wire_record_receive(incoming->stream, incoming->storage, record))
        return cordon_fail_errno(error, "cannot read the guest's answer");
    if (record->kind == CORDON_RECORD_ERROR) {
        g_autofree char *why = cordon_text_escape(record->target);

        return cordon_fail(error, "in the guest: %s", why);
    }
    incoming->names_size += strlen(record->path);
    return (++incoming->count <= RECORDS_MAX && incoming->names_size <= NAMES_SIZE_MAX) ||
           cordon_fail(error, "the guest sent too many files");
}

int cordon_put_begin(const CordonSession *session, const char *base, GError **error)
{
    return request(session, CORDON_SERVICE_PUT, &(CordonTreeRequest){ .base = base }, error);
}

gboolean cordon_put(int stream, const char *path, const CordonContent *content, GError **error)
{
    CordonWireRecord record = { CORDON_RECORD_REMOVE, content->mode & 0777, .path = path };
    gsize size = content->bytes ? g_bytes_get_size(content->bytes) : 0;
    const char *bytes = size > 0 ? g_bytes_get_data(content->bytes, NULL) : "";
    g_autofree char *target = S_ISLNK(content->mode) ? g_strndup(bytes, size) : NULL;

    if (content->mode != 0)
        record.kind = S_ISDIR(content->mode) ? CORDON_RECORD_FOLDER
                      : target != NULL       ? CORDON_RECORD_LINK
                                             : CORDON_RECORD_FILE;
    record.target = target;
    record.size = record.kind == CORDON_RECORD_FILE ? size : 0;
    return (cordon_wire_record_send(stream, &record) &&
            cordon_wire_write(stream, bytes, record.size)) ||
           cordon_fail_errno(error, "cannot send files to the guest");
}

gboolean cordon_put_end(int stream, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record = { .kind = CORDON_RECORD_END };

    if (!cordon_wire_record_send(stream, &record))
        return cordon_fail_errno(error, "cannot send files to the guest");
    return receive(&(Incoming){ stream, &storage }, &record, error);
}

static gboolean was_asked(const CordonWireRecord *record, const char *const *paths)
{
    if ((record->kind != CORDON_RECORD_FILE && record->kind != CORDON_RECORD_LINK &&
         record->kind != CORDON_RECORD_FOLDER) ||
        !cordon_change_path_is_plain(record->path))
        return FALSE;
    for (gsize i = 0; paths[i] != NULL; i++) {
        if (cordon_path_is_within(record->path, paths[i]))
            return TRUE;
    }
    return FALSE;
}

gboolean cordon_get(const CordonSession *session, const char *base, const char *const *paths,
                    CordonGetFunc func, gpointer data, GError **error)
{
    cordon_autofd int stream = request(session, CORDON_SERVICE_GET,
                                       &(CordonTreeRequest){ .base = base, .paths = paths }, error);
    cordon_autobuffer CordonBuffer storage = { 0 };
    Incoming incoming = { stream, &storage };
    CordonWireRecord record;

    while (stream >= 0 && receive(&incoming, &record, error)) {
        if (record.kind == CORDON_RECORD_END)
            return TRUE;
        if (!was_asked(&record, paths))
            return cordon_fail(error, "the guest sent something that it was not asked for");
        if (!func(&record, stream, data, error))
            return FALSE;
    }
    return FALSE;
}

gboolean cordon_get_bytes(int stream, guint64 size, int fd, GError **error)
{
    char block[65536];

    for (gsize count; size > 0; size -= count) {
        count = MIN(size, sizeof block);
        if (!cordon_wire_read(stream, block, count))
            return cordon_fail_errno(error, "cannot read a file from the guest");
        if (fd >= 0 && !cordon_write_all(fd, block, count))
            return cordon_fail_errno(error, "cannot store a file from the guest");
    }
    return TRUE;
}

GHashTable *cordon_get_written(const CordonSession *session, GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);

    if (patterns == NULL)
        return NULL;
    CordonTreeRequest tree = { .skip = cordon_patterns_left_behind(patterns) };
    cordon_autofd int stream = request(session, CORDON_SERVICE_COLLECT, &tree, error);
    g_autoptr(GHashTable) written = cordon_change_path_table(NULL);
    cordon_autobuffer CordonBuffer storage = { 0 };
    Incoming incoming = { stream, &storage };
    CordonWireRecord record;

    while (stream >= 0 && receive(&incoming, &record, error)) {
        if (record.kind == CORDON_RECORD_END)
            return g_steal_pointer(&written);
        if (record.kind != CORDON_RECORD_REMOVE && record.kind != CORDON_RECORD_COMMITS)
            g_hash_table_insert(written, g_strdup(record.path),
                                GINT_TO_POINTER(record.kind == CORDON_RECORD_SKIPPED ||
                                                        record.kind == CORDON_RECORD_FOLDER
                                                    ? S_IFDIR
                                                    : S_IFREG));
    }
    return NULL;
}
