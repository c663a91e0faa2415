/* What the project's repository has gained since a running guest was last sent it. */
#pragma once

#include "changes/base.h"
#include "policy/policy.h"

typedef struct {
    char *head, *branch;      /* the user's HEAD; either may be NULL */
    GHashTable *refs;         /* full name -> object id, of those that are new or have moved */
    gboolean has_host_remote; /* a remote is called "host" */

    int pack;            /* the objects that they need, or -1 for none */
    gboolean partial;    /* it lacks what the host has not fetched */
    char *shallow;       /* (nullable) the commits that lack their parents, a line each */
    GPtrArray *withheld; /* char *: the ids of blobs that it leaves out */
    GString *absent;     /* sparse patterns, a line each, for the paths that have had those */
} CordonDelivery;

/*
 * @base is that of the workspace @name, and has history. Fails with CORDON_ERROR_REFUSED if a new
 * run under @policy would get none, or as cordon_visit_check() does.
 */
CordonDelivery *cordon_delivery_new(const char *root, const CordonPolicy *policy, const char *name,
                                    const CordonBase *base, GError **error);
void cordon_delivery_free(CordonDelivery *delivery);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonDelivery, cordon_delivery_free)

/* Returns: (nullable): a digest that changes whenever a ref or HEAD does. It costs little. */
char *cordon_delivery_digest(const char *root);
