#include "serve/inward.h"

#include "serve/fault.h"
#include "serve/upload.h"

struct CordonInward {
    const CordonCall *call;
    CordonSandbox *sandbox;
    int client;
    CordonChore *chore;
    CordonRelay *relay;
    CordonUpload *upload; /* of POST /files */
    GByteArray *input;    /* of StreamInput: the start of a message */
};

void cordon_inward_free(CordonInward *inward)
{
    g_clear_pointer(&inward->upload, cordon_upload_free);
    g_clear_pointer(&inward->relay, cordon_relay_free);
    g_clear_pointer(&inward->chore, cordon_chore_free);
    g_clear_pointer(&inward->input, g_byte_array_unref);
    g_clear_pointer(&inward->sandbox, cordon_sandbox_unref);
    g_free(inward);
}

/* Takes @chore, which is NULL after a failure. */
static gboolean start(CordonInward *inward, CordonChore *chore, GError **error)
{
    inward->chore = chore;
    return chore != NULL &&
           (inward->relay = cordon_relay_start(inward->sandbox, chore, inward->client, error));
}

static gboolean begin(CordonInward *inward, struct MHD_Connection *connection, GError **error)
{
    const CordonCall *call = inward->call;

    if (cordon_call_is(call, "POST", "/files"))
        return start(inward, cordon_chore_for_files(call, error), error) &&
               (inward->upload =
                    cordon_upload_new(connection, call, inward->chore, inward->relay, error));
    if (cordon_call_is(call, "POST", "/process.Process/StreamInput"))
        inward->input = g_byte_array_new();
    return cordon_call_is(call, "GET", "/files") || cordon_call_is(call, "GET", "/health") ||
           cordon_chore_check_rpc(call, error);
}

CordonInward *cordon_inward_new(struct MHD_Connection *connection, const CordonCall *call,
                                CordonFleet *fleet, const char *id, GError **error)
{
    g_autoptr(CordonInward) inward = g_new0(CordonInward, 1);

    inward->call = call;
    inward->client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    inward->sandbox = cordon_fleet_find(fleet, id, TRUE, error);
    if (inward->sandbox == NULL)
        return NULL;
    cordon_fleet_make_room(fleet, inward->sandbox);
    return begin(inward, connection, error) ? g_steal_pointer(&inward) : NULL;
}

gboolean cordon_inward_is_fed(const CordonInward *inward)
{
    return inward->upload != NULL || inward->input != NULL;
}

static gboolean take_input(CordonInward *inward, const guint8 *message, gsize size, GError **error)
{
    g_autoptr(CordonChore) chore = cordon_chore_from_input(message, size, error);

    if (chore == NULL)
        return FALSE;
    if ((chore->order.pid != 0) != (inward->relay == NULL))
        return cordon_refuse(error, CORDON_FAULT_INVALID,
                             "the first message, and no other, must name the process");
    if (inward->relay == NULL)
        return start(inward, g_steal_pointer(&chore), error);
    return cordon_relay_send(inward->relay, g_bytes_get_data(chore->input, NULL),
                             g_bytes_get_size(chore->input), error);
}

gboolean cordon_inward_feed(CordonInward *inward, const char *bytes, gsize size, GError **error)
{
    GByteArray *input = inward->input;
    gssize length;

    if (inward->upload != NULL)
        return cordon_upload_feed(inward->upload, bytes, size, error);
    g_byte_array_append(input, (const guint8 *)bytes, (guint)size);
    while (cordon_chore_find_envelope(input->data, input->len, &length, error)) {
        if (length < 0)
            return TRUE;
        if (!take_input(inward, input->data + CORDON_ENVELOPE_HEADER, (gsize)length, error))
            return FALSE;
        g_byte_array_remove_range(input, 0, CORDON_ENVELOPE_HEADER + (guint)length);
    }
    return FALSE;
}

static gboolean refuse_envelopes(GError **error)
{
    return cordon_refuse(error, CORDON_FAULT_INVALID, "the body does not fit its envelopes");
}

static gboolean end_input(CordonInward *inward, CordonAnswer *answer, GError **error)
{
    gboolean empty;

    if (inward->relay == NULL || inward->input->len > 0)
        return refuse_envelopes(error);
    if (!cordon_relay_await(inward->relay, &empty, error))
        return FALSE;
    cordon_answer_stream(answer, json_object(), json_object());
    return TRUE;
}

static CordonChore *read_rpc(const CordonCall *call, const GByteArray *body, GError **error)
{
    gssize length;

    if (!cordon_chore_is_streamed(call))
        return cordon_chore_from_rpc(call, body->data, body->len, error);
    if (!cordon_chore_find_envelope(body->data, body->len, &length, error))
        return NULL;
    if (length >= 0 && CORDON_ENVELOPE_HEADER + (gsize)length == body->len)
        return cordon_chore_from_rpc(call, body->data + CORDON_ENVELOPE_HEADER, (gsize)length,
                                     error);
    refuse_envelopes(error);
    return NULL;
}

static gboolean check_health(CordonInward *inward, CordonAnswer *answer, GError **error)
{
    g_autoptr(CordonSession) session = cordon_sandbox_enter(inward->sandbox, error);

    if (session == NULL)
        return FALSE;
    cordon_sandbox_leave(inward->sandbox);
    return cordon_answer_json(answer, 204, NULL);
}

static gboolean pass_on(CordonInward *inward, const char *type, CordonAnswer *answer,
                        GError **error)
{
    gboolean empty;

    if (!cordon_relay_await(inward->relay, &empty, error))
        return FALSE;
    *answer = (CordonAnswer){ .status = 200, .type = type };
    if (empty)
        answer->body = g_bytes_new(NULL, 0);
    else
        answer->relay = g_steal_pointer(&inward->relay);
    return TRUE;
}

gboolean cordon_inward_answer(CordonInward *inward, const GByteArray *body, CordonAnswer *answer,
                              GError **error)
{
    const CordonCall *call = inward->call;

    if (inward->input != NULL)
        return end_input(inward, answer, error);
    if (inward->upload != NULL)
        return cordon_upload_finish(inward->upload, error) &&
               pass_on(inward, "application/json", answer, error);
    if (g_str_equal(call->path, "/health"))
        return check_health(inward, answer, error);
    if (g_str_equal(call->path, "/files"))
        return start(inward, cordon_chore_for_files(call, error), error) &&
               pass_on(inward, "application/octet-stream", answer, error);
    return start(inward, read_rpc(call, body, error), error) &&
           pass_on(inward,
                   cordon_chore_is_streamed(call) ? "application/connect+json" : "application/json",
                   answer, error);
}
