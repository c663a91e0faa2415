/* Holding what would carry a login's token into the project. */
#pragma once

#include "changes/changes.h"

/* Holds each file and commit that contains a token which a run in the folder @workspace was given.
 */
gboolean cordon_held_judge_logins(CordonChanges *changes, const char *workspace, GError **error);
