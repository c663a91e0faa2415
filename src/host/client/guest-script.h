/* Running data/collect-git.sh in a guest, which can replace every program that it uses. */
#pragma once

#include "changes/base.h"
#include "client/session.h"

typedef struct {
    const CordonSession *session;
    const CordonBase *base;
    gint64 deadline; /* monotonic */
    int cancel_fd;
} CordonGuestScript;

/* Runs it on the three descriptors @fds. Nothing that it prints is read here. */
gboolean cordon_guest_script_run(const CordonGuestScript *script, const char *const *args,
                                 const int *fds, int *status, GError **error);
