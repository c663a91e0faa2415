/*
 * Workspaces as they lie on disk: one folder each, STATE/workspaces/NAME/.
 *
 *   workspace.json   what it is: project, policy without secret values, disks, host
 *   lock             held by whichever process is using the machine
 *   control          the supervisor's socket, while it runs
 *   machine/         scratch disk, packs, memory; deleted on close
 *   snapshots/TAG/   lasting workspaces only
 *   base/            the project as it went in (changes/base.h)
 *   changes/         the pending change set (review/)
 *   conversation-*   an agent's, for --continue
 *   spares-*, commits-*   kept beside the change set (review/kept.h)
 *   record.jsonl     what happened
 *
 * The state is never stored, since a killed process could not correct it. It
 * is read from the lock and from what is left in the folder. Another host's lock may not show, so
 * a workspace that has a machine is left to the host that started it.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Beneath the workspace's folder. The markers are empty files. */
#define CORDON_MACHINE_DIR "machine"
#define CORDON_SCRATCH_DISK "machine/scratch"     /* or a link: see cordon_workspace_lend_disk() */
#define CORDON_MARK_USED "machine/used"           /* the disk may hold work */
#define CORDON_MARK_RESTORING "machine/restoring" /* it holds only part of changes/ */
#define CORDON_MARK_COLLECTED "machine/collected" /* changes/ matches the stopped machine */
#define CORDON_MARK_LIVE "machine/live"           /* edits may flow; removing it ends that */

#define CORDON_HANDOVER_SOCKET "machine/handover" /* of a run that has been detached */
#define CORDON_LAST_OUTPUT "output"               /* of one that ended so */

#define CORDON_MARK_SHOWN "changes/shown" /* the user has seen this set */
#define CORDON_WORKSPACE_FACTS "workspace.json"
#define CORDON_CONVERSATION_PREFIX "conversation-"
#define CORDON_SERIES_PREFIX "commits-"
#define CORDON_SPARES_PREFIX "spares-"

/* What is known of the work on a disk. */
typedef enum {
    CORDON_VERDICT_INCOMPLETE, /* some may be nowhere else */
    CORDON_VERDICT_COMPLETE,   /* it has all been kept, or named as left behind */
    CORDON_VERDICT_DROPPED,    /* the user said to drop it */
} CordonVerdict;

typedef enum {
    CORDON_WORKSPACE_RUNNING,
    CORDON_WORKSPACE_STOPPED,     /* lasting, and not running */
    CORDON_WORKSPACE_INTERRUPTED, /* disposable, with a disk that was never collected */
    CORDON_WORKSPACE_CLOSED,      /* the machine is gone; the record and any changes remain */
    CORDON_WORKSPACE_ELSEWHERE,   /* its machine is another host's, which alone can tell more */
} CordonWorkspaceState;

typedef struct {
    char *name;
    char *dir;
    char *project; /* absolute path on the host and in the guest; NULL if there is none */
    gboolean lasting;
    gint64 created; /* microseconds since the epoch */
    /*
     * The rest of workspace.json. "policy", "machine" and "env" are kept
     * here; other modules may add keys of their own and then save.
     */
    json_t *facts;
    int reading; /* a lock that keeps changes/ from being replaced, or -1 */
} CordonWorkspace;

/*
 * Claims @name, or an invented name if it is NULL. Only a closed workspace without changes gives
 * way, and its conversations and patches are not lost by that. @lock receives the descriptor that
 * holds its lock. Add facts, then save.
 */
CordonWorkspace *cordon_workspace_create(const char *name, const char *project, gboolean lasting,
                                         int *lock, GError **error);
/* Makes and saves a closed workspace with @facts, named like the one that they are of. */
CordonWorkspace *cordon_workspace_create_beside(const json_t *facts, int *lock, GError **error);

/* Moves the NULL-terminated @entries to such a workspace, and says so. */
gboolean cordon_workspace_set_aside(const CordonWorkspace *workspace, const json_t *facts,
                                    const char *const *entries, GError **error);

