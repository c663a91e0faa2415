/* Holding what would carry a login's token into the project. */
#pragma once

#include "changes/changes.h"

/* Holds each file and commit that contains a token which a run of the workspace was given. */
gboolean cordon_held_judge_logins(CordonChanges *changes, GError **error);

/* Whether @change (nullable) is held for the token that is in it. */
gboolean cordon_held_for_login(const CordonChange *change);

/* Whether @reason, from the set's held_in_commits, is that a token is or may be there. */
gboolean cordon_held_reason_is_login(const char *reason);
