/* What a guest may say to the user's terminal. */
#pragma once

#include <glib.h>

#define CORDON_FILTER_SEQUENCE_MAX 4096

/* Starts zeroed. */
typedef struct {
    int state;
    guint8 held[CORDON_FILTER_SEQUENCE_MAX]; /* the sequence or character read so far */
    gsize n_held;
    gboolean spoiled;    /* what is held will be dropped, however it ends */
    gboolean styled;     /* a sequence was passed, so the terminal needs a reset */
    gboolean recoloured; /* its palette was changed */
    gboolean alternate;  /* it is showing the alternate screen */
} CordonFilter;

/* Appends to @out the part of @bytes that is safe. The input may be split anywhere. */
void cordon_filter_feed(CordonFilter *filter, const guint8 *bytes, gsize size, GString *out);

/* What must be undone of all that @filter has passed, as the marks of messages/filter.h. */
guint8 cordon_filter_marks(const CordonFilter *filter);
