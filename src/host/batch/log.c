#include "batch/log.h"

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "os/os.h"
#include "pump/pump.h"

#include <unistd.h>

enum {
    NOTICES_LIMIT = 1000,
    OUTPUT_LIMIT = 1 << 20
};

struct CordonBatchLog {
    CordonListener listener;
    const CordonListener *outer;
    json_t *notices;
    CordonPump *pump;
};

static void hear(CordonNoticeKind kind, const char *text, gpointer data)
{
    CordonBatchLog *log = data;

    if (kind != CORDON_NOTICE_WAIT && json_array_size(log->notices) < NOTICES_LIMIT)
        json_array_append_new(log->notices, cordon_json_from_bytes(text));
}

CordonBatchLog *cordon_batch_log_begin(GError **error)
{
    int ends[2];

    if (cordon_os_stream_pair(ends) < 0) {
        cordon_fail_errno(error, "cannot make a socket");
        return NULL;
    }

    CordonBatchLog *log = g_new(CordonBatchLog, 1);
    *log = (CordonBatchLog){ .listener = { .hear = hear, .data = log, .output = ends[1] },
                             .outer = cordon_listener(),
                             .notices = json_array(),
                             .pump = cordon_pump_keep_last(ends[0], OUTPUT_LIMIT) };
    close(ends[0]);
    cordon_listen(&log->listener);
    return log;
}

GBytes *cordon_batch_log_end(CordonBatchLog *log, json_t *result)
{
    gboolean truncated = FALSE;

    cordon_listen(log->outer);
    shutdown(log->listener.output, SHUT_WR);
    g_poll(&(GPollFD){ .fd = cordon_pump_done_fd(log->pump), .events = G_IO_IN }, 1, -1);
    cordon_pump_stop(log->pump);

    GBytes *output = cordon_pump_take(log->pump, &truncated);
    json_object_set_new(result, "notices", log->notices);
    cordon_pump_free(log->pump);
    close(log->listener.output);
    g_free(log);
    return output;
}
