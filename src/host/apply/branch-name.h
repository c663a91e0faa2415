/* Which branch of the user's takes the commits, when the guest has named one. */
#pragma once

#include "apply/head.h"

typedef struct CordonBranches CordonBranches;

CordonBranches *cordon_branches_read(const CordonRepository *repository, GError **error);
void cordon_branches_free(CordonBranches *branches);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBranches, cordon_branches_free)

/*
 * Returns: the short name of the guest's own branch, fit for git and for a shell; NULL if @tip
 * belongs on whatever is checked out.
 */
char *cordon_branches_want(const CordonBranches *branches, const CordonChanges *changes,
                           const CordonTip *tip, const CordonHead *head);

/*
 * Returns: the full name, as close to @wanted as can be, of a branch that can be put at @commit
 * and checked out with no loss. Sets @before (a view) to where it is now, or to NULL.
 */
char *cordon_branches_place(const CordonBranches *branches, const CordonChanges *changes,
                            const char *wanted, const char *commit, const char **before);

/* Whether @branch, a full name, is neither the user's nor on any remote. */
gboolean cordon_branches_lack(const CordonBranches *branches, const char *branch);
