/* Asking a guest what work one of its repositories holds. Nothing that it says is believed. */
#pragma once

#include "intake/collection.h"

typedef struct {
    const CordonCollection *collection;
    char *path;               /* of the work tree; "" for the project's own */
    const CordonGiven *given; /* NULL if the host shares no history with it */
    char *start;              /* (nullable) the commit that the guest began on */
    GPtrArray *tips;          /* CordonTip: all that it was not given, HEAD first */
    GPtrArray *links;         /* char *: the commits that it points submodules at */
    GPtrArray *worktrees;     /* char *: those of its worktrees that lie in the project */
    GPtrArray *strays;      /* char *: what its worktrees ignore; absolute if outside the project */
    GPtrArray *tracked;     /* char *: the paths that its index has gained, from the project */
    gboolean overflowed;    /* it has more tips than are listed */
    gboolean failed;        /* its git could not look at an index or a worktree */
    char *head, *branch;    /* (nullable) where its HEAD is, whether that is work or not */
    const char *unfinished; /* (nullable) the git command that it is in the middle of */
    char *scratch;
} CordonGuestRepository;

#define CORDON_TIPS_MAX 10000

/* @links (char *) are commits that count as tips if they are there. @number tells it from others.
 */
CordonGuestRepository *cordon_guest_git_list(const CordonCollection *collection, const char *path,
                                             guint number, const GPtrArray *links, GError **error);
void cordon_guest_repository_free(CordonGuestRepository *repository);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonGuestRepository, cordon_guest_repository_free)

/* Returns: the ids (views) of its refs and HEAD as it was ever given them. */
GPtrArray *cordon_guest_git_known(const CordonGuestRepository *repository);

/* Writes to @output what @tips reach and @known do not. @form is "pack" or "series". */
gboolean cordon_guest_git_export(const CordonGuestRepository *repository, const char *form,
                                 CordonTip *const *tips, guint n_tips, const GPtrArray *known,
                                 int output, guint64 limit, GError **error);

/* Returns: the untracked files that the guest's own repository does not ignore. */
GPtrArray *cordon_guest_git_unignored(const CordonCollection *collection, GError **error);
