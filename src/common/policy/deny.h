/* Adding and checking the rules that refuse, and beat every grant. */
#pragma once

#include "policy/policy.h"

gboolean cordon_deny_add(CordonPolicy *policy, const char *text, GError **error);

/* Refuses a denial that cannot hold, or was meant as something else. Looks at the project's folder.
 */
gboolean cordon_deny_check(const CordonPolicy *policy, GError **error);
/* Refuses the grant @text if a denial would leave nothing of it. */
gboolean cordon_deny_check_grant(const CordonPolicy *policy, const char *text, GError **error);
