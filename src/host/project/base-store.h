/* Writing down how a project went in, for base.h to answer from. */
#pragma once

#include "changes/base.h"
#include "project/contents.h"

/* Makes the workspace's base/ folder anew. */
gboolean cordon_base_create(const char *workspace, const CordonContents *contents, GError **error);

/* Replaces the boundary with that of @inventory. */
gboolean cordon_base_update_boundary(const char *workspace, const CordonInventory *inventory,
                                     GError **error);
