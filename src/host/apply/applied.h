/* What an apply did, and what it left. */
#pragma once

#include "apply/merging.h"

typedef struct {
    CordonTipKind kind;
    char *home; /* the repository's folder in the project */
    char *name; /* as cordon_ref_shorten() has it */
} CordonPlaced;

/* The arrays hold paths, or branch names, as char *. */
typedef struct {
    GPtrArray *applied;
    GPtrArray *merged;   /* those of `applied` that were merged with the user's edits */
    GPtrArray *marked;   /* those of `applied` that now hold conflict markers */
    GPtrArray *held;     /* left pending for want of approval */
    GPtrArray *awaited;  /* the held paths that tips were left pending for */
    GPtrArray *approved; /* those that needed approval, and had it from `approve:` */
    GPtrArray *skipped;
    GPtrArray *conflicts;  /* if there are any, nothing was changed */
    GPtrArray *staged;     /* those of `conflicts` where the user's staged work is in the way */
    GPtrArray *twins;      /* those of `conflicts` that are one name to the host's file system */
    gboolean markable;     /* markers would settle one of `conflicts` */
    GPtrArray *branches;   /* in the project's own repository */
    GPtrArray *refs;       /* CordonPlaced: every other tip */
    guint patches;         /* commits that are kept as a series */
    GPtrArray *user_edits; /* with branch_only: committed, and holding the user's own edits too */
    gboolean can_merge;    /* the guest's HEAD has commits that `merge` would land */
    CordonLanded *landed;  /* (nullable) what `merge` did */
    gboolean refused; /* `merge` needs what is `awaited` or `skipped`, so nothing was changed */
} CordonApplied;

CordonApplied *cordon_applied_new(void);
void cordon_applied_free(CordonApplied *applied);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonApplied, cordon_applied_free)

/* Adds a copy of @path to one of its lists. */
void cordon_applied_list(GPtrArray *paths, const char *path);
