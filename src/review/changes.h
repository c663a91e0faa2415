/* A change set: what a guest would like to change in a project, stored on the host. */
#pragma once

#include "review/path.h"

#include <jansson.h>

#define CORDON_MANIFEST "manifest.json"

/* Git's modes are all that survives of a guest's; 0 means that the path does not exist. */
enum {
    CORDON_MODE_FILE = 0100644,
    CORDON_MODE_PROGRAM = 0100755,
    CORDON_MODE_LINK = 0120000
};

typedef enum {
    CORDON_OLD,
    CORDON_NEW
} CordonSide;

typedef struct {
    char *path;      /* checked by cordon_change_path_check(); any bytes, so escape it to print */
    guint number;    /* names the files that hold the two sides */
    guint32 mode[2]; /* by CordonSide */
    guint64 size[2];
    guint added, removed; /* lines */
    gboolean binary;
    char *held; /* why it needs approval, or NULL; may quote a path, so escape it to print */
    char *note; /* why it deserves a closer look, or NULL */
    gboolean is_output; /* ignored, and here only because of --out */
    gboolean applied;
} CordonChange;

typedef struct {
    char *name; /* the branch it becomes on the host, without refs/heads/ */
    char *commit;
    char *since;      /* (nullable) the commit that its tree is compared with */
    gboolean is_head; /* the guest's HEAD */
    char *guest_name; /* the branch's name in the guest; NULL for a detached HEAD */
    gboolean applied;
} CordonBranch;

typedef struct {
    char *id;      /* tells it from a later set of the same workspace */
    char *name;    /* of the workspace */
    char *folder;  /* where it is stored */
    char *project; /* the folder it applies to */

    GPtrArray *files;    /* CordonChange, sorted by path */
    GPtrArray *branches; /* CordonBranch */
    guint n_commits;
    GHashTable *held_in_commits; /* path -> reason */
    char *start_commit;          /* HEAD as the guest received it, or NULL */
    gboolean has_history;        /* the guest's repository shared the host's history */
    GPtrArray *known_commits;    /* char *: where the new commits end */
    char *leftovers;             /* (nullable) the last commit that `apply --branch` made */

    guint n_left_behind; /* ignored files, caches and dependency folders */
    GPtrArray *warnings; /* char *: what could not be collected, and why */
} CordonChanges;

typedef struct {
    guint files, held, commits;
    guint64 added, removed;
} CordonTotals;

/* An empty set, to be stored in @folder, which is created. */
CordonChanges *cordon_changes_new(const char *name, const char *folder, const char *project,
                                  GError **error);
/* The same, touching no file. */
CordonChanges *cordon_changes_alloc(const char *name, const char *folder, const char *project);
void cordon_changes_free(CordonChanges *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonChanges, cordon_changes_free)

/* Returns: (transfer none): a new entry, whose sides are yet to be written. Add in path order. */
CordonChange *cordon_changes_add(CordonChanges *changes, const char *path);
gboolean cordon_changes_save(CordonChanges *changes, GError **error);

/* A workspace keeps its set in the folder "changes", renamed to "applied" once all of it is. */
char *cordon_changes_folder(const char *name);
char *cordon_changes_applied_folder(const char *name);
/* Loads the pending set of workspace @name. */
CordonChanges *cordon_changes_load(const char *name, GError **error);
CordonChanges *cordon_changes_load_folder(const char *folder, GError **error);
/* Returns: a descriptor that keeps other processes from replacing or applying the set, or -1. */
int cordon_changes_lock(const char *name, GError **error);
gboolean cordon_changes_discard(const char *name, GError **error);

/* The stored form, which is also what --json prints. */
json_t *cordon_changes_to_json(const CordonChanges *changes);
void cordon_branch_free(CordonBranch *branch);

/* "added", "deleted" or "modified" */
const char *cordon_change_status(const CordonChange *change);
gboolean cordon_changes_pending(const CordonChanges *changes);
CordonTotals cordon_changes_totals(const CordonChanges *changes, gboolean pending_only);
/* "4 files changed (+61 -12), 2 commits, 1 held" or "No changes", with no full stop. */
char *cordon_changes_describe(const CordonChanges *changes, gboolean pending_only);

/* Returns: (transfer none) (nullable). */
CordonChange *cordon_changes_find(const CordonChanges *changes, const char *path);
/* The file holding one side's bytes (a link's target). It exists if that side's mode is not 0. */
char *cordon_changes_side_file(const CordonChanges *changes, const CordonChange *change,
                               CordonSide side);
GBytes *cordon_changes_read(const CordonChanges *changes, const CordonChange *change,
                            CordonSide side, GError **error);
/* Stores one side and sets its mode and size. A @mode of 0 stores nothing. */
gboolean cordon_changes_write(const CordonChanges *changes, CordonChange *change, CordonSide side,
                              guint32 mode, GBytes *bytes, GError **error);
/* The checked git pack holding the commits of @changes->branches, if there are any. */
char *cordon_changes_pack_file(const CordonChanges *changes);
