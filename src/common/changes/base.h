/*
 * The project as a guest received it: what its changes are measured against.
 *
 * The original view is read from the workspace's packs, so a base lasts as long as its machine.
 * The current view is the original plus what apply, sync and --continue have set since; that
 * lives in the workspace's base/ folder, which a snapshot or fork copies along with the disk.
 * Both hold files and links only, by path relative to the project, and never anything in .git.
 */
#pragma once

#include "base/json.h"
#include "changes/given.h"
#include "changes/stamp.h"

/* Beneath a workspace's folder. Both are immutable, so a fork may hard-link them. */
#define CORDON_PACK_CACHED "machine/cached.pack"
#define CORDON_PACK_RUN "machine/run.pack"

typedef struct CordonBase CordonBase;

typedef enum {
    CORDON_BASE_ORIGINAL,
    CORDON_BASE_CURRENT
} CordonBaseView;

typedef struct {
    guint32 mode; /* as in git: 0100644, 0100755 or 0120000 */
    guint64 size;
} CordonBaseFile;

/* @workspace is the workspace's folder. */
CordonBase *cordon_base_load(const char *workspace, GError **error);
void cordon_base_free(CordonBase *base);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBase, cordon_base_free)

/* Returns: whether @path is a file or link. If not, @file (nullable) is zeroed. */
gboolean cordon_base_lookup(const CordonBase *base, CordonBaseView view, const char *path,
                            CordonBaseFile *file);
/* Returns: a file's bytes (mapped, so any size is cheap) or a link's target. */
GBytes *cordon_base_read(const CordonBase *base, CordonBaseView view, const char *path,
                         GError **error);
/* Returns: the sorted paths at or beneath @path ("" for all). They last as long as @base. */
GPtrArray *cordon_base_list(const CordonBase *base, CordonBaseView view, const char *path);
/* Returns: the sorted paths that were ever set, the only ones where the two views can differ. */
GPtrArray *cordon_base_list_advanced(const CordonBase *base);

/* Whether @stamp is that of the very file that the current view has at @path. */
gboolean cordon_base_is_unchanged(const CordonBase *base, const char *path,
                                  const CordonStamp *stamp);

/* Writes one of the JSON files in the base/ @folder. */
gboolean cordon_base_store_part(const char *folder, const char *name, json_t *object,
                                GError **error);

/* Advances the current view, once saved. A @mode of 0 removes the path, and @bytes is unused. */
gboolean cordon_base_set(CordonBase *base, const char *path, guint32 mode, GBytes *bytes,
                         GError **error);
gboolean cordon_base_save(CordonBase *base, GError **error);
/* Deletes the versions that the view has moved on from. Nobody else may be using the base. */
gboolean cordon_base_sweep(const CordonBase *base, GError **error);

typedef enum {
    CORDON_BOUNDARY_OPEN,
    CORDON_BOUNDARY_IGNORED,  /* on the host, and left out by its ignore rules */
    CORDON_BOUNDARY_WITHHELD, /* a credential on the host, or hidden: must not be overwritten */
    CORDON_BOUNDARY_ONE_WAY,  /* went in through --include only: changes stay behind */
    CORDON_BOUNDARIES
} CordonBoundary;

extern const char *const cordon_boundary_names[CORDON_BOUNDARIES];

/* How @path, or the folder that holds it, was treated on the way in. Withheld is in any spelling.
 */
CordonBoundary cordon_base_boundary(const CordonBase *base, const char *path);

/* Whether the guest's repository shares the host's history. */
gboolean cordon_base_has_history(const CordonBase *base);
/* Returns: (nullable): the commit at the guest's HEAD when it started, or that a sync moved it to.
 */
const char *cordon_base_head(const CordonBase *base);

/* Returns: (nullable): the repository at @path, if the guest shares its history. */
const CordonGiven *cordon_base_repository(const CordonBase *base, const char *path);

/* Returns: the sorted paths (views) of those repositories. */
GPtrArray *cordon_base_list_repositories(const CordonBase *base);

/* Returns: a descriptor, or -1, to hold from before the load until after the save below. */
int cordon_base_lock_given(const char *workspace, GError **error);
/* Returns: (nullable): the project's own repository, to be changed and then saved. */
CordonGiven *cordon_base_edit_given(CordonBase *base);
gboolean cordon_base_save_given(const CordonBase *base, GError **error);
