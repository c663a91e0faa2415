/* Putting a change set's commits into the guest that continues it. */
#pragma once

#include "project/base.h"
#include "workspace/session.h"

gboolean cordon_continue_commits(const CordonSession *session, const CordonChanges *changes,
                                 const CordonBase *base, GError **error);
