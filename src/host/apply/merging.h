/* Planning the part of `apply --merge` that a plain apply does not have. */
#pragma once

#include "apply/approval.h"
#include "apply/journal.h"
#include "messages/landing.h"

typedef struct {
    CordonLandingResult result;
    char *branch, *previous; /* short names of what HEAD is and was on; NULL if detached */
    char *commit;            /* that HEAD is at */
    char *guest_branch;      /* (nullable) the guest's name for it, if HEAD has switched to it */
    gboolean is_new;         /* neither the user nor a remote had that branch */
    gboolean has_both;       /* commits that the guest rewrote, and what it made of them */
    char *replacement; /* (nullable) if so, a commit with the same files and only the latter */
} CordonLanded;

void cordon_landed_free(CordonLanded *landed);

typedef struct CordonMerging CordonMerging;

/* Returns: (nullable): the branch that a merge of @tip would switch to, before any numbering. */
char *cordon_merging_find_switch(const CordonChanges *changes, const CordonTip *tip);

/*
 * Works out the merge, and changes nothing. Sets @merging to NULL if there are no commits to land.
 * The caller has seen to it that the guest's HEAD does not wait for approval.
 */
gboolean cordon_merging_begin(const CordonChanges *changes, CordonMerging **merging,
                              GError **error);
void cordon_merging_free(CordonMerging *merging);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonMerging, cordon_merging_free)

const CordonLanding *cordon_merging_landing(const CordonMerging *merging);
/* Returns: the sorted paths (views) that the merge changes, in the index or in the work tree. */
GPtrArray *cordon_merging_list_paths(const CordonMerging *merging);

/* Adds to @lacking the held paths that only the merge writes, unless they are approved. */
gboolean cordon_merging_find_held(const CordonMerging *merging, const CordonApproval *approval,
                                  GPtrArray *lacking, GError **error);

/* Adds its objects to the repository, and its moves to @journal. */
CordonLanded *cordon_merging_finish(const CordonMerging *merging, CordonJournal *journal,
                                    GError **error);
