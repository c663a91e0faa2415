#include "gateway/http2/pace.h"

#include "base/error.h"

#include <nghttp2/nghttp2.h>

#define CONTINUATIONS_MAX 8
#define RESETS_MAX 1000
#define RESETS_PER_SECOND 30
#define CHATTER_MAX 1000
#define CHATTER_PER_SECOND 100
/* gRPC measures the line with a ping and new settings after a frame of data. */
#define CHATTER_PER_WORK 4

void cordon_pace_init(CordonPace *pace, gboolean from_client)
{
    *pace = (CordonPace){ .from_client = from_client,
                          .skip = from_client ? NGHTTP2_CLIENT_MAGIC_LEN : 0 };
}

static void forgive(guint *count, gint64 amount)
{
    *count -= (guint)MIN(*count, amount);
}

gboolean cordon_pace_count_reset(CordonPace *pace, GError **error)
{
    return !pace->from_client || ++pace->resets <= RESETS_MAX ||
           cordon_fail(error, "too many streams were reset");
}

void cordon_pace_count_work(CordonPace *pace)
{
    forgive(&pace->chatter, CHATTER_PER_WORK);
}

static gboolean count_chatter(CordonPace *pace, GError **error)
{
    return ++pace->chatter <= CHATTER_MAX ||
           cordon_fail(error, "too many pings, settings or other frames that carry nothing");
}

static gboolean count_frame(CordonPace *pace, guint8 type, gsize length, GError **error)
{
    switch (type) {
    case NGHTTP2_HEADERS:
        pace->continuations = 0;
        return count_chatter(pace, error);
    case NGHTTP2_CONTINUATION:
        return ++pace->continuations <= CONTINUATIONS_MAX ||
               cordon_fail(error, "a head comes in more than %d frames", CONTINUATIONS_MAX + 1);
    case NGHTTP2_RST_STREAM:
        return cordon_pace_count_reset(pace, error);
    case NGHTTP2_PUSH_PROMISE:
        return cordon_fail(error, "push is not accepted");
    case NGHTTP2_WINDOW_UPDATE:
        return TRUE;
    default:
        return (type == NGHTTP2_DATA && length > 0) || count_chatter(pace, error);
    }
}

gboolean cordon_pace_feed(CordonPace *pace, const guint8 *bytes, gsize size, gint64 now,
                          GError **error)
{
    const guint8 *head = pace->head;
    gint64 second = now / G_USEC_PER_SEC;

    forgive(&pace->resets, (second - pace->second) * RESETS_PER_SECOND);
    forgive(&pace->chatter, (second - pace->second) * CHATTER_PER_SECOND);
    pace->second = second;
    for (gsize done = 0; done < size;) {
        gsize skipped = MIN(pace->skip, size - done);

        pace->skip -= skipped;
        done += skipped;
        if (done < size)
            pace->head[pace->head_size++] = bytes[done++];
        if (pace->head_size < CORDON_FRAME_HEAD_SIZE)
            continue;
        /* RFC 9113, section 4.1 */
        pace->head_size = 0;
        pace->skip = (gsize)head[0] << 16 | (gsize)head[1] << 8 | head[2];
        if (!count_frame(pace, head[3], pace->skip, error))
            return FALSE;
    }
    return TRUE;
}
