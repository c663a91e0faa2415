/*
 * Subscription logins. The stored copy is only ever written from a VM that has seen no project:
 * a project's run gets a copy without refresh tokens, and nothing it does to that copy comes back.
 */
#pragma once

#include "agent/profile.h"
#include "client/session-exec.h"

/* Runs a command where the user can answer it. */
typedef gboolean (*CordonInteractFunc)(const CordonSession *session, const CordonExec *exec,
                                       CordonExit *exit, GError **error);

/* Has @interact run the agent's own sign-in, and stores the result. */
gboolean cordon_login_sign_in(const CordonProfile *profile, const CordonFlag *flags,
                              const char *const *args, CordonInteractFunc interact, GError **error);
gboolean cordon_login_forget(const CordonProfile *profile, GError **error);

/* One run's copy. It is read once, so the guest and the gateway agree whoever renews meanwhile. */
typedef struct CordonLogin CordonLogin;

/* Has the agent renew the stored login first, if due. Of @flags only machine and routes apply. */
CordonLogin *cordon_login_open(const CordonProfile *profile, const CordonFlag *flags,
                               GError **error);
void cordon_login_free(CordonLogin *login);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonLogin, cordon_login_free)

/* Returns: (transfer none): the `login` of the run's CordonSessionSpec. */
json_t *cordon_login_for_gateway(const CordonLogin *login);

/* Puts its files into the guest of the session that was started with it, and lets go of them. */
gboolean cordon_login_hand_over(CordonLogin *login, const CordonSession *session, GError **error);
