/* A change set: what a guest would like to change in a project, stored on the host. */
#pragma once

#include "changes/bundle.h"
#include "changes/path.h"
#include "changes/tip.h"
#include "changes/worktree.h"

#include <jansson.h>

#define CORDON_REPOSITORIES_MAX 200

typedef enum {
    CORDON_OLD,
    CORDON_NEW
} CordonSide;

typedef struct CordonRename CordonRename;

/* The guest's own new side while a part stands in for it, and the lines between the two. */
typedef struct {
    guint32 mode;
    guint64 size;
    guint added, removed;
} CordonRest;

typedef struct {
    char *path;      /* checked by cordon_change_path_check(); any bytes, so escape it to print */
    guint number;    /* names the files that hold the two sides */
    guint32 mode[2]; /* by CordonSide */
    guint64 size[2];
    guint64 place[2];     /* as in CordonSpot */
    guint added, removed; /* lines */
    gboolean binary;
    char *held; /* why it needs approval, or NULL; may quote a path, so escape it to print */
    gboolean has_login;  /* it is held for a login's token in it */
    gboolean loses_work; /* it is held for what the user has not committed... */
    char *held_anyway;   /* ...and then this is why else, or NULL */
    char *note;          /* why it deserves a closer look, or NULL */
    gboolean is_output;  /* asked for by --out or cp: it replaces what the host has */
    gboolean
        is_forced; /* would have stayed behind, but the guest's git counts it as the project's */
    gboolean applied;
    const CordonRename *rename; /* (nullable) what it is one half of */
    char *part[2];              /* (nullable) the hash of what stands in for a side: see parts.h */
    CordonRest rest;
} CordonChange;

/* A deletion and an addition that are shown, and decided on, as one. */
struct CordonRename {
    CordonChange *from, *to;
    guint similarity;     /* in percent */
    guint added, removed; /* lines */
    guint number;         /* its place among the set's */
};

typedef struct {
    char *id;      /* tells it from a later set of the same workspace */
    char *name;    /* of the workspace */
    char *folder;  /* where it is stored */
    char *project; /* the folder it applies to */
    CordonBundle *bundle;

    GPtrArray *files;        /* CordonChange, sorted by path */
    GPtrArray *renames;      /* CordonRename */
    GPtrArray *repositories; /* CordonCommits; the first is the project's own, even with no tips */
    guint n_commits;
    guint n_patches; /* commits that no repository here can take, kept as a series instead */
    gboolean patches_applied;      /* which only means that the user has been told where they are */
    GHashTable *held_in_commits;   /* path -> reason */
    GHashTable *logins_in_commits; /* those of them that have, or may have, a login's token */
    GHashTable *guarded;           /* held paths that put the user's own files or secrets at risk */
    GHashTable *approved;          /* not stored; path -> whether in commits: review/standing.h */
    char *start_commit;            /* HEAD as the guest received it, or NULL */
    char *start_branch;            /* what HEAD was on then, in full, or NULL */
    char *end_branch; /* (nullable) the short name of what it is on now, if it has no new commit */
    gboolean has_history; /* the guest's repository shared the host's history */

    char *leftovers; /* (nullable) the last commit that `apply --branch` made */

    GPtrArray *left_behind; /* char *: the top paths of all in the project that is not in the set */
    GPtrArray *warnings;    /* char *: why, where that may surprise */
    char *incomplete; /* (nullable) why more work than that is still only on the guest's disk */
} CordonChanges;

typedef struct {
    guint files, held, commits, patches;
    guint renames; /* each is two of the files */
    guint tips, tips_by_kind[CORDON_TIP_KINDS];
    guint64 added, removed;
} CordonTotals;

/* An empty set, to be stored in @folder, which is created. */
CordonChanges *cordon_changes_new(const char *name, const char *folder, const char *project,
                                  GError **error);
/* The same, touching no file. */
CordonChanges *cordon_changes_alloc(const char *name, const char *folder, const char *project);
void cordon_changes_free(CordonChanges *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonChanges, cordon_changes_free)

/* Returns: (transfer none): a new entry, whose sides are yet to be written. Add in path order... */
CordonChange *cordon_changes_add(CordonChanges *changes, const char *path);

/* ...or sort afterwards. */
void cordon_changes_sort(CordonChanges *changes);

/* Passes over a @rename unless it pairs a deletion and an addition of one kind, both still free. */
void cordon_changes_add_rename(CordonChanges *changes, CordonRename rename);
/* Returns: (nullable): the rename that @change is half of, if neither half is applied. */
const CordonRename *cordon_change_pending_rename(const CordonChange *change);

/* Returns: (transfer none): a new repository with no tips. */
CordonCommits *cordon_changes_add_repository(CordonChanges *changes, const char *path,
                                             gboolean is_new);

/* The project's own. */
CordonCommits *cordon_changes_own_commits(const CordonChanges *changes);

/* Returns: (nullable): the guest's HEAD, if it has commits that the project can take. */
CordonTip *cordon_changes_find_head(const CordonChanges *changes);
/* Whether the set says that the guest started on the branch with the short name @name. */
gboolean cordon_changes_started_on(const CordonChanges *changes, const char *name);

/* Whether any repository has a tip, applied or not. */
gboolean cordon_changes_has_tips(const CordonChanges *changes);

/* Notes the first reason why the set lacks some of the guest's work. */
void cordon_changes_fall_short(CordonChanges *changes, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Returns: the sorted paths that await approval, in files or in commits. */
GPtrArray *cordon_changes_held_paths(const CordonChanges *changes);

/* "added", "deleted" or "modified" */
const char *cordon_change_status(const CordonChange *change);
gboolean cordon_changes_pending(const CordonChanges *changes);
CordonTotals cordon_changes_totals(const CordonChanges *changes, gboolean pending_only);
/* "4 files changed (+61 -12), 2 commits, 1 held" or "No changes", with no full stop. */
char *cordon_changes_describe(const CordonChanges *changes, gboolean pending_only);

/* Returns: (transfer none) (nullable). */
CordonChange *cordon_changes_find(const CordonChanges *changes, const char *path);
/* The file for one side's bytes (a link's target), unless its mode is 0 or it has a place. */
char *cordon_changes_side_file(const CordonChanges *changes, const CordonChange *change,
                               CordonSide side);
GBytes *cordon_changes_read(const CordonChanges *changes, const CordonChange *change,
                            CordonSide side, GError **error);
/* Stores one side and sets its mode and size. A @mode of 0 stores nothing. */
gboolean cordon_changes_write(const CordonChanges *changes, CordonChange *change, CordonSide side,
                              guint32 mode, GBytes *bytes, GError **error);
/* The folder whose objects/pack holds the checked packs of @commits. */
char *cordon_changes_quarantine(const CordonChanges *changes, const CordonCommits *commits);

/* Returns: the paths of those packs. */
GStrv cordon_changes_packs(const CordonChanges *changes, const CordonCommits *commits,
                           GError **error);
