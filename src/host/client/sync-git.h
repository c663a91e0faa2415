/* Running data/sync-git.sh in a guest. cordon-intake reads what it prints. */
#pragma once

#include "client/session.h"
#include "messages/streams.h"

/* These two fail with CORDON_ERROR_REFUSED if the guest has no git, or no repository. */

/* @partial says that @pack may lack objects, as a partial clone does. */
gboolean cordon_sync_git_pack(const CordonSession *session, int pack, gboolean partial,
                              GError **error);

typedef struct {
    const GString *orders;
    guint count;       /* of those that are about a ref */
    const char *aside; /* the folder of refs for those that cannot move */
    gboolean hold;     /* HEAD and the index must stay */
} CordonGitOrders;

gboolean cordon_sync_git_follow(const CordonSession *session, const CordonGitOrders *orders,
                                CordonFollow *followed, GError **error);

/*
 * Whether the guest says that it has a ref which is not among the lines "ID NAME" of @given. With
 * a @watcher (nullable), which is any word, it says so once for each state of those refs.
 */
gboolean cordon_sync_git_has_news(const CordonSession *session, const GString *given,
                                  const char *watcher);
