/* The git settings that hold in every folder of a guest, as the user's own do on the host. */
#pragma once

#include "git/project.h"
#include "policy/policy.h"

/* Returns: the text of a config file. It names a secret's variable, never its value. */
char *cordon_gitconfig_new(const CordonProject *project, const CordonPolicy *policy,
                           GError **error);
