/* Putting a change set's commits into the guest that continues it. */
#pragma once

#include "changes/base.h"
#include "changes/changes.h"
#include "client/session.h"

gboolean cordon_continue_commits(const CordonSession *session, const CordonChanges *changes,
                                 CordonBase *base, GError **error);
