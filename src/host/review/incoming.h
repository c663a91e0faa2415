/* Taking over a change set that a job of cordon-intake has written. */
#pragma once

#include "changes/changes.h"

/*
 * Loads the set that was left in @folder by cordon_changes_hand_over(), as one of workspace @name
 * for @project. Fails unless its manifest is sound, and the folder has plain files and no others.
 * No folder above @folder may have been the job's to write.
 */
CordonChanges *cordon_incoming_adopt(const char *folder, const char *name, const char *project,
                                     GError **error);

/* Fails unless there are only folders and plain files at and beneath @folder. */
gboolean cordon_incoming_check_tree(const char *folder, GError **error);
