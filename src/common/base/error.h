/*
 * Failures travel as a GError whose message is one line naming the cause and, if any, the fix. The
 * message is for a person. A caller that must tell failures apart asks for the code.
 */
#pragma once

#include <glib.h>

#define CORDON_ERROR (cordon_error_quark())
GQuark cordon_error_quark(void);

typedef enum {
    CORDON_ERROR_FAILED,
    CORDON_ERROR_NOT_FOUND,
    CORDON_ERROR_BUSY,
    CORDON_ERROR_PROTOCOL, /* a peer broke the rules */
    CORDON_ERROR_CONFLICT,
    CORDON_ERROR_UNLOADABLE, /* QEMU ran, and would not take a saved machine */
    CORDON_ERROR_INCOMPLETE, /* some of a guest's work is still only on its disk */
    CORDON_ERROR_EMPTY,      /* there was nothing to take */
    CORDON_ERROR_REFUSED,    /* what the guest sent failed a check, and would again */
} CordonErrorCode;

/* Exit statuses of cordon's own; every other one is the command's. */
enum {
    CORDON_EXIT_BUDGET = 124,
    CORDON_EXIT_FAILURE = 125,
    CORDON_EXIT_NOT_FOUND = 127,
};

/* Sets CORDON_ERROR_FAILED. Returns FALSE, for `return cordon_fail(...)`. */
gboolean cordon_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same with another code. */
gboolean cordon_fail_as(GError **error, CordonErrorCode code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* cordon_fail() with errno's text appended; ENOENT gives CORDON_ERROR_NOT_FOUND. Keeps errno. */
gboolean cordon_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* GLib's errors have numbers of their own, so ask for a code with this: theirs are all FAILED. */
CordonErrorCode cordon_error_code(const GError *error);
