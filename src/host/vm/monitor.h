/*
 * A blocking client for QEMU's monitor. Commands go straight to QEMU. Its answers are read by
 * cordon-channel, and come here as reports; either of the two may be hostile, so every wait ends.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#define CORDON_DISK_FULL_TEXT "the host's disk is full; free some space ('cordon prune' may help)"

typedef struct {
    int qemu;          /* the monitor's socket, which is only written */
    int line;          /* to cordon-channel */
    guint unanswered;  /* commands sent whose replies have not been read */
    gboolean closed;   /* QEMU has closed its end */
    gboolean lost;     /* cordon-channel has ended, or broken the rules */
    gboolean migrated; /* a save or load has ended; the caller resets this */
    gboolean migration_failed;
    gboolean settling;     /* the last query-status found a save not quite over */
    char *migration_error; /* QEMU's words for that, once asked for with query-migrate */
    const char *ending;    /* why the machine is of no more use, once a report has said so */
} CordonMonitor;

/* Closes both descriptors. */
void cordon_monitor_clear(CordonMonitor *monitor);

/* Has cordon-channel start to read the monitor, and opens the conversation. */
gboolean cordon_monitor_begin(CordonMonitor *monitor, GError **error);

/*
 * Sends a command without waiting for its reply. Takes the arguments, which may be NULL. A
 * descriptor other than -1 is sent along.
 */
gboolean cordon_monitor_send(CordonMonitor *monitor, const char *command, json_t *arguments, int fd,
                             GError **error);

/* Waits until every command sent has succeeded and, if given, until *condition is true. */
gboolean cordon_monitor_wait(CordonMonitor *monitor, const gboolean *condition, GError **error);

/* Handles a report, if one arrives within the time given. Fails once the machine has ended. */
gboolean cordon_monitor_poll(CordonMonitor *monitor, int milliseconds, GError **error);

/* After a failure. Returns: the end of QEMU's error output as one escaped line, or NULL. */
char *cordon_monitor_quote(CordonMonitor *monitor);
