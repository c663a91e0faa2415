/*
 * A sandbox: a lasting workspace without a project, and the server's facts about it. A snapshot is
 * the same, but is only ever copied. The facts are the checked body of the request that made it
 * ("templateID", "metadata", "envVars", "network" and so on), and:
 *
 *   ready              FALSE while it is being made or killed; a restart finishes killing it
 *   createdAt, startedAt, endAt   microseconds since the epoch; endAt is when it was paused, if so
 *   paused             by its client or its time-out. One that stopped otherwise still times out
 *   boot               its memory is not to be resumed
 *   policy, denied     the fingerprint of the terms that its policy came from, and their denials
 *   idempotencyKey, request       of the call that made it, and a digest of what that asked for
 *   snapshot, name, source
 *
 * Every call is thread-safe. Those that change the machine take turns.
 */
#pragma once

#include "client/session.h"
#include "serve/quota.h"
#include "serve/terms.h"

typedef struct {
    const CordonTerms *terms;
    CordonQuota *quota;
    const char *folder;
} CordonSandboxSite;

typedef struct CordonSandbox CordonSandbox;

/* Makes no machine, and stores nothing yet. Fails if the quota is used up. */
CordonSandbox *cordon_sandbox_new(const CordonSandboxSite *site, const json_t *facts,
                                  GError **error);
/* One that an earlier server left. It is brought under today's terms, and its time-out. */
CordonSandbox *cordon_sandbox_load(const CordonSandboxSite *site, const char *id, GError **error);
CordonSandbox *cordon_sandbox_ref(CordonSandbox *sandbox);
void cordon_sandbox_unref(CordonSandbox *sandbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSandbox, cordon_sandbox_unref)

const char *cordon_sandbox_id(const CordonSandbox *sandbox);
/* Returns: a reference to the facts as they are now. They must not be changed. */
json_t *cordon_sandbox_facts(CordonSandbox *sandbox);
gboolean cordon_sandbox_is_gone(CordonSandbox *sandbox);
/* Returns: "running", "paused", or NULL if it is not ready, has gone, or is about to. */
const char *cordon_sandbox_state(CordonSandbox *sandbox);

/* Gives a new one its machine: a copy of @source, or with NULL a fresh one. It goes if that fails.
 */
gboolean cordon_sandbox_make(CordonSandbox *sandbox, CordonSandbox *source, GError **error);

/* Sets @resumed if it was paused. The time-out of one that runs is never shortened. */
gboolean cordon_sandbox_connect(CordonSandbox *sandbox, gint64 seconds, gboolean boot,
                                gboolean *resumed, GError **error);
gboolean cordon_sandbox_set_timeout(CordonSandbox *sandbox, gint64 seconds, GError **error);
/* If @strict, fails when the guest did not let its memory be saved. */
gboolean cordon_sandbox_pause(CordonSandbox *sandbox, gboolean keep_memory, gboolean strict,
                              GError **error);
/* Takes @changes to the facts, in which null removes one. New wishes for the network take effect.
 */
gboolean cordon_sandbox_amend(CordonSandbox *sandbox, json_t *changes, GError **error);
/* Drops its disk. Its record stays. */
gboolean cordon_sandbox_kill(CordonSandbox *sandbox, GError **error);

/* Returns TRUE once each time that it falls due. The caller must then have it expire. */
gboolean cordon_sandbox_falls_due(CordonSandbox *sandbox);
void cordon_sandbox_expire(CordonSandbox *sandbox);
/* Gives back its quota if the user, a budget or the host's restart has stopped or removed it. */
void cordon_sandbox_recount(CordonSandbox *sandbox);

/* For a call inside it. Resumes one that asked for that. Each success needs a leave. */
CordonSession *cordon_sandbox_enter(CordonSandbox *sandbox, GError **error);
void cordon_sandbox_leave(CordonSandbox *sandbox);

/* Sets NOT_FOUND, or GONE, in the words that the clients look for. Returns FALSE. */
gboolean cordon_sandbox_refuse_missing(const char *id, gboolean inward, GError **error);
