/*
 * Notices: what a user should hear of work that has not failed. Libraries never print. They tell
 * the calling thread's listener, and without one nobody hears.
 */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_NOTICE_NEWS,
    CORDON_NOTICE_WAIT,     /* explains a short wait, so it is of use only to a person who waits */
    CORDON_NOTICE_STANDING, /* comes with every machine that is started; hearing it once is enough
                             */
} CordonNoticeKind;

typedef struct {
    /* @text is not escaped, and may quote a project or a guest. */
    void (*hear)(CordonNoticeKind kind, const char *text, gpointer data);
    gpointer data;
    int output; /* for the output of steps that a person watches; -1 for none */
} CordonListener;

/* Sets the calling thread's listener, which must outlast its use. A new thread has none. */
void cordon_listen(const CordonListener *listener);
const CordonListener *cordon_listener(void);

/* Returns: the listener's descriptor for output, or -1. */
int cordon_listener_output(void);

void cordon_tell(const char *format, ...) G_GNUC_PRINTF(1, 2);
void cordon_tell_as(CordonNoticeKind kind, const char *text);
