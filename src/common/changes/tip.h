/* The git work in a change set: for each repository, the tips that lead to what is new. */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_TIP_BRANCH,
    CORDON_TIP_TAG,
    CORDON_TIP_DETACHED,
    CORDON_TIP_STASH,
    CORDON_TIP_NOTES,
    CORDON_TIP_STAGED,   /* a commit that cordon made of content found only in an index */
    CORDON_TIP_WORKTREE, /* one that it made of another worktree's uncommitted edits */
    CORDON_TIP_NESTED,   /* of a new repository, after --continue has put it in the project's own */
    CORDON_TIP_OTHER,
    CORDON_TIP_KINDS
} CordonTipKind;

typedef struct {
    const char *name;       /* in JSON, and its folder beneath refs/cordon/NAME */
    const char *one, *many; /* for a summary; NULL if its commits speak for it */
    const char *use;        /* the git command that gets at it, given the ref */
    gboolean is_history;    /* someone made its commits as such */
} CordonTipTraits;

extern const CordonTipTraits cordon_tip_kinds[CORDON_TIP_KINDS];

/* An unknown @name is OTHER, and NULL is BRANCH. */
CordonTipKind cordon_tip_kind_find(const char *name);

typedef struct {
    CordonTipKind kind;
    char *ref;          /* what it becomes on the host, in full */
    char *object;       /* a commit, or a tag of one */
    char *commit;       /* that commit */
    char *since;        /* (nullable) the commit that its tree is compared with */
    gboolean had_since; /* the guest's branch has or had that, so if it lacks it, it rewrote it */
    gboolean is_head;   /* the guest's HEAD */
    char *guest_name;   /* (nullable) a branch's short name there, or the full one of another ref */
    gboolean applied;
    char *placed; /* (nullable) the ref that an apply gave it */
} CordonTip;

CordonTip *cordon_tip_copy(const CordonTip *tip);
void cordon_tip_free(CordonTip *tip);

typedef struct {
    char *path;       /* of the guest's work tree; "" for the project's own */
    gboolean is_new;  /* the host has none there, so the project's own takes its commits */
    guint number;     /* names the folder of its packs */
    GPtrArray *tips;  /* CordonTip, HEAD first */
    GPtrArray *known; /* char *: where the new commits end */
} CordonCommits;

CordonCommits *cordon_commits_new(const char *path, gboolean is_new, guint number);
void cordon_commits_free(CordonCommits *commits);

/* Returns: the folder of the project whose repository takes these commits. */
const char *cordon_commits_home(const CordonCommits *commits);

gboolean cordon_is_object_id(const char *text);
gboolean cordon_ref_is_branch(const char *ref);

/* A branch is written without "refs/heads/", and any other ref in full. */
const char *cordon_ref_shorten(const char *ref);
char *cordon_ref_expand(const char *name);
