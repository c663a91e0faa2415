#include "serve/answer.h"

#include "serve/fault.h"

void cordon_answer_clear(CordonAnswer *answer)
{
    g_clear_pointer(&answer->body, g_bytes_unref);
    g_clear_pointer(&answer->relay, cordon_relay_free);
    g_clear_pointer(&answer->next_token, g_free);
}

static int append(const char *text, size_t size, void *bytes)
{
    g_byte_array_append(bytes, (const guint8 *)text, (guint)size);
    return 0;
}

gboolean cordon_answer_json(CordonAnswer *answer, guint status, json_t *body)
{
    GByteArray *bytes = g_byte_array_new();

    if (body != NULL)
        json_dump_callback(body, append, bytes, JSON_COMPACT);
    answer->status = status;
    answer->type = body != NULL ? "application/json" : NULL;
    answer->body = g_byte_array_free_to_bytes(bytes);
    json_decref(body);
    return TRUE;
}

/* Takes @message. */
static void add_envelope(GByteArray *bytes, guint8 flag, json_t *message)
{
    guint32 length = GUINT32_TO_BE((guint32)json_dumpb(message, NULL, 0, JSON_COMPACT));

    g_byte_array_append(bytes, &flag, 1);
    g_byte_array_append(bytes, (const guint8 *)&length, sizeof length);
    json_dump_callback(message, append, bytes, JSON_COMPACT);
    json_decref(message);
}

void cordon_answer_stream(CordonAnswer *answer, json_t *message, json_t *last)
{
    GByteArray *bytes = g_byte_array_new();

    if (message != NULL)
        add_envelope(bytes, 0, message);
    add_envelope(bytes, CORDON_ENVELOPE_LAST, last);
    answer->status = 200;
    answer->type = "application/connect+json";
    answer->body = g_byte_array_free_to_bytes(bytes);
}

json_t *cordon_answer_describe(const GError *error)
{
    g_autofree char *message = g_utf8_make_valid(error->message, -1);

    return json_pack("{si ss}", "code", cordon_fault_status(cordon_fault_of(error)), "message",
                     message);
}

void cordon_answer_error(CordonAnswer *answer, const CordonCall *call, gboolean admitted,
                         const GError *error)
{
    CordonFault fault = cordon_fault_of(error);
    json_t *body = cordon_answer_describe(error);

    cordon_answer_clear(answer);
    if (cordon_call_is_rpc(call))
        json_object_set_new(body, "code", json_string(cordon_fault_name(fault)));
    if (admitted && cordon_chore_is_streamed(call))
        cordon_answer_stream(answer, NULL, json_pack("{so}", "error", body));
    else
        cordon_answer_json(answer, cordon_fault_status(fault), body);
}
