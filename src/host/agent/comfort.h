/* The user's own instructions and skills, copied one way into the guest's home folder. */
#pragma once

#include "agent/profile.h"
#include "client/session.h"

/* Paths that do not exist are passed over. */
gboolean cordon_comfort_copy(const CordonSession *session, const CordonProfile *profile,
                             GError **error);
