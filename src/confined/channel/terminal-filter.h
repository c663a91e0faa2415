/* What a guest may say to the user's terminal. */
#pragma once

#include <glib.h>

#define CORDON_FILTER_SEQUENCE_MAX 4096

/* Starts zeroed, but for the last two. */
typedef struct {
    int state;
    guint8 held[CORDON_FILTER_SEQUENCE_MAX]; /* the sequence or character read so far */
    gsize n_held;
    gboolean spoiled; /* what is held will be dropped, however it ends */
    guint32 marks;    /* what it has passed has done to the terminal, as in messages/filter.h */
    gboolean unseen;  /* queries are dropped too */
} CordonFilter;

/* Appends to @out the part of @bytes that is safe. The input may be split anywhere. */
void cordon_filter_feed(CordonFilter *filter, const guint8 *bytes, gsize size, GString *out);
