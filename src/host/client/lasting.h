/* What can be done to a workspace as a whole. None of these needs it to be running. */
#pragma once

#include "client/session.h"

/* Hibernates it, giving the guest @wait_ms to get ready. @saved says whether memory was kept. */
gboolean cordon_lasting_stop(const CordonWorkspace *workspace, gint64 wait_ms, gboolean *saved,
                             GError **error);
/*
 * Starts a stopped workspace again from its memory. If QEMU will not load that, or with @boot, the
 * memory is kept as a snapshot and the workspace boots from its disk.
 */
CordonSession *cordon_session_resume(const char *name, gboolean boot, GError **error);
/* Boots it from its disk, for a caller that was told to drop its memory. */
CordonSession *cordon_session_reboot(const char *name, GError **error);
/* Ends its machine at once, if it has one running. Returns: its lock, or -1. */
int cordon_lasting_seize(const CordonWorkspace *workspace, GError **error);

gboolean cordon_lasting_snapshot(const CordonWorkspace *workspace, const char *tag, GError **error);
gboolean cordon_lasting_delete_snapshot(const CordonWorkspace *workspace, const char *tag,
                                        GError **error);
/* Returns: the tags, sorted. */
GStrv cordon_lasting_list_snapshots(const CordonWorkspace *workspace, GError **error);
/* Leaves it running. */
gboolean cordon_lasting_rollback(const CordonWorkspace *workspace, const char *tag, GError **error);
/* Leaves the new workspace running. */
gboolean cordon_lasting_fork(const CordonWorkspace *workspace, const char *name, GError **error);
/* The same, but leaves it stopped. */
gboolean cordon_lasting_copy(const CordonWorkspace *workspace, const char *name, GError **error);

/* Loads @name, and refuses a disposable workspace. */
CordonWorkspace *cordon_lasting_load(const char *name, GError **error);
