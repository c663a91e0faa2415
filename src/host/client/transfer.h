/* Many files into or out of a running guest. The host only writes; cordon-intake reads. */
#pragma once

#include "changes/worktree.h"
#include "client/session.h"
#include "review/job.h"
#include "wire/protocol.h"
#include "wire/service.h"

/* Returns: a stream of @service on which @request has been sent, or -1. */
int cordon_transfer_open(const CordonSession *session, guint service,
                         const CordonTreeRequest *request, GError **error);

/* Runs @job on such a stream and, unless it is -1, on @file. Returns: its unchecked result. */
json_t *cordon_transfer_run(const CordonSession *session, guint service,
                            const CordonTreeRequest *request, CordonJob *job, int file,
                            GError **error);

/* Returns: a stream for the calls below, or -1. @base is absolute, or "" for the project. */
int cordon_put_begin(const CordonSession *session, const char *base, GError **error);
/* Makes @path a file, link or folder as @content says; with a mode of 0, removes it. */
gboolean cordon_put(int stream, const char *path, const CordonContent *content, GError **error);
/* Waits until the guest has written everything. */
gboolean cordon_put_end(int stream, GError **error);
/* The same, with errors that name the guest's home folder. */
gboolean cordon_put_end_home(int stream, GError **error);
