#include "client/parcel.h"

#include "base/error.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/hash.h"
#include "base/text.h"
#include "changes/path.h"
#include "wire/boot.h"
#include "wire/protocol.h"
#include "wire/service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define HEADER "cordon parcel 1\n"
/* What a record counts toward the limit beside its bytes, so that empty files are not free. */
#define RECORD_COST (CORDON_PATH_MAX + 64)
#define PATIENCE_SECONDS 120

static gboolean copy_bytes(int from, int to, guint64 size)
{
    char bytes[65536];

    for (gsize count; (count = (gsize)MIN(size, sizeof bytes)) > 0; size -= count) {
        if (!cordon_wire_read(from, bytes, count) ||
            (to >= 0 && !cordon_wire_write(to, bytes, count)))
            return FALSE;
    }
    return TRUE;
}

static gboolean matches(const char *const *globs, const char *path)
{
    for (; *globs != NULL; globs++) {
        if (cordon_glob_cover(*globs, path))
            return cordon_change_path_is_plain(path);
    }
    return FALSE;
}

/* Asks for the part of each glob before the first name with a wildcard in it. */
static gboolean request(int stream, const char *const *globs)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new_null_terminated(1, g_free, TRUE);

    for (; *globs != NULL; globs++) {
        gsize fixed = strcspn(*globs, CORDON_GLOB_SPECIALS);
        g_autofree char *prefix = g_strndup(*globs, fixed);
        g_autofree char *root =
            (*globs)[fixed] == '\0' ? g_strdup(prefix) : g_path_get_dirname(prefix);

        if (!g_ptr_array_find_with_equal_func(roots, root, g_str_equal, NULL))
            g_ptr_array_add(roots, g_steal_pointer(&root));
    }
    setsockopt(stream, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = PATIENCE_SECONDS },
               sizeof(struct timeval));
    return cordon_tree_request_send(
        stream, &(CordonTreeRequest){ .base = CORDON_GUEST_HOME,
                                      .paths = (const char *const *)roots->pdata });
}

/* The guest is not trusted to have kept to the request: only what matches is written. */
static gboolean receive(int stream, const char *const *globs, guint64 limit, int parcel,
                        GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;
    gboolean any = FALSE;

    for (guint64 total = 0; cordon_wire_record_receive(stream, &storage, &record);) {
        if (record.kind == CORDON_RECORD_END) {
            if (!any)
                g_set_error(error, CORDON_ERROR, CORDON_ERROR_EMPTY, "none was written");
            return any;
        }
        if (record.kind == CORDON_RECORD_ERROR)
            return cordon_fail(error, "the guest could not read it");

        gboolean wanted = record.kind == CORDON_RECORD_FILE && matches(globs, record.path);
        record.size = record.kind == CORDON_RECORD_FILE ? record.size : 0;
        record.mode = 0600;
        record.target = NULL;
        total += record.size + RECORD_COST;
        if (total > limit) {
            g_autofree char *size = cordon_text_size(limit);
            return cordon_fail(error, "it is larger than %s", size);
        }
        if ((wanted && !cordon_wire_record_send(parcel, &record)) ||
            !copy_bytes(stream, wanted ? parcel : -1, record.size))
            break;
        any |= wanted;
    }
    return cordon_fail_errno(error, "cannot copy it");
}

gboolean cordon_parcel_save(const CordonSession *session, const char *const *globs, guint64 limit,
                            const char *path, GError **error)
{
    cordon_autofd int stream = cordon_session_service(session, CORDON_SERVICE_GET, error);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *draft = g_build_filename(folder, ".parcel-XXXXXX", NULL);

    if (stream < 0)
        return FALSE;
    if (!request(stream, globs))
        return cordon_fail_errno(error, "cannot ask the guest for it");

    cordon_autofd int parcel = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (parcel < 0)
        return cordon_fail_errno(error, "cannot create %s", path);
    if ((cordon_write_all(parcel, HEADER, strlen(HEADER)) ||
         cordon_fail_errno(error, "cannot write %s", path)) &&
        receive(stream, globs, limit, parcel, error) && cordon_sync_tree(draft, error) &&
        cordon_move(draft, path, error))
        return TRUE;
    unlink(draft);
    return FALSE;
}

/* Returns: a descriptor at the first record, or -1. */
static int open_parcel(const char *path, GError **error)
{
    cordon_autofd int parcel = open(path, O_RDONLY | O_CLOEXEC);
    char header[sizeof HEADER] = "";

    if (parcel < 0 || cordon_read_full(parcel, header, strlen(HEADER)) < 0)
        cordon_fail_errno(error, "cannot read %s", path);
    else if (!g_str_equal(header, HEADER))
        cordon_fail(error, "%s is damaged or from a newer cordon; upgrade, or delete it", path);
    else
        return g_steal_fd(&parcel);
    return -1;
}

GHashTable *cordon_parcel_load(const char *path, guint64 limit, GError **error)
{
    cordon_autofd int parcel = open_parcel(path, error);
    g_autoptr(GHashTable) files = g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free,
                                                        (GDestroyNotify)g_bytes_unref);
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;
    gboolean whole = TRUE;

    if (parcel < 0)
        return NULL;
    while (whole && cordon_wire_record_receive(parcel, &storage, &record)) {
        gsize size = (gsize)MIN(record.size, limit);
        char *bytes = g_malloc(size + 1);

        whole = size == record.size && cordon_wire_read(parcel, bytes, size);
        g_hash_table_insert(files, g_strdup(record.path), g_bytes_new_take(bytes, size));
        limit -= size;
    }
    if (whole && errno == ECONNRESET)
        return g_steal_pointer(&files);
    cordon_fail(error, "%s is damaged; delete it", path);
    return NULL;
}

gboolean cordon_parcel_restore(const CordonSession *session, const char *path, GError **error)
{
    cordon_autofd int parcel = open_parcel(path, error);
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord record;

    if (parcel < 0)
        return FALSE;

    cordon_autofd int stream = cordon_home_open(session, error);
    if (stream < 0)
        return FALSE;
    while (cordon_wire_record_receive(parcel, &storage, &record)) {
        if (!cordon_wire_record_send(stream, &record) || !copy_bytes(parcel, stream, record.size))
            return cordon_fail_errno(error, "cannot copy %s into the guest", path);
    }
    if (errno != ECONNRESET)
        return cordon_fail(error, "%s is damaged; delete it", path);
    return cordon_home_finish(stream, error);
}

int cordon_home_open(const CordonSession *session, GError **error)
{
    int stream = cordon_session_service(session, CORDON_SERVICE_PUT, error);

    if (stream >= 0 &&
        !cordon_tree_request_send(stream, &(CordonTreeRequest){ .base = CORDON_GUEST_HOME })) {
        cordon_fail_errno(error, "cannot write to the guest's home folder");
        cordon_close(&stream);
    }
    return stream;
}

gboolean cordon_home_finish(int stream, GError **error)
{
    cordon_autobuffer CordonBuffer storage = { 0 };
    CordonWireRecord answer;

    if (!cordon_wire_record_send(stream, &(CordonWireRecord){ .kind = CORDON_RECORD_END }) ||
        !cordon_wire_record_receive(stream, &storage, &answer))
        return cordon_fail_errno(error, "cannot write to the guest's home folder");
    if (answer.kind == CORDON_RECORD_END)
        return TRUE;

    g_autofree char *why = cordon_text_escape(answer.target);
    return cordon_fail(error, "cannot write to the guest's home folder: %s", why);
}