/* Whether it has, or may have, a conversation or patches that are nowhere else. */
gboolean cordon_workspace_has_keepsakes(const CordonWorkspace *workspace);

char *cordon_workspace_folder(const char *name);
json_t *cordon_workspace_read_facts(const char *file, GError **error);
CordonWorkspace *cordon_workspace_load(const char *name, GError **error);
gboolean cordon_workspace_save(const CordonWorkspace *workspace, GError **error);
/* Deletes the folder, if @verdict lets the disk go. The workspace must not be running. */
gboolean cordon_workspace_remove(const CordonWorkspace *workspace, CordonVerdict verdict,
                                 GError **error);
void cordon_workspace_free(CordonWorkspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonWorkspace, cordon_workspace_free)

/* Returns: the workspaces of @project, or all if it is NULL, oldest first. */
GPtrArray *cordon_workspace_list(const char *project);
/* The same for those that have pending changes or were interrupted. */
GPtrArray *cordon_workspace_list_unapplied(const char *project);

typedef enum {
    CORDON_FIND_PENDING, /* the only one that has, or may have, changes */
    CORDON_FIND_LATEST,  /* that one, else the latest run */
} CordonFind;

/* Loads @name, or with NULL the workspace of @project that a command without a NAME means. */
CordonWorkspace *cordon_workspace_find(const char *name, const char *project, CordonFind how,
                                       GError **error);

/* Returns: the path of @entry in the workspace's folder. */
char *cordon_workspace_path(const CordonWorkspace *workspace, const char *entry);
/* Each is TRUE only if that is certain: an I/O error makes both FALSE. */
gboolean cordon_workspace_has(const CordonWorkspace *workspace, const char *entry);
gboolean cordon_workspace_lacks(const CordonWorkspace *workspace, const char *entry);
/* Makes or removes an empty file, without waiting for the disk to make one. */
gboolean cordon_workspace_mark(const CordonWorkspace *workspace, const char *entry,
                               gboolean present, GError **error);
CordonWorkspaceState cordon_workspace_state(const CordonWorkspace *workspace);
const char *cordon_workspace_state_name(CordonWorkspaceState state);
/* Whether changes/ exists. Whoever empties a change set removes that folder. */
gboolean cordon_workspace_has_changes(const CordonWorkspace *workspace);

/* Returns: (transfer none): the host that last had its machine, or NULL if that is this one. */
const char *cordon_workspace_other_host(const CordonWorkspace *workspace);
/* Fails if its machine is another host's. */
gboolean cordon_workspace_check_here(const CordonWorkspace *workspace, GError **error);
/* Makes it this host's, before its machine starts. The caller holds its lock. */
gboolean cordon_workspace_settle_here(const CordonWorkspace *workspace, GError **error);

/* Has the disk lie in @folder, which is its alone, may not outlast a boot, and goes with it. */
gboolean cordon_workspace_lend_disk(const CordonWorkspace *workspace, const char *folder,
                                    GError **error);
/* Moves such a disk, if it has one, into the workspace's own folder. It must not be running. */
gboolean cordon_workspace_recall_disk(const CordonWorkspace *workspace, GError **error);

/* Names and snapshot tags become file and host names. @what is "name" or "tag". */
gboolean cordon_workspace_check_name(const char *what, const char *name, GError **error);
/* Returns: a descriptor that holds the lock, or -1 if the workspace is in use or elsewhere. */
int cordon_workspace_lock(const CordonWorkspace *workspace, GError **error);
/*
 * The only way that a disk with work on it is deleted, which closes a disposable workspace. With an
 * incomplete @verdict it fails, unless the disk never held any work of its own.
 */
gboolean cordon_workspace_drop_machine(const CordonWorkspace *workspace, CordonVerdict verdict,
                                       GError **error);

/* Returns: the set of paths (images, layers, kernels) that some workspace still needs. */
GHashTable *cordon_workspace_pins(GError **error);
