/* Which of a set's held files, and so which of its tips, the user has said yes to. */
#pragma once

#include "changes/changes.h"

typedef struct {
    const char *const *approve; /* (nullable) globs: held paths that may be written */
    const char *const *skip;    /* (nullable) globs: paths to leave pending */
    GHashTable *chosen;         /* (nullable) in place of both: exactly these paths, approved */
    GHashTable *only;           /* (nullable) any path that is not among these stays pending */
    GHashTable *named;          /* (nullable) paths that are approved as well */
    gboolean markers;           /* write conflict markers rather than refuse */
    gboolean no_commits;        /* leave the commits pending */
    gboolean merge;             /* land the commits on the checked-out branch */
    gboolean branch_only;       /* commit everything to the branch; leave the work tree alone */
    gboolean commits_only;      /* take branches and tags, and leave all else pending */
    const char *series; /* (nullable) with that: successive applies of one are undone as one */
} CordonApplyOptions;

typedef struct {
    const CordonApplyOptions *options;
    CordonGlobs *approve, *skip;
} CordonApproval;

CordonApproval cordon_approval_new(const CordonApplyOptions *options);
void cordon_approval_clear(CordonApproval *approval);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonApproval, cordon_approval_clear)

gboolean cordon_approval_skips(const CordonApproval *approval, const char *path);
gboolean cordon_approval_covers(const CordonApproval *approval, const char *path);
/* Whether @change could go, but is half of a rename whose other half cannot. */
gboolean cordon_approval_splits_rename(const CordonApproval *approval, const CordonChange *change);

/*
 * Returns: the set of CordonTip that must stay pending. Adds to @lacking the held paths that they
 * wait for.
 */
GHashTable *cordon_approval_find_waiting(const CordonChanges *changes,
                                         const CordonApproval *approval, GPtrArray *lacking,
                                         GError **error);
