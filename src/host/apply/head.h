/* The part of a journal that a merge adds: the index, the checked-out branch and HEAD. */
#pragma once

#include "base/json.h"
#include "changes/changes.h"
#include "git/repository.h"

typedef struct {
    char *branch; /* in full; NULL if detached */
    char *commit; /* NULL if unborn */
} CordonHead;

void cordon_head_clear(CordonHead *head);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonHead, cordon_head_clear)
gboolean cordon_head_read(const CordonRepository *repository, CordonHead *head, GError **error);

/* Fails as busy if the user's git is in the middle of something. */
gboolean cordon_head_check_idle(const CordonRepository *repository, const CordonHead *head,
                                GError **error);

/* The arrays are by CordonSide. */
typedef struct {
    const char *branch[2];  /* what HEAD is on, as in CordonHead */
    const char *commit[2];  /* of the second branch, or of a detached HEAD */
    const char *left;       /* (nullable) the commit that HEAD was at */
    GHashTable *entries[2]; /* listings, as in git/index.h; the second names the paths */
    const char *unmerged;   /* (nullable) for MERGE_HEAD */
    const char *message;
} CordonHeadMove;

/* Returns: the member "head" of a journal's facts. */
json_t *cordon_head_move_to_json(const CordonHeadMove *move);

/* These do nothing for @facts without one. Going back leaves alone what has changed since. */
gboolean cordon_journal_move_head(const json_t *facts, CordonSide toward, GError **error);
/* Fails with a conflict if going back would lose what the user has committed or staged since. */
gboolean cordon_journal_check_head(const json_t *facts, GError **error);
