#pragma once

#include "store/workspace.h"

#define CORDON_NAME_MAX 48

/* Has only its name and folder: nothing is read or made. */
CordonWorkspace *cordon_workspace_new(const char *name);
gboolean cordon_workspace_is_locked(const CordonWorkspace *workspace);
