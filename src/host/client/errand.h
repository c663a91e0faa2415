/*
 * Small jobs in a guest, for a program that wants the answer in memory. Files are read and written
 * by commands in the guest, so no path means anything on the host.
 */
#pragma once

#include "client/session-exec.h"

typedef struct {
    const CordonSession *session;
    const char *cwd; /* as in CordonExec */
    int timeout_ms;
    int cancel_fd;
    gsize limit; /* on the bytes of each output */
} CordonErrand;

/* Records @command and gives it to `sh -c`. How it fared is in @done. */
gboolean cordon_errand_shell(const CordonErrand *errand, const char *command, CordonCapture *done,
                             GError **error);

/* Reads from @offset on into @done, which is truncated if the file goes on. */
gboolean cordon_errand_read(const CordonErrand *errand, const char *path, guint64 offset,
                            CordonCapture *done, GError **error);

/* Creates or replaces a file, making its folders. */
gboolean cordon_errand_write(const CordonErrand *errand, const char *path, GBytes *content,
                             GError **error);

/*
 * Collects, and appends the patch to @text, stopping once that is over the limit. Returns: the
 * totals, in words.
 */
char *cordon_errand_diff(const CordonErrand *errand, GString *text, GError **error);
