/* Changes to the user's own cordon settings, which a link can put inside a project. */
#pragma once

#include "changes/changes.h"

/* Holds each such file of @changes, and each among @in_commits (char *), past any `approve:`. */
void cordon_own_settings_hold(CordonChanges *changes, const GPtrArray *in_commits);
