/* Packing a project into the two read-only disks that a guest gets. */
#pragma once

#include "changes/base.h"
#include "policy/policy.h"

/*
 * Writes both packs and base/ (see base.h) beneath the folder @workspace, replacing any that are
 * there. The project is "project/" on each disk, and policy->ro[N] is "ro/N/"; stack the run pack
 * on the cached one for both. Unless @quiet, says in a line what was left out.
 *
 * Cached packs are kept in CACHE/packs, all of which may be deleted at any time.
 */
gboolean cordon_project_pack(const char *root, const CordonPolicy *policy, const char *workspace,
                             gboolean quiet, GError **error);
