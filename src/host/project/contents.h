/* All that a policy lets into a guest: the project, its history, and the --ro folders. */
#pragma once

#include "changes/catalog.h"
#include "policy/policy.h"
#include "project/inventory.h"

typedef struct {
    CordonInventory *project;
    GPtrArray *read_only; /* CordonInventory, as in policy->ro */
    GPtrArray *histories; /* CordonHistory, the project's own first if it has one */
    gboolean shares_history;
    char *why_no_history; /* nullable: an escaped line, if it stays out unasked */

    char *folder;          /* the project's place in the cache, locked while this exists */
    char *pack;            /* the cached pack for this policy, in @folder */
    CordonCatalog *cached; /* that pack, if it exists; it may be out of date */

    CordonInventory *host; /* with --from: the user's own work tree */
    int lock;
} CordonContents;

CordonContents *cordon_contents_new(const char *root, const CordonPolicy *policy, GError **error);
void cordon_contents_free(CordonContents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonContents, cordon_contents_free)

/* Returns: the user's own work tree, even with --from. */
const CordonProject *cordon_contents_source(const CordonContents *contents);
/* Returns: the project's inventory and then the --ro ones. */
GPtrArray *cordon_contents_inventories(const CordonContents *contents);
/* Returns: escaped lines for the user about anything surprising. */
GPtrArray *cordon_contents_notices(const CordonContents *contents);
/* Returns: (nullable): one escaped line that names what was left out. */
char *cordon_contents_describe_left_out(const CordonContents *contents);
/* Returns: the inventory's CordonLeftOut, sorted by reason and then by path. */
GPtrArray *cordon_contents_left_out(const CordonInventory *inventory);
/* Returns: likewise, the paths whose committed or staged bytes the guest's git does not get. */
GPtrArray *cordon_contents_left_out_of_git(const CordonContents *contents);
