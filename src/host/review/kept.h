/*
 * What is kept of a guest's work beside its change set, and outlasts that. Each machine that a
 * workspace has had, known by the time of its making, may leave two things in its folder:
 *
 *   spares-TIME/         files that were left behind, stored like a set that has only new sides
 *   commits-TIME.patch   commits that the host has no repository for, as `git am` takes them
 */
#pragma once

#include "changes/changes.h"

/* Replaces what @machine left with the finished draft @spares, and the names from @changes. */
gboolean cordon_kept_store_spares(const CordonChanges *changes, CordonChanges *spares,
                                  gint64 machine, GError **error);

/* Adds those names to @changes, for a workspace that has no set to ask. */
void cordon_kept_name_left_behind(CordonChanges *changes, gint64 machine);

/* Notes in @changes whether the user knows of the patches in @draft, which may be missing. */
gboolean cordon_kept_compare_series(CordonChanges *changes, gint64 machine, const char *draft,
                                    GError **error);
gboolean cordon_kept_store_series(const CordonChanges *changes, gint64 machine, const char *draft,
                                  GError **error);

/* Returns: every series of workspace @name, oldest first, as the guest wrote them. */
GBytes *cordon_kept_read_series(const char *name, GError **error);

gboolean cordon_kept_has_series(const char *name);

gboolean cordon_kept_discard(const char *name, gint64 machine, GError **error);

/* Returns: the paths of the spares of @name that @project does not have as they are. */
GPtrArray *cordon_kept_list_unfetched(const char *name, const char *project, GError **error);

/* Returns: those paths that @changes left behind of which nothing is kept. It owns them. */
GPtrArray *cordon_kept_list_dropped(const CordonChanges *changes);

/* Gives workspace @heir the spares of @name too. */
gboolean cordon_kept_share_spares(const char *name, const char *heir, GError **error);

typedef struct {
    const char *path;
    const char *const *approve, *const *skip; /* globs */
    gboolean whole;                           /* out: all that was left there had been kept */
    gboolean plain; /* out: @path is a file that needs no approval beyond being named */
} CordonSparesWanted;

/*
 * Makes the spares at or beneath a path pending changes of workspace @name. Fails, and changes
 * nothing, if one would replace a withheld file and is neither approved nor skipped.
 */
gboolean cordon_kept_bring_back(const char *name, const char *project, CordonSparesWanted *wanted,
                                GError **error);
