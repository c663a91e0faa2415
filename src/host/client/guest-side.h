/* The guest's side of a sync. cordon-intake answers only about the paths that it is asked about. */
#pragma once

#include "changes/worktree.h"
#include "client/session.h"

/* Where the guest has written, around some paths of its project. */
typedef struct CordonGuestWrites CordonGuestWrites;

/* The calls below may then be given any of @paths. */
CordonGuestWrites *cordon_guest_writes_fetch(const CordonSession *session, const GPtrArray *paths,
                                             GError **error);
void cordon_guest_writes_free(CordonGuestWrites *writes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonGuestWrites, cordon_guest_writes_free)

/* Whether it wrote a file or link in the place of a folder above @path. */
gboolean cordon_guest_wrote_above(const CordonGuestWrites *writes, const char *path);
/* Whether it wrote anything at or beneath @path. */
gboolean cordon_guest_wrote_within(const CordonGuestWrites *writes, const char *path);
/* Takes note that the guest no longer has @path. */
void cordon_guest_writes_forget(CordonGuestWrites *writes, const char *path);

typedef struct {
    const char *path;
    guint64 limit; /* the largest file that is wanted */

    CordonContent content; /* a file or link; for anything else the mode is 0 */
    gboolean too_large;
} CordonGuestVersion;

/* Fills in each of @versions, an array of CordonGuestVersion with different paths. @flags are
 * GET's. */
gboolean cordon_guest_versions_fetch(const CordonSession *session, const GPtrArray *versions,
                                     guint32 flags, GError **error);
