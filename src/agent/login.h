/*
 * Subscription logins. The stored copy is only ever written from a VM that has seen no project:
 * a project's run gets a copy, and nothing it does to that copy comes back.
 */
#pragma once

#include "agent/profile.h"
#include "workspace/session.h"

gboolean cordon_login_exists(const CordonProfile *profile);

/* Runs the agent's own sign-in on the user's terminal, and stores the result. */
gboolean cordon_login_sign_in(const CordonProfile *profile, const CordonFlag *flags,
                              const char *const *args, GError **error);
gboolean cordon_login_forget(const CordonProfile *profile, GError **error);

/* Has the agent renew the stored login if that is due. Of @flags only machine and routes apply. */
gboolean cordon_login_renew(const CordonProfile *profile, const CordonFlag *flags, GError **error);

gboolean cordon_login_copy_in(const CordonProfile *profile, const CordonSession *session,
                              GError **error);
