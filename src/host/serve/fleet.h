/* All the sandboxes and snapshots of one server. A client can name no other workspace. */
#pragma once

#include "serve/sandbox.h"

typedef struct CordonFleet CordonFleet;

/* Takes over those in the folder of @site, which must outlast it. */
CordonFleet *cordon_fleet_open(const CordonSandboxSite *site, GError **error);
const CordonTerms *cordon_fleet_terms(const CordonFleet *fleet);

/* Returns: references to the snapshots, or to the sandboxes, that have not gone. */
GPtrArray *cordon_fleet_list(CordonFleet *fleet, gboolean snapshots);
/* @inward says which error a missing one gets. */
CordonSandbox *cordon_fleet_find(CordonFleet *fleet, const char *id, gboolean inward,
                                 GError **error);
/* By its ID or its name. Returns: (nullable). */
CordonSandbox *cordon_fleet_find_snapshot(CordonFleet *fleet, const char *name);

/*
 * Makes a sandbox or a snapshot, fresh or as a copy of @source (nullable). If @facts has an
 * "idempotencyKey" that another has, returns that one, or fails if its "request" was another.
 */
CordonSandbox *cordon_fleet_make(CordonFleet *fleet, const json_t *facts, CordonSandbox *source,
                                 GError **error);

/* Before a call that may resume @sandbox by itself. */
void cordon_fleet_make_room(CordonFleet *fleet, CordonSandbox *sandbox);

/* As cordon_sandbox_connect(), but it looks for room before it is refused. */
gboolean cordon_fleet_connect(CordonFleet *fleet, CordonSandbox *sandbox, gint64 seconds,
                              gboolean boot, gboolean *resumed, GError **error);

/* Starts on whatever has timed out, and returns at once. */
void cordon_fleet_sweep(CordonFleet *fleet);
