/*
 * How `cordon serve` works in a guest: for each call it runs CORDON_SANDBOX_HELPER through EXEC,
 * with an order as the first packet of its input.
 *
 * The helper's output is the body of the E2B client's answer, which the host passes on unread. A
 * helper that fails says why on its error output, and exits with a CordonFault.
 */
#pragma once

#include "wire/codec.h"

/* Another name of cordon-init. */
#define CORDON_SANDBOX_HELPER "/run/cordon/sandbox"

typedef enum {
    CORDON_FAULT_FAILED = 1,
    CORDON_FAULT_INVALID,
    CORDON_FAULT_NOT_FOUND,
    CORDON_FAULT_EXISTS,
    CORDON_FAULT_FORBIDDEN,
    CORDON_FAULT_FULL,
    /* The rest are the server's alone. */
    CORDON_FAULT_NO_KEY,
    CORDON_FAULT_TOO_LARGE,
    CORDON_FAULT_LIMIT,
    CORDON_FAULT_UNSUPPORTED,
    CORDON_FAULT_GONE,
} CordonFault;

/* The helper runs as the command's user for START, and as root for all others. */
typedef enum {
    CORDON_VERB_START = 1, /* @words, in the folder @path, for @number ms; LIST shows @text */
    CORDON_VERB_LIST,
    CORDON_VERB_CONNECT, /* this and the next four name a command by @pid */
    CORDON_VERB_SIGNAL,  /* @number */
    CORDON_VERB_RESIZE,
    CORDON_VERB_INPUT, /* the rest of the helper's input is the command's */
    CORDON_VERB_CLOSE_INPUT,
    CORDON_VERB_READ,
    /* Packets follow, for each file: its path, its bytes, and an empty one. */
    CORDON_VERB_WRITE, /* @words are names and values of metadata, in turns */
    CORDON_VERB_STAT,
    CORDON_VERB_LIST_FOLDER, /* @number deep */
    CORDON_VERB_MAKE_FOLDER,
    CORDON_VERB_MOVE, /* to @text */
    CORDON_VERB_REMOVE,
    CORDON_VERB_WATCH,
    CORDON_VERB_MAKE_WATCHER,
    CORDON_VERB_ASK_WATCHER, /* this and the next name a watcher by @pid */
    CORDON_VERB_END_WATCHER,
} CordonSandboxVerb;

enum {
    CORDON_SANDBOX_ROOT = 1 << 0,     /* the user, who also owns what is made */
    CORDON_SANDBOX_STDIN = 1 << 1,    /* START: keep its input open */
    CORDON_SANDBOX_TERMINAL = 1 << 2, /* START: of @rows and @columns */
    CORDON_SANDBOX_RECURSIVE = 1 << 3,
    CORDON_SANDBOX_ENTRIES = 1 << 4, /* an event describes its file */
};

/* Sent as its members are ordered here. Paths are absolute and clean. */
typedef struct {
    uint32_t verb, flags, pid, rows, columns;
    uint64_t number;
    const char *path, *text;
    const char *const *words;
} CordonSandboxOrder;

/* Connect's streams are made of envelopes: a flag, a big-endian 32-bit length, and JSON. */
#define CORDON_ENVELOPE_HEADER 5
#define CORDON_ENVELOPE_LAST 2
