/*
 * What `cordon-channel terminal` tells cordon. It copies its standard input to its standard output
 * through the terminal filter, and sends one report on its line whenever that would differ.
 */
#pragma once

#include <glib.h>

enum {
    CORDON_FILTER_LINE_FD = 3
};

/* What has been done to a terminal, and must be undone. */
enum {
    CORDON_TERMINAL_STYLED = 1 << 0,     /* any sequence was passed */
    CORDON_TERMINAL_RECOLOURED = 1 << 1, /* its palette was changed */
    CORDON_TERMINAL_ALTERNATE = 1 << 2,  /* it is showing the alternate screen */
};

typedef struct {
    guint8 marks;
    guint8 finished;    /* 1 in the last report */
    guint8 write_error; /* the errno that made it the last, or 0 at the end of the input */
} CordonFilterReport;

gboolean cordon_filter_report_read(const void *bytes, gsize size, CordonFilterReport *report);
