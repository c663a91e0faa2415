/* The user's own instructions and skills, copied one way into the guest's home folder. */
#pragma once

#include "client/session.h"

/* @paths are relative to the home folder. Those that do not exist are passed over. */
gboolean cordon_comfort_copy(const CordonSession *session, const char *const *paths,
                             GError **error);
