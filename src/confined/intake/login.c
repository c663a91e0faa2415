#include "intake/login.h"

#include "base/error.h"
#include "base/file.h"
#include "intake/parcel.h"
#include "intake/tokens.h"
#include "messages/streams.h"

#include <string.h>
#include <time.h>

typedef struct {
    CordonTokenSet *tokens;
    int copy;
} Stripping;

static gboolean strip_file(const CordonWireRecord *record, int stored, gpointer data,
                           GError **error)
{
    const Stripping *stripping = data;
    char *text = g_malloc(record->size + 1);
    g_autoptr(GBytes) whole = g_bytes_new_take(text, record->size);

    if (!cordon_wire_read(stored, text, record->size))
        return cordon_fail_errno(error, "cannot read the login");

    g_autoptr(GBytes) left = cordon_token_set_take(stripping->tokens, record->path, whole);
    const CordonWireRecord stripped = { .kind = CORDON_WIRE_FILE,
                                        .mode = record->mode,
                                        .mtime = time(NULL),
                                        .size = g_bytes_get_size(left),
                                        .path = record->path };

    return (cordon_wire_record_send(stripping->copy, &stripped) &&
            cordon_write_all(stripping->copy, g_bytes_get_data(left, NULL), stripped.size)) ||
           cordon_fail_errno(error, "cannot copy the login");
}

static gboolean report(const CordonTokenSet *tokens, json_t *result, GError **error)
{
    json_t *values = json_array();
    gsize total = 0;

    json_object_set_new(result, "expiry", json_integer(tokens->expiry));
    json_object_set_new(result, "tokens", values);
    for (guint i = 0; i < tokens->values->len; i++) {
        json_array_append_new(values, json_string(tokens->values->pdata[i]));
        total += strlen(tokens->values->pdata[i]);
    }
    if (total <= CORDON_TOKENS_SIZE_MAX)
        return TRUE;
    g_set_error_literal(error, CORDON_ERROR, CORDON_ERROR_REFUSED, "it holds too many tokens");
    return FALSE;
}

static gboolean write_fingerprints(const CordonTokenSet *tokens, int fd, GError **error)
{
    g_autoptr(GArray) prints = cordon_fingerprints_take((const char *const *)tokens->values->pdata);

    return cordon_write_all(fd, prints->data, prints->len * sizeof(CordonFingerprint)) ||
           cordon_fail_errno(error, "cannot hold the login's fingerprints");
}

gboolean cordon_login_strip(int stored, const char *name, int copy, int prints, json_t *result,
                            GError **error)
{
    g_autoptr(CordonTokenSet) tokens = cordon_token_set_new();

    if (!cordon_parcel_write_header(copy))
        return cordon_fail_errno(error, "cannot copy the login");
    return cordon_parcel_read(stored, name, CORDON_LOGIN_SIZE_MAX, strip_file,
                              &(Stripping){ tokens, copy }, error) &&
           report(tokens, result, error) && write_fingerprints(tokens, prints, error);
}

gboolean cordon_task_login(CordonTask *task, GError **error)
{
    g_autofree char *name = cordon_task_text(task, "name");

    return cordon_login_strip(cordon_task_fd(0), name, cordon_task_fd(1), cordon_task_fd(2),
                              task->result, error);
}
