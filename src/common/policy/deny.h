/* Inside the policy module: rules that refuse, and beat every grant. */
#pragma once

#include "policy/policy.h"

gboolean cordon_deny_add(CordonPolicy *policy, const char *text, GError **error);

/* Refuses a denial that cannot hold, or was meant as something else. Looks at the project's folder.
 */
gboolean cordon_deny_check(const CordonPolicy *policy, GError **error);
/* Refuses the grant @text if a denial would leave nothing of it. */
gboolean cordon_deny_check_grant(const CordonPolicy *policy, const char *text, GError **error);

/* Whether nothing at all may go there. A @port of 0 asks about every port. */
gboolean cordon_deny_refuses_endpoint(const CordonPolicy *policy, const char *host, guint16 port);
/* Whether some requests there are denied, so that each must be seen. */
gboolean cordon_deny_inspects(const CordonPolicy *policy, const char *host, guint16 port);
gboolean cordon_deny_refuses_request(const CordonPolicy *policy, const char *host, guint16 port,
                                     const char *method, const char *target);
