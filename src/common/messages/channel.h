/*
 * What cordon and `cordon-channel machine` say to each other: orders one way and reports the
 * other, each one packet of a packet socket. One line is about the guest's frames and one
 * about QEMU's monitor, so that a wait for the monitor hears nothing else.
 *
 * Descriptors travel only with orders. A report is what a guest could have chosen, for the
 * program may have fallen to one.
 */
#pragma once

#include "wire/protocol.h"

#include <glib.h>

/* The descriptors that it starts with. */
enum {
    CORDON_CHANNEL_FD_FRAMES_LINE = 3,
    CORDON_CHANNEL_FD_MONITOR_LINE,
    CORDON_CHANNEL_FD_GUEST,
    CORDON_CHANNEL_FD_COMPLAINTS, /* QEMU's error output */
    CORDON_CHANNEL_N_FDS
};

typedef enum {
    CORDON_PHASE_BOOTING, /* until READY */
    CORDON_PHASE_READY,   /* silent, awaiting SETUP: a template is saved and resumed here */
    CORDON_PHASE_RUNNING,
    CORDON_PHASE_QUIESCING,
    CORDON_PHASE_QUIESCED, /* silent, awaiting RESUME: a workspace is saved and resumed here */
} CordonPhase;

typedef enum {
    /* On the frames' line. */
    CORDON_ORDER_BEGIN = 1, /* number: the phase that the guest is in */
    CORDON_ORDER_RUN,       /* number: SETUP or RESUME, whose body follows the order */
    CORDON_ORDER_QUIESCE,
    CORDON_ORDER_OPEN,   /* number: a service; argument: its port; a socket for each stream */
    CORDON_ORDER_ATTACH, /* number: the stream of a CONNECT; its socket, or none to refuse */
    /* On the monitor's line. */
    CORDON_ORDER_LISTEN, /* to the monitor's socket, which comes with it */
    CORDON_ORDER_QUOTE,  /* QEMU's error output */
} CordonChannelOrderKind;

typedef struct {
    guint32 kind, number, argument;
} CordonChannelOrder;

typedef enum {
    /* On the frames' line, which closes when the guest's end does. */
    CORDON_FROM_GUEST_READY = 1,
    CORDON_FROM_GUEST_QUIESCED,
    CORDON_FROM_GUEST_CONNECT, /* stream; text: a host name; number: a port */
    CORDON_FROM_GUEST_LOOKUP,  /* text: a host name; number: a DNS type */
    CORDON_FROM_GUEST_FAILURE, /* text: why */
    /* On the monitor's line. */
    CORDON_FROM_QEMU_RETURN,    /* number: 1 if a save is not quite over; text: why one failed */
    CORDON_FROM_QEMU_REFUSAL,   /* text: why */
    CORDON_FROM_QEMU_MIGRATION, /* a save or load has ended; number: 1 if it failed */
    CORDON_FROM_QEMU_ENDING,    /* number: a CordonEnding */
    CORDON_FROM_QEMU_QUOTE,     /* text: the end of its error output */
} CordonChannelReportKind;

/* Why a machine is of no more use. */
typedef enum {
    CORDON_ENDING_CLOSED, /* QEMU closed its monitor without a word */
    CORDON_ENDING_POWER_OFF,
    CORDON_ENDING_SIGNAL,
    CORDON_ENDING_PANIC,
    CORDON_ENDING_DISK_FULL,
    CORDON_ENDING_DISK_ERROR,
    CORDON_ENDING_NOT_JSON,
    CORDON_ENDING_OVERLONG,
    CORDON_N_ENDINGS
} CordonEnding;

enum {
    CORDON_CHANNEL_TEXT_MAX = 600
};

/* Sent up to, and without, the NUL that ends its text. What a kind does not use is 0 or empty. */
typedef struct {
    guint32 kind, stream, number;
    char text[CORDON_CHANNEL_TEXT_MAX + 1];
} CordonChannelReport;

gsize cordon_channel_report_size(const CordonChannelReport *report);

/* The checks of a report on each line. Text other than a host name has yet to be escaped. */
gboolean cordon_channel_report_read_guest(const void *bytes, gsize size, CordonPhase phase,
                                          CordonChannelReport *report);
gboolean cordon_channel_report_read_qemu(const void *bytes, gsize size,
                                         CordonChannelReport *report);

/* All that comes out of an EXEC's control stream: the guest's EXIT event, decoded. */
typedef struct {
    guint8 kind; /* CORDON_EVENT_EXIT */
    guint8 status;
    guint8 clean; /* 0 or 1 */
} CordonExitReport;

gboolean cordon_exit_report_read(const void *bytes, gsize size, CordonExitReport *report);
