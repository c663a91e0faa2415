/* A repository as a guest received it, at its start and through `sync`: what is not its work. */
#pragma once

#include "base/json.h"

/* The line that the guest's git shows for a withheld blob. */
#define CORDON_STAND_IN "cordon withheld this file; `cordon plan` on the host says why."

typedef struct {
    char *path;       /* of its work tree; "" for the project's own */
    char *head;       /* (nullable) at the start */
    char *branch;     /* (nullable) that it was on then */
    GHashTable *refs; /* full name -> object id, as last sent */
    GStrv staged;     /* the ids of blobs that only its index had */
    GStrv withheld;   /* the sorted ids of those that it got a stand-in for */

    char *host_head, *host_branch; /* (nullable) the user's HEAD, as last sent */
    char *followed;                /* (nullable) the last such commit that the guest's HEAD took */
    char *followed_branch;         /* (nullable) and the branch that it was on */
    gboolean detached;    /* the last HEAD that the guest took was so, even if since forgotten */
    GHashTable *synced;   /* the set of ids that a sync has put on a ref, or taken off one */
    GHashTable *branched; /* those of them that were on a branch of the user's */

    /*
     * Where each branch of the guest's has been since a sync moved it, oldest first, as "ID
     * BRANCH". A branch that no longer has one of its own commits here was rewritten by the guest.
     */
    GPtrArray *trail;
} CordonGiven;

/* @start describes it as it first went in. */
CordonGiven *cordon_given_new(const json_t *start);
void cordon_given_free(CordonGiven *given);

/* All that a sync can change. */
json_t *cordon_given_to_json(const CordonGiven *given);
void cordon_given_update(CordonGiven *given, const json_t *json);

gboolean cordon_given_withholds(const CordonGiven *given, const char *id);
/* @ids is an array of char *. */
void cordon_given_withhold(CordonGiven *given, const GPtrArray *ids);
/* Counts what @id (nullable) reaches as the user's, since the ref @name has had it. */
void cordon_given_remember(CordonGiven *given, const char *name, const char *id);
/* Counts it so no longer, and takes it off every ref. */
void cordon_given_forget(CordonGiven *given, const char *id);

/* Adds @id (nullable) to the trail of @branch, or of a detached HEAD. Returns: whether it is new.
 */
gboolean cordon_given_extend_trail(CordonGiven *given, const char *branch, const char *id);
/* The same, in the place of all that the trail of @branch had. */
void cordon_given_restart_trail(CordonGiven *given, const char *branch, const char *id);
/* Whether @id is the last in the trail of any branch. */
gboolean cordon_given_ends_trail(const CordonGiven *given, const char *id);
/* Returns: the ids in the trail of @branch, oldest first. */
GPtrArray *cordon_given_trail(const CordonGiven *given, const char *branch);
