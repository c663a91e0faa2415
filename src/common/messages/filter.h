/*
 * What cordon and `cordon-channel terminal` tell each other. That reads one order on its line, and
 * then copies its standard input to its standard output through the terminal filter, until either
 * the input or the line ends. It sends a report on its line whenever that would differ.
 */
#pragma once

#include <glib.h>

enum {
    CORDON_FILTER_LINE_FD = 3
};

/* Marks: what has been done to a terminal. It must be undone, and done again when the guest is
 * back. */
enum {
    CORDON_TERMINAL_STYLED = 1 << 0,     /* any sequence was passed */
    CORDON_TERMINAL_RECOLOURED = 1 << 1, /* its palette was changed */
    CORDON_TERMINAL_ALTERNATE = 1 << 2,  /* it is showing the alternate screen */
    CORDON_TERMINAL_KEYPAD = 1 << 3,

    /* Two numbers: the flags of kitty's keyboard protocol, and xterm's modifyOtherKeys. */
    CORDON_TERMINAL_KITTY_SHIFT = 4,
    CORDON_TERMINAL_KITTY = 31 << CORDON_TERMINAL_KITTY_SHIFT,
    CORDON_TERMINAL_OTHER_KEYS_SHIFT = 9,
    CORDON_TERMINAL_OTHER_KEYS = 3 << CORDON_TERMINAL_OTHER_KEYS_SHIFT,

    /* From here up, a bit for each of cordon_terminal_modes that is not as usual. */
    CORDON_TERMINAL_FIRST_MODE = 1 << 11,
    CORDON_TERMINAL_MODES = 12,
    CORDON_TERMINAL_MARKS = (CORDON_TERMINAL_FIRST_MODE << CORDON_TERMINAL_MODES) - 1,
};

typedef struct {
    int number; /* a private mode */
    gboolean usually_set;
} CordonTerminalMode;

extern const CordonTerminalMode cordon_terminal_modes[CORDON_TERMINAL_MODES];

typedef struct {
    guint32 marks;  /* as they stand */
    guint32 unseen; /* 1 if the output is for later, when no query should be answered */
} CordonFilterOrder;

typedef struct {
    guint32 marks;
    guint16 finished;    /* 1 in the last report */
    guint16 write_error; /* the errno that made it the last, or 0 */
} CordonFilterReport;

gboolean cordon_filter_report_read(const void *bytes, gsize size, CordonFilterReport *report);
