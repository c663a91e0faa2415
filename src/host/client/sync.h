/* Bringing the host's edits into a running workspace. */
#pragma once

#include "changes/worktree.h"
#include "client/session.h"
#include "project/inventory.h"

typedef struct CordonSync CordonSync;

/* The arrays hold sorted paths. */
typedef struct {
    GPtrArray *updated;
    GPtrArray *merged;    /* with the guest's own edits */
    GPtrArray *conflicts; /* left as the guest has them */
    char *refused;        /* (nullable) why no file was sent */
} CordonSynced;

void cordon_synced_free(CordonSynced *synced);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSynced, cordon_synced_free)

CordonSync *cordon_sync_new(const CordonSession *session, GError **error);
void cordon_sync_free(CordonSync *sync);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSync, cordon_sync_free)

/* From now on a file that the guest has edited, or that either side is writing, is a conflict. */
void cordon_sync_make_live(CordonSync *sync);
/* Returns: (transfer none): the project as the last run, which must have succeeded, listed it. */
const CordonInventory *cordon_sync_inventory(const CordonSync *sync);

CordonSynced *cordon_sync_run(CordonSync *sync, GError **error);
/*
 * Returns once the project may have changed since the last run, or @is_due, which is asked about
 * once a second, says so. FALSE if the workspace ends.
 */
gboolean cordon_sync_wait(CordonSync *sync, gboolean (*is_due)(gpointer data), gpointer data);
