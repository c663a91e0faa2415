/*
 * The supervisor's half of a workspace's network.
 *
 * It starts the gateway, decides each connection the guest asks for, dials on the gateway's behalf
 * and writes the record. Slow work happens on threads of its own: once configured, only
 * the summary and stopping wait, and only for the gateway's last events.
 */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "policy/policy.h"

typedef struct CordonNetwork CordonNetwork;

/* Starts the gateway, which makes a CA while the caller goes on. Both last as long as this process.
 */
CordonNetwork *cordon_network_start(GError **error);

/*
 * Called once, before anything below. @folder is the workspace's: the record is written there, and
 * the gateway reads or makes CORDON_NETWORK_FILE there. @policy is copied. @routes and @keys
 * are those of a CordonSecrets (client/secrets.h); @keys is passed on, and never read.
 */
gboolean cordon_network_configure(CordonNetwork *network, const char *name, const char *folder,
                                  const CordonPolicy *policy, json_t *routes, int keys,
                                  GError **error);

/* The CA certificate that the guest must trust, in PEM. */
const char *cordon_network_certificate(CordonNetwork *network);
/* NAME=VALUE for every guest command: the secrets' placeholders. */
GStrv cordon_network_environment(CordonNetwork *network);

/* From now on grants or refuses @rule, as @kind is "allow" or "deny". */
gboolean cordon_network_add_rule(CordonNetwork *network, const char *kind, const char *rule,
                                 GError **error);

/* A pipe that never blocks, and gets a byte for each new refusal that a rule would lift. Borrowed.
 */
int cordon_network_bell(const CordonNetwork *network);

/* Becomes readable, and stays so, when the run must end. Not the caller's to read or close. */
int cordon_network_end_fd(CordonNetwork *network);
/* Why, in one line; and whether that is a spent budget, and not the gateway's death. */
const char *cordon_network_end_reason(CordonNetwork *network);
gboolean cordon_network_is_spent(CordonNetwork *network);

/* Ends every connection and the gateway, and completes the record. The summary remains. */
void cordon_network_stop(CordonNetwork *network);
gboolean cordon_network_is_open(const CordonNetwork *network);

/*
 * Returns: (transfer full): {"requests", "uploaded", "downloaded", "tokens", "refused": counts,
 * "refusals": [{"target", "reason", "count", and "rule" and "fix" if one would grant it}],
 * "warnings": [text], and "spent" if a budget was}.
 */
json_t *cordon_network_summary(CordonNetwork *network);
