/* Changes out of a guest: running, stopped or dead. */
#pragma once

#include "changes/changes.h"
#include "client/session.h"

/* Returns: the --out paths, relative to @project. */
GStrv cordon_session_out_paths(const CordonPolicy *policy, const char *project, GError **error);

/* To read its files: joins a running workspace, or starts another's disk with no network. */
CordonSession *cordon_session_visit(const char *name, GError **error);

/* Replaces the workspace's change set with what differs in the guest now, and returns it. */
CordonChanges *cordon_session_collect(const CordonSession *session, GError **error);
/* The same, but it fails after @ms, or once @cancel_fd is readable. */
CordonChanges *cordon_session_collect_within(const CordonSession *session, int ms, int cancel_fd,
                                             GError **error);

/*
 * Shared by those who are reading the change set, and exclusive to whoever replaces it or advances
 * the base. @operation is flock()'s. Returns: the descriptor that holds it, or -1.
 */
int cordon_workspace_lock_changes(const CordonWorkspace *workspace, int operation, GError **error);

/* Returns: a live set, as in review/collect.h. The caller holds that lock. */
CordonChanges *cordon_session_collect_live(const CordonSession *session, int stamps, int cancel_fd,
                                           GError **error);

/*
 * Brings changes/ up to date, for commands that are about to read it: collects
 * from a running workspace, and from the disk of a stopped or interrupted one
 * in a VM with no grants. Does nothing for a closed one. It succeeds only if the set is complete,
 * and an interrupted workspace is then closed.
 */
gboolean cordon_workspace_refresh(CordonWorkspace *workspace, GError **error);

/*
 * What the user reviews must be what is applied, even while the guest works on. Commands that
 * show changes call the first; apply calls the second, which refreshes only what was not shown.
 * After either, even if it fails, the change set stays as it is until @workspace is freed.
 */
gboolean cordon_workspace_refresh_to_show(CordonWorkspace *workspace, GError **error);
gboolean cordon_workspace_refresh_to_apply(CordonWorkspace *workspace, GError **error);
/* The same without a word, for a caller that says in its own way that newer work waits. */
gboolean cordon_workspace_refresh_unshown(CordonWorkspace *workspace, GError **error);

/* Whether the guest may have worked on since the pending set was shown. */
gboolean cordon_workspace_shown_is_stale(const CordonWorkspace *workspace);

/* Turns the reason why work is still only on the disk of @name into the whole message. */
void cordon_workspace_explain_incomplete(const char *name, GError **error);

/* For listings: refreshes a running lasting workspace, if that is quick and nobody is reviewing it.
 */
void cordon_workspace_glance(const CordonWorkspace *workspace);
