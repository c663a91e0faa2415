/* The messages on the channel. docs/protocol.md describes the conversation. */
#pragma once

#include "wire/codec.h"

#define CORDON_PROTOCOL_VERSION 1

/* A frame is 32 bits of (length << 8 | type), a 32-bit stream number, and the body. */
#define CORDON_FRAME_HEADER 8
#define CORDON_FRAME_MAX 65536
/* Bytes a stream may have in flight in each direction. */
#define CORDON_STREAM_WINDOW (256 * 1024)
/* Streams opened by the guest that may be open at once. */
#define CORDON_MAX_CONNECTIONS 1024
#define CORDON_HOST_NAME_MAX 253
#define CORDON_SEED_SIZE 32

typedef enum {
    /* On a stream, both ways. */
    CORDON_MSG_DATA = 1,
    CORDON_MSG_CREDIT,
    CORDON_MSG_EOF,  /* I will send no more */
    CORDON_MSG_STOP, /* I will read no more */
    /* From the host. */
    CORDON_MSG_SETUP,
    CORDON_MSG_OPEN,
    CORDON_MSG_QUIESCE,
    CORDON_MSG_RESUME,
    /* From the guest. */
    CORDON_MSG_READY,
    CORDON_MSG_QUIESCED,
    CORDON_MSG_CONNECT,
    CORDON_MSG_LOOKUP,
    CORDON_MSG_FAILURE,
} CordonMessageType;

/* wire/service.h says what is spoken on each. */
typedef enum {
    CORDON_SERVICE_EXEC = 1,
    CORDON_SERVICE_COLLECT,
    CORDON_SERVICE_PUT,
    CORDON_SERVICE_GET,
    CORDON_SERVICE_LAYER,
    CORDON_SERVICE_DIAL,
} CordonService;

/* The streams of EXEC. Every other service has one. */
enum {
    CORDON_EXEC_CONTROL,
    CORDON_EXEC_STDIO,
    CORDON_EXEC_STDERR,
    CORDON_MAX_SERVICE_STREAMS
};

static inline unsigned cordon_service_streams(CordonService service)
{
    return service == CORDON_SERVICE_EXEC ? CORDON_MAX_SERVICE_STREAMS : 1;
}

/* What makes a booted guest one workspace. NULL stands for "" and for an empty list. */
typedef struct {
    const char *hostname;
    const char *project;          /* absolute; "" for none, and then no pack is read */
    const char *const *read_only; /* where the packs' ro/0, ro/1... appear */
    const char *ca;               /* one PEM certificate */
    bool java_trust;              /* set JAVA_TOOL_OPTIONS, which makes Java print a line */
    bool rehearsal;               /* go through the motions; the real SETUP is still to come */
    const char *const *locale;    /* the host's LANG and LC_ variables, as NAME=VALUE */
    const char *zone;             /* the name of its time zone */
    const uint8_t *zone_data;     /* in TZif, for an image that does not know the name */
    size_t zone_size;
    const uint16_t *ports; /* on loopback; each leads to CONNECT("localhost", port) */
    size_t n_ports;
} CordonSetup;

/* The time and fresh randomness, which open both SETUP and RESUME. */
typedef struct {
    uint64_t seconds;
    uint32_t nanoseconds;
    const uint8_t *seed; /* CORDON_SEED_SIZE bytes */
} CordonWakeup;

void cordon_wakeup_encode(CordonBuffer *body);
void cordon_setup_encode(CordonBuffer *body, const CordonSetup *setup);

/* Whether @name may appear in CONNECT or LOOKUP. */
bool cordon_wire_name_is_valid(const char *name);
