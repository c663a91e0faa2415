/* The refs in cordon's part of a host repository, read once, and free names for more. */
#pragma once

#include "changes/changes.h"
#include "git/repository.h"

typedef struct CordonRefs CordonRefs;

/* Returns: the repository in the folder @home of @project, with @quarantine as in repository.h. */
CordonRepository *cordon_refs_open_repository(CordonProjectOpener open, const char *project,
                                              const char *home, const char *quarantine,
                                              GError **error);

CordonRefs *cordon_refs_read(const CordonRepository *repository, GError **error);
void cordon_refs_free(CordonRefs *refs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonRefs, cordon_refs_free)

/* Returns: (nullable): the object at the full name @ref. */
const char *cordon_refs_lookup(const CordonRefs *refs, const char *ref);

/* Whether @ref is named like a branch that an apply from @workspace makes. */
gboolean cordon_refs_is_of_workspace(const char *ref, const char *workspace);

/* Whether some work tree is on @ref. */
gboolean cordon_refs_is_checked_out(const CordonRefs *refs, const char *ref);

/* Returns: the objects (views) that earlier applies may have put there under the name @ref. */
GPtrArray *cordon_refs_earlier(const CordonRefs *refs, const char *ref);

typedef gboolean (*CordonIsAncestor)(const char *ancestor, const char *commit, gpointer data);

/*
 * Finds a name for @object, as close to @ref as can be without losing a commit, moving a
 * checked-out branch or lying beneath another ref, and counts it as taken. Sets @before (nullable)
 * to what is there now.
 */
char *cordon_refs_place(CordonRefs *refs, const char *ref, const char *object,
                        CordonIsAncestor is_ancestor, gpointer data, char **before);
