/*
 * What the job "merge-commits" hands back: where the user's branch is to go, and what the index
 * and the work tree need for that. Its output is the result, the commit, and a list of records.
 */
#pragma once

#include "changes/worktree.h"
#include "wire/codec.h"

typedef enum {
    CORDON_LANDING_UP_TO_DATE,
    CORDON_LANDING_FAST_FORWARD,
    CORDON_LANDING_MERGE_COMMIT,
    CORDON_LANDING_CONFLICTS, /* HEAD stays where it is, and the index gets stages */
    CORDON_LANDING_RESULTS
} CordonLandingResult;

typedef enum {
    CORDON_IN_HEAD,
    CORDON_IN_GUEST,
    CORDON_IN_MERGE,
    CORDON_VERSIONS
} CordonLandingSide;

/*
 * A path where the merge is more than the guest's change to it: git followed a rename, or one
 * side has left the commit that the guest started from. The set alone cannot bring it up to date.
 * So is one of an open merge that the set would leave without the merge's content or markers.
 */
typedef struct {
    char *path;
    gboolean committed;                     /* the guest's commits change it */
    CordonContent version[CORDON_VERSIONS]; /* as a checkout would write them */
} CordonRerouted;

typedef struct {
    CordonLandingResult result;
    char *commit;        /* that HEAD is to be at */
    GHashTable *entries; /* a listing, as in git/index.h, of each path that the merge changes */
    GPtrArray *staged;   /* char *: where the user's staged work is in the way */
    GPtrArray *rerouted; /* CordonRerouted, sorted */
} CordonLanding;

void cordon_landing_put_result(CordonBuffer *output, CordonLandingResult result,
                               const char *commit);
void cordon_landing_put_entry(CordonBuffer *output, const char *path, const char *text);
void cordon_landing_put_staged(CordonBuffer *output, const char *path);
void cordon_landing_put_rerouted(CordonBuffer *output, const CordonRerouted *file);

CordonLanding *cordon_landing_read(GBytes *output, GError **error);
void cordon_landing_free(CordonLanding *landing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonLanding, cordon_landing_free)

void cordon_rerouted_free(CordonRerouted *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonRerouted, cordon_rerouted_free)
