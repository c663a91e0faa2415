#include "serve/upload.h"

#include "serve/bounds.h"
#include "serve/fault.h"

#include <string.h>
#include <zlib.h>

enum {
    CHUNK = 64 * 1024,
    GZIP_ONLY = 16 + MAX_WBITS
};

struct CordonUpload {
    const CordonChore *chore;
    CordonRelay *relay;
    struct MHD_PostProcessor *form; /* NULL for one bare file */
    GError *failure;                /* of the form's callback */
    z_stream *gzip;                 /* nullable */
    gboolean gzip_ended;
    char *part; /* the name that the open part gave */
    gboolean has_bytes;
    guint files;
    guint64 size;
};

static gboolean end_file(CordonUpload *upload, GError **error)
{
    return upload->files == 0 || cordon_relay_send_packet(upload->relay, "", 0, error);
}

static gboolean begin_file(CordonUpload *upload, const char *path, GError **error)
{
    if (!end_file(upload, error))
        return FALSE;
    if (++upload->files > CORDON_SERVE_UPLOAD_FILES)
        return cordon_refuse(error, CORDON_FAULT_TOO_LARGE, "an upload is limited to %d files",
                             CORDON_SERVE_UPLOAD_FILES);
    upload->has_bytes = FALSE;
    return cordon_relay_send_packet(upload->relay, path, strlen(path), error);
}

static gboolean add_bytes(CordonUpload *upload, const char *bytes, gsize size, GError **error)
{
    upload->has_bytes |= size > 0;
    for (gsize at = 0; at < size; at += CHUNK) {
        if (!cordon_relay_send_packet(upload->relay, bytes + at, MIN(size - at, CHUNK), error))
            return FALSE;
    }
    return TRUE;
}

/* As the clients' libraries escape a file's name in a form. */
static char *unescape(const char *name)
{
    static const char *const escapes[][2] = {
        { "\\\\", "\\" }, { "%22", "\"" }, { "%0A", "\n" }, { "%0D", "\r" }
    };
    GString *text = g_string_new(name);

    for (gsize i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(text, escapes[i][0], escapes[i][1], 0);
    return g_string_free(text, FALSE);
}

static gboolean begin_part(CordonUpload *upload, const char *name, GError **error)
{
    const char *asked = upload->chore->order.path;

    g_free(upload->part);
    upload->part = g_strdup(name);
    if (*asked != '\0' && upload->files > 0)
        return cordon_refuse(error, CORDON_FAULT_INVALID, "a path is for one file, and more came");
    if (*asked != '\0')
        return begin_file(upload, asked, error);
    if (name == NULL || *name == '\0')
        return cordon_refuse(error, CORDON_FAULT_INVALID,
                             "a file has no name, and there is no path");

    g_autofree char *plain = unescape(name);
    g_autofree char *path = cordon_chore_resolve(upload->chore, plain, error);
    return path != NULL && begin_file(upload, path, error);
}

static enum MHD_Result on_part(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *key,
                               const char *name, const char *type G_GNUC_UNUSED,
                               const char *encoding G_GNUC_UNUSED, const char *bytes,
                               uint64_t offset, size_t size)
{
    CordonUpload *upload = data;
    GError **error = &upload->failure;
    /* The library may announce a part with no bytes, and then start it again. */
    gboolean is_new = offset == 0 && (upload->files == 0 || upload->has_bytes ||
                                      g_strcmp0(name, upload->part) != 0);

    if (g_strcmp0(key, "file") != 0) {
        cordon_refuse(error, CORDON_FAULT_INVALID, "each part of the form must be called \"file\"");
        return MHD_NO;
    }
    return (!is_new || begin_part(upload, name, error)) && add_bytes(upload, bytes, size, error)
               ? MHD_YES
               : MHD_NO;
}

static gboolean refuse_form(CordonUpload *upload, GError **error)
{
    if (upload->failure == NULL)
        return cordon_refuse(error, CORDON_FAULT_INVALID, "the multipart form is malformed");
    g_propagate_error(error, g_steal_pointer(&upload->failure));
    return FALSE;
}

CordonUpload *cordon_upload_new(struct MHD_Connection *connection, const CordonCall *call,
                                const CordonChore *chore, CordonRelay *relay, GError **error)
{
    g_autoptr(CordonUpload) upload = g_new0(CordonUpload, 1);
    gboolean ready;

    upload->chore = chore;
    upload->relay = relay;
    if (g_strcmp0(cordon_call_header(call, "content-encoding"), "gzip") == 0) {
        upload->gzip = g_new0(z_stream, 1);
        inflateInit2(upload->gzip, GZIP_ONLY);
    }
    if (cordon_call_has_type(call, "multipart/form-data")) {
        upload->form = MHD_create_post_processor(connection, CHUNK, on_part, upload);
        ready = upload->form != NULL || refuse_form(upload, error);
    } else if (cordon_call_has_type(call, "application/octet-stream")) {
        ready = begin_file(upload, chore->order.path, error);
    } else {
        ready = cordon_refuse(error, CORDON_FAULT_INVALID,
                              "send a file as multipart/form-data or application/octet-stream");
    }
    return ready ? g_steal_pointer(&upload) : NULL;
}

void cordon_upload_free(CordonUpload *upload)
{
    if (upload->form != NULL)
        MHD_destroy_post_processor(upload->form);
    if (upload->gzip != NULL)
        inflateEnd(upload->gzip);
    g_clear_error(&upload->failure);
    g_free(upload->gzip);
    g_free(upload->part);
    g_free(upload);
}

static gboolean take_plain(CordonUpload *upload, const char *bytes, gsize size, GError **error)
{
    if ((upload->size += size) > CORDON_SERVE_UPLOAD)
        return cordon_refuse(error, CORDON_FAULT_TOO_LARGE, "an upload is limited to 8 GiB");
    if (upload->form == NULL)
        return add_bytes(upload, bytes, size, error);
    return size == 0 || MHD_post_process(upload->form, bytes, size) == MHD_YES ||
           refuse_form(upload, error);
}

gboolean cordon_upload_feed(CordonUpload *upload, const char *bytes, gsize size, GError **error)
{
    z_stream *gzip = upload->gzip;
    char plain[CHUNK];

    if (gzip == NULL)
        return take_plain(upload, bytes, size, error);
    gzip->next_in = (Bytef *)bytes;
    gzip->avail_in = (uInt)size;
    do {
        if (upload->gzip_ended)
            inflateReset(gzip); /* another member follows */
        gzip->next_out = (Bytef *)plain;
        gzip->avail_out = sizeof plain;

        int result = inflate(gzip, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return cordon_refuse(error, CORDON_FAULT_INVALID, "the body is not in gzip's format");
        upload->gzip_ended = result == Z_STREAM_END;
        if (!take_plain(upload, plain, sizeof plain - gzip->avail_out, error))
            return FALSE;
    } while (gzip->avail_in > 0 || (gzip->avail_out == 0 && !upload->gzip_ended));
    return TRUE;
}

gboolean cordon_upload_finish(CordonUpload *upload, GError **error)
{
    if (upload->gzip != NULL && !upload->gzip_ended)
        return cordon_refuse(error, CORDON_FAULT_INVALID, "the gzip body is cut short");
    if (upload->form != NULL &&
        MHD_destroy_post_processor(g_steal_pointer(&upload->form)) != MHD_YES)
        return refuse_form(upload, error);
    if (upload->files == 0)
        return cordon_refuse(error, CORDON_FAULT_INVALID, "the form has no file");
    return end_file(upload, error);
}
