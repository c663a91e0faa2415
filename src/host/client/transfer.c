#include "client/transfer.h"

#include "base/error.h"
#include "base/file.h"
#include "messages/streams.h"

#include <sys/stat.h>

int cordon_transfer_open(const CordonSession *session, guint service,
                         const CordonTreeRequest *request, GError **error)
{
    cordon_autofd int stream = cordon_session_service(session, service, error);

    if (stream >= 0 && !cordon_tree_request_send(stream, request)) {
        cordon_fail_errno(error, "cannot reach the guest");
        return -1;
    }
    return g_steal_fd(&stream);
}

json_t *cordon_transfer_run(const CordonSession *session, guint service,
                            const CordonTreeRequest *request, CordonJob *job, int file,
                            GError **error)
{
    cordon_autofd int stream = cordon_transfer_open(session, service, request, error);

    if (stream < 0)
        return NULL;
    cordon_job_pass(job, stream);
    if (file >= 0)
        cordon_job_pass(job, file);
    return cordon_job_run(job, error);
}

int cordon_put_begin(const CordonSession *session, const char *base, GError **error)
{
    return cordon_transfer_open(session, CORDON_SERVICE_PUT, &(CordonTreeRequest){ .base = base },
                                error);
}

gboolean cordon_put(int stream, const char *path, const CordonContent *content, GError **error)
{
    CordonWireRecord record = { CORDON_WIRE_REMOVE, content->mode & 0777, .path = path };
    gsize size = content->bytes ? g_bytes_get_size(content->bytes) : 0;
    const char *bytes = size > 0 ? g_bytes_get_data(content->bytes, NULL) : "";
    g_autofree char *target = S_ISLNK(content->mode) ? g_strndup(bytes, size) : NULL;

    if (content->mode != 0)
        record.kind = S_ISDIR(content->mode) ? CORDON_WIRE_FOLDER
                      : target != NULL       ? CORDON_WIRE_LINK
                                             : CORDON_WIRE_FILE;
    record.target = target;
    record.size = record.kind == CORDON_WIRE_FILE ? size : 0;
    return (cordon_wire_record_send(stream, &record) &&
            cordon_wire_write(stream, bytes, record.size)) ||
           cordon_fail_errno(error, "cannot send files to the guest");
}

static gboolean await_answer(int stream, const char *lead, GError **error)
{
    g_autoptr(CordonJob) job = cordon_job_new("put-answer", json_pack("{ss}", "lead", lead));

    if (!cordon_wire_record_send(stream, &(CordonWireRecord){ .kind = CORDON_WIRE_END }))
        return cordon_fail_errno(error, "cannot send files to the guest");
    cordon_job_pass(job, stream);

    g_autoptr(json_t) result = cordon_job_run(job, error);
    return result != NULL;
}

gboolean cordon_put_end(int stream, GError **error)
{
    return await_answer(stream, "in the guest", error);
}

gboolean cordon_put_end_home(int stream, GError **error)
{
    return await_answer(stream, CORDON_HOME_UNWRITABLE, error);
}
