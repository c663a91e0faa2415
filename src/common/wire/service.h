/*
 * What is spoken on the streams of each service, and blocking calls that send it. decode/packet.h
 * receives it.
 *
 * Everything is a packet: a 32-bit length and a body. Calls return false with errno set.
 * NULL may be sent for "" and for an empty list.
 */
#pragma once

#include "wire/codec.h"

#define CORDON_PATH_MAX 4095
#define CORDON_REQUEST_MAX (4 * 1024 * 1024)

bool cordon_wire_write(int fd, const void *bytes, size_t count);

/*
 * EXEC. On the control stream the host sends a request, then any SIGNAL and RESIZE events;
 * the guest sends one EXIT. Output may still be arriving then: read both streams to their
 * end, which comes even if a background process holds them. Closing the control stream early
 * kills the command's process group, or detaches from a kept session. cordon-channel keeps the
 * EXIT to itself, and passes on a CordonExitReport.
 */
enum {
    CORDON_EXEC_ROOT = 1 << 0,
    CORDON_EXEC_TTY = 1 << 1,         /* a terminal for stdin, stdout and stderr... */
    CORDON_EXEC_PIPE_STDERR = 1 << 2, /* ...or only for the first two */
    CORDON_EXEC_LAST = 1 << 3,        /* when it exits, kill everything else and report `clean` */
    CORDON_EXEC_KEEP = 1 << 4,        /* join the one kept terminal session, or start it */
};

typedef struct {
    uint32_t flags;
    uint16_t rows, columns;
    const char *cwd;         /* "" for the project, or the home folder when there is none */
    const char *const *argv; /* empty for the user's shell */
    const char *const *env;  /* NAME=VALUE over init's PATH, HOME, USER, SHELL, locale and so on */
    const char *user;        /* a name or number, in place of the flag ROOT; NULL is not sent */
} CordonExecRequest;

typedef enum {
    CORDON_EVENT_SIGNAL = 1,
    CORDON_EVENT_RESIZE,
    CORDON_EVENT_EXIT
} CordonExecEventKind;

typedef struct {
    CordonExecEventKind kind;
    uint8_t number; /* SIGNAL: Linux's number. EXIT: the status, 128+N, 126 or 127 as in a shell */
    bool clean;     /* EXIT with LAST: nothing in the project was ever written */
    uint16_t rows, columns;
} CordonExecEvent;

bool cordon_exec_request_send(int fd, const CordonExecRequest *request);
bool cordon_exec_event_send(int fd, const CordonExecEvent *event);

/*
 * Trees travel as records, a folder before its contents, closed by END or by ERROR.
 * Only lengths and the kind are checked here: the receiver must check each path.
 */
typedef enum {
    CORDON_WIRE_END = 1,
    CORDON_WIRE_ERROR,     /* target says what went wrong; nothing follows */
    CORDON_WIRE_FILE,      /* followed by `size` raw bytes, except in COLLECT's listing */
    CORDON_WIRE_LINK,      /* a symlink to target */
    CORDON_WIRE_FOLDER,    /* in COLLECT, only one that is new and empty */
    CORDON_WIRE_REMOVE,    /* path and all beneath it, if it exists; in LAYER, a whiteout */
    CORDON_WIRE_SKIPPED,   /* COLLECT: a dependency folder, nested .git or special file */
    CORDON_WIRE_COMMITS,   /* COLLECT: something was written in this folder's .git */
    CORDON_WIRE_WANT,      /* COLLECT: from the host */
    CORDON_WIRE_OPAQUE,    /* LAYER: a folder that hides the same folder in lower layers */
    CORDON_WIRE_HARDLINK,  /* LAYER: another name for the FILE sent earlier as target */
    CORDON_WIRE_WHOLE,     /* COLLECT: the FILE just sent did not change meanwhile */
    CORDON_WIRE_BUSY,      /* COLLECT: in the place of that, or of the FILE: it is being written */
    CORDON_WIRE_ATTRIBUTE, /* LAYER: of path, named by target; its value follows, `size` bytes */
    CORDON_WIRE_PIPE,      /* LAYER: a named pipe */
} CordonWireRecordKind;

typedef struct {
    CordonWireRecordKind kind;
    uint32_t mode; /* permission bits, 07777 at most */
    uint32_t uid, gid;
    int64_t mtime;
    uint32_t mtime_ns;
    uint64_t size;
    const char *path; /* relative */
    const char *target;
} CordonWireRecord;

/* Appends the whole packet, for senders that batch their writes. */
void cordon_wire_record_encode(CordonBuffer *out, const CordonWireRecord *record);
bool cordon_wire_record_send(int fd, const CordonWireRecord *record);

/*
 * The host opens each of these services with one request.
 *
 * COLLECT  The guest lists, in order, the REMOVE, FILE and LINK records that turn the packs'
 *          project into its own, with FOLDER, SKIPPED and COMMITS; then END. Files only
 *          touched are listed too. The host sends a WANT for each FILE it needs, then END. The
 *          guest answers each in order with FILE and bytes (the size may have changed), or with
 *          REMOVE if it is no longer a file; then END. Folders named in @skip are not entered
 *          unless they are in a pack, or on the way to or beneath one of @paths.
 * PUT      The host sends FOLDER, FILE, LINK and REMOVE records for beneath @base, then END;
 *          the guest then answers END or ERROR. Each replaces what is in its way, and missing
 *          parents are made. Files belong to the user; an mtime of 0 means now. With the
 *          project for @base, all is on the disk before the answer.
 * GET      The guest sends the trees at @paths ("." for everything), named relative to @base.
 *          Those that do not exist are left out.
 * LAYER    The guest kills every process and sends all that was written since boot, with
 *          owners, beneath the folders "root" and "project".
 *
 * SETTLED is for a guest that is at work. COLLECT lists each FILE with its time of change for an
 * mtime, or 0 if that is too recent to tell versions apart, and ends each answer with WHOLE or
 * BUSY. GET leaves out the files that are open for writing. PUT fails at those, and at any that has
 * changed since the request came.
 *
 * With WATCH, COLLECT lists nothing. It sends a byte at once, and another whenever the project may
 * have changed outside .git and @skip, until the host closes the stream. Their value means nothing.
 */
enum {
    CORDON_TREE_KILL = 1 << 0, /* COLLECT: kill every process first */
    CORDON_TREE_ROOT = 1 << 1, /* PUT: the files belong to root */
    CORDON_TREE_SETTLED = 1 << 2,
    CORDON_TREE_WATCH = 1 << 3,
};

/* With a number, the name of a file that PUT has yet to rename. */
#define CORDON_PUT_PREFIX ".cordon-put-"

typedef struct {
    uint32_t flags;
    const char *base; /* absolute, or relative to the project; "" for the project */
    const char *const *paths;
    const char *const *skip;
} CordonTreeRequest;

bool cordon_tree_request_send(int fd, const CordonTreeRequest *request);
