/*
 * Limits on the frames that cost us work and carry nothing. Versions of nghttp2 differ in which of
 * these they have, and none reports every frame, so they are counted before it sees them. No I/O.
 */
#pragma once

#include <glib.h>

#define CORDON_FRAME_HEAD_SIZE 9

typedef struct {
    gsize skip; /* what is left of the preface or of a frame's payload */
    guint8 head[CORDON_FRAME_HEAD_SIZE];
    gsize head_size;
    guint continuations;   /* of the latest head */
    gboolean from_client;  /* a server can reset only the streams that we opened */
    guint resets, chatter; /* not yet forgiven */
    gint64 second;         /* when they last were */
} CordonPace;

void cordon_pace_init(CordonPace *pace, gboolean from_client);
/* Follows the peer's next bytes. @now is in microseconds. Returns: FALSE past a limit. */
gboolean cordon_pace_feed(CordonPace *pace, const guint8 *bytes, gsize size, gint64 now,
                          GError **error);
/* Counts a stream that the peer made us reset. */
gboolean cordon_pace_count_reset(CordonPace *pace, GError **error);
/* Counts a frame of a message, which a peer may well answer with a ping. */
void cordon_pace_count_work(CordonPace *pace);
