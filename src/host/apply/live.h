/* One round of --live on its way into the project. */
#pragma once

#include "apply/apply.h"

/*
 * Applies the live set @changes, but for held files, those that conflict and those that a program
 * is writing on the host. Unlike in cordon_apply(), a conflict keeps nothing else back. The caller
 * keeps all others from the workspace's base.
 */
CordonApplied *cordon_apply_live(CordonChanges *changes, GError **error);
