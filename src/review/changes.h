/* A change set: what a guest would like to change in a project, stored on the host. */
#pragma once

#include <glib.h>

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
    gboolean applied;
} CordonChange;

typedef struct {
    char *name; /* the branch it becomes on the host, without refs/heads/ */
    char *commit;
    gboolean is_head; /* the guest's HEAD */
    char *guest_name; /* the branch's name in the guest; NULL for a detached HEAD */
    gboolean applied;
} CordonBranch;

typedef struct {
    char *name;    /* of the workspace */
    char *folder;  /* where it is stored */
    char *project; /* the folder it applies to */

    GPtrArray *files;    /* CordonChange, sorted by path */
    GPtrArray *branches; /* CordonBranch */
    guint n_commits;
    GHashTable *held_in_commits; /* path -> reason */
    char *start_commit;          /* HEAD as the guest received it, or NULL */
    gboolean has_user_edits;     /* the commits include edits the user had not committed */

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
void cordon_changes_free(CordonChanges *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonChanges, cordon_changes_free)

/* Returns: (transfer none): a new entry. Fill in its modes and sizes, and write its sides. */
CordonChange *cordon_changes_add(CordonChanges *changes, const char *path);
gboolean cordon_changes_save(CordonChanges *changes, GError **error);

/* A workspace keeps its change set, applied or not, in STATE/workspaces/NAME/changes. */
char *cordon_changes_folder(const char *name);
gboolean cordon_changes_exist(const char *name);
CordonChanges *cordon_changes_load(const char *name, GError **error);
gboolean cordon_changes_discard(const char *name, GError **error);

/* Returns: the sorted names of the workspaces with unapplied changes to @project (NULL: any). */
GStrv cordon_changes_list_pending(const char *project);

gboolean cordon_changes_pending(const CordonChanges *changes);
CordonTotals cordon_changes_totals(const CordonChanges *changes, gboolean pending_only);
/* "4 files changed (+61 -12), 2 commits, 1 held" or "No changes", with no full stop. */
char *cordon_changes_describe(const CordonChanges *changes, gboolean pending_only);

/* Returns: (transfer none) (nullable). */
CordonChange *cordon_changes_find(const CordonChanges *changes, const char *path);
/* The file holding one side's bytes (a link's target). It exists if that side's mode is not 0. */
char *cordon_changes_side_file(const CordonChanges *changes, const CordonChange *change,
                               CordonSide side);
/* The checked git pack holding the commits of @changes->branches, if there are any. */
char *cordon_changes_pack_file(const CordonChanges *changes);

/* Refuses what may not be written beneath a project: "..", ".git" in any spelling, and so on. */
gboolean cordon_change_path_check(const char *path, GError **error);
