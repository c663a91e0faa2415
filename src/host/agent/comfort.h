/* The user's own set-up, copied one way into the guest's home folder. */
#pragma once

#include "agent/kit.h"
#include "client/session.h"

/* Reads it from the host. @policy gains what it needs. Under --untrusted that is nothing. */
CordonKit *cordon_comfort_pack(const CordonProfile *profile, const CordonAccess *access,
                               CordonPolicy *policy, GError **error);

/* Tells of what stays behind, unless an earlier run has. */
void cordon_comfort_tell(const CordonKit *kit);

/* Returns: escaped lines for `cordon plan`, on all that comes and all that does not. */
char *cordon_comfort_plan_text(const CordonKit *kit);

gboolean cordon_comfort_copy(CordonKit *kit, const CordonSession *session, GError **error);
