/* A blocking client for QEMU's machine protocol. A compromised QEMU may be at the other end. */
#pragma once

#include <glib.h>
#include <jansson.h>

#define CORDON_DISK_FULL_TEXT "the host's disk is full; free some space ('cordon prune' may help)"

typedef struct {
    int fd;
    GString *input;
    guint unanswered;  /* commands sent whose replies have not been read */
    gboolean closed;   /* QEMU has closed its end */
    gboolean migrated; /* a save or load has ended; the caller resets this */
    gboolean migration_failed;
    gboolean settling;     /* the last query-status found a save not quite over */
    char *migration_error; /* QEMU's words for that, once asked for with query-migrate */
    const char *ending;    /* why the machine is of no more use, once an event has said so */
} CordonQmp;

/* Takes the socket. */
void cordon_qmp_init(CordonQmp *qmp, int fd);
void cordon_qmp_clear(CordonQmp *qmp);

/*
 * Sends a command without waiting for its reply. Takes the arguments, which may be NULL. A
 * descriptor other than -1 is sent along.
 */
gboolean cordon_qmp_send(CordonQmp *qmp, const char *command, json_t *arguments, int fd,
                         GError **error);

/* Waits until every command sent has succeeded and, if given, until *condition is true. */
gboolean cordon_qmp_wait(CordonQmp *qmp, const gboolean *condition, GError **error);

/* Handles what arrives within the time given. Fails once the machine has ended. */
gboolean cordon_qmp_poll(CordonQmp *qmp, int milliseconds, GError **error);
