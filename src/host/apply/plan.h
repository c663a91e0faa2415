/* An apply while it is being decided. */
#pragma once

#include "apply/applied.h"
#include "apply/approval.h"
#include "apply/journal.h"

#include <sys/stat.h>

typedef struct {
    CordonChanges *changes;
    const CordonApplyOptions *options;
    const CordonApproval *approval;
    CordonApplied *result;
    CordonJournal *journal;
    int root;
    mode_t umask;
    GPtrArray *files;      /* the CordonChange to be applied */
    GHashTable *vanishing; /* the paths of those that are deletions */
    GHashTable *respelled; /* the new spellings of such files, and of their folders */
    GHashTable
        *filtered; /* with branch_only: the CordonChange that only the user's git can commit */
    GHashTable *waiting;    /* the CordonTip that stay pending */
    CordonMerging *merging; /* (nullable) */
    GHashTable *rerouted;   /* path -> the merge's CordonRerouted */
} CordonApplyPlan;
