#include "channel/qmp.h"

#include "base/json.h"

#include <string.h>

#define MAX_LINE 65536

static void tell(const CordonQmp *qmp, CordonChannelReportKind kind, guint32 number,
                 const char *text)
{
    CordonChannelReport report = { .kind = kind, .number = number };

    g_strlcpy(report.text, text != NULL ? text : "", sizeof report.text);
    qmp->report(qmp->data, &report);
}

static gboolean has_text(const json_t *object, const char *key, const char *text)
{
    return g_strcmp0(cordon_json_string(object, key), text) == 0;
}

static void handle_event(const CordonQmp *qmp, const json_t *event)
{
    const json_t *data = json_object_get(event, "data");
    gboolean failed = has_text(data, "status", "failed");

    if (has_text(event, "event", "SHUTDOWN"))
        tell(qmp, CORDON_FROM_QEMU_ENDING,
             has_text(data, "reason", "guest-shutdown") ? CORDON_ENDING_POWER_OFF
             : has_text(data, "reason", "host-signal")  ? CORDON_ENDING_SIGNAL
                                                        : CORDON_ENDING_PANIC,
             NULL);
    else if (has_text(event, "event", "BLOCK_IO_ERROR") && has_text(data, "action", "stop"))
        tell(qmp, CORDON_FROM_QEMU_ENDING,
             cordon_json_bool(data, "nospace") ? CORDON_ENDING_DISK_FULL : CORDON_ENDING_DISK_ERROR,
             NULL);
    else if (has_text(event, "event", "MIGRATION") &&
             (failed || has_text(data, "status", "completed")))
        tell(qmp, CORDON_FROM_QEMU_MIGRATION, failed, NULL);
}

static gboolean handle_line(const CordonQmp *qmp)
{
    g_autoptr(json_t) message =
        json_loadb((const char *)qmp->input.data, qmp->input.length, 0, NULL);
    const json_t *refusal = json_object_get(message, "error");
    const json_t *result = json_object_get(message, "return");

    if (message == NULL)
        tell(qmp, CORDON_FROM_QEMU_ENDING, CORDON_ENDING_NOT_JSON, NULL);
    else if (refusal != NULL)
        tell(qmp, CORDON_FROM_QEMU_REFUSAL, 0, cordon_json_string(refusal, "desc"));
    else if (result != NULL)
        tell(qmp, CORDON_FROM_QEMU_RETURN, has_text(result, "status", "finish-migrate"),
             cordon_json_string(result, "error-desc"));
    else
        handle_event(qmp, message);
    return message != NULL;
}

gboolean cordon_qmp_feed(CordonQmp *qmp, const void *bytes, gsize size)
{
    for (const char *next = bytes; size > 0; next++, size--) {
        if (qmp->input.length == MAX_LINE) {
            tell(qmp, CORDON_FROM_QEMU_ENDING, CORDON_ENDING_OVERLONG, NULL);
            return FALSE;
        }
        cordon_buffer_append(&qmp->input, next, 1);
        if (*next != '\n')
            continue;
        if (!handle_line(qmp))
            return FALSE;
        qmp->input.length = 0;
    }
    return TRUE;
}

void cordon_qmp_quote(const CordonQmp *qmp, const char *output, gsize size)
{
    g_autofree char *words = g_strdelimit(g_strchomp(g_strndup(output, size)), "\n", ' ');
    gsize length = strlen(words);

    tell(qmp, CORDON_FROM_QEMU_QUOTE, 0, words + length - MIN(length, CORDON_CHANNEL_TEXT_MAX));
}
