#include "messages/intake.h"

#include "base/error.h"
#include "base/text.h"

#define ERROR_MAX 2000

json_t *cordon_intake_outcome_new(json_t *result, const GError *failure)
{
    if (failure == NULL)
        return json_pack("{so}", "result", result);

    g_autofree char *start = g_strndup(failure->message, ERROR_MAX);
    json_decref(result);
    return json_pack("{so si}", "error", cordon_json_from_bytes(start), "code",
                     cordon_error_code(failure));
}

gboolean cordon_intake_misbehaved(GError **error)
{
    g_set_error_literal(error, CORDON_ERROR, CORDON_ERROR_PROTOCOL,
                        "cordon-intake handed back something malformed, and none of it was used");
    return FALSE;
}

/* Callers act on codes, so the others are not a confined program's to give. */
static CordonErrorCode check_code(gint64 code)
{
    return code == CORDON_ERROR_EMPTY || code == CORDON_ERROR_REFUSED ? (CordonErrorCode)code
                                                                      : CORDON_ERROR_FAILED;
}

json_t *cordon_intake_outcome_read(const json_t *message, GError **error)
{
    json_t *result = json_object_get(message, "result");
    g_autofree char *why = cordon_json_to_bytes(json_object_get(message, "error"));

    if (json_is_object(result) && json_object_size(message) == 1)
        return json_incref(result);
    if (why == NULL || strlen(why) > ERROR_MAX) {
        cordon_intake_misbehaved(error);
        return NULL;
    }

    g_autofree char *shown = cordon_text_escape(why);
    g_set_error_literal(error, CORDON_ERROR, check_code(cordon_json_int(message, "code")), shown);
    return NULL;
}

gboolean cordon_intake_number_read(const json_t *object, const char *key, guint64 max,
                                   guint64 *number, GError **error)
{
    const json_t *value = json_object_get(object, key);

    *number = (guint64)json_integer_value(value);
    return (json_is_integer(value) && json_integer_value(value) >= 0 && *number <= max) ||
           cordon_intake_misbehaved(error);
}
