/* A workspace's change set, as it lies in that workspace's folder. */
#pragma once

#include "changes/changes.h"

/* A workspace keeps its set in the folder "changes", renamed to "applied" once all of it is. */
char *cordon_changes_folder(const char *name);

char *cordon_changes_applied_folder(const char *name);

/* Where the edits that --live is carrying lie meanwhile. */
char *cordon_changes_live_folder(const char *name);

/* Loads the pending set of workspace @name. */
CordonChanges *cordon_changes_load(const char *name, GError **error);
/* Loads the last set that was applied in full. */
CordonChanges *cordon_changes_load_applied(const char *name, GError **error);

/* Returns: a descriptor that keeps other processes from replacing or applying the set, or -1. */
int cordon_changes_lock(const char *name, GError **error);

gboolean cordon_changes_discard(const char *name, GError **error);

/* Makes the finished set in @draft the pending one of workspace @name, in one durable step. */
gboolean cordon_changes_replace(const char *name, const char *draft, GError **error);
