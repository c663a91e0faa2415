/* A profile put to work: the policy it runs under, and its command line. */
#pragma once

#include "agent/profile.h"
#include "policy/policy.h"

/*
 * Returns: the policy for a run in @project. @access is how the agent will reach a model: a local
 * one if any is named, else a base URL, else the first key that is at hand, else a stored login.
 * With none of them it is NULL, and the policy is that of the first key.
 */
CordonPolicy *cordon_agent_policy(const CordonProfile *profile, const CordonFlag *flags,
                                  const char *project, const CordonAccess **access, GError **error);

/* Fails with what the user can do about a NULL @access. */
gboolean cordon_agent_check_access(const CordonProfile *profile, const CordonAccess *access,
                                   GError **error);

/* Returns: lines for `cordon plan` on what the profile adds that a policy does not show. */
char *cordon_agent_plan_text(const CordonProfile *profile, const CordonAccess *access,
                             const CordonPolicy *policy);

/* Returns: the guest command that runs @access's setup and then @script, with @args (or NULL). */
GStrv cordon_agent_command(const CordonProfile *profile, const CordonAccess *access,
                           const char *script, const char *const *args);

/* Returns: the variables for that command. Those that the user sets with -e are left to them. */
GStrv cordon_agent_environment(const CordonProfile *profile, const CordonAccess *access,
                               const CordonPolicy *policy, GError **error);
