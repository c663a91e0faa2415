/* Keeping a project's cached pack fit for reuse. Private to this module. */
#pragma once

#include "project/contents.h"

/*
 * Leaves contents->cached holding nothing that this run may not see, rebuilding it if need be, and
 * marks the entries that it has as they are now. Returns: those of its items (CordonItem) whose
 * path no longer goes in.
 */
GPtrArray *cordon_cache_update(CordonContents *contents, GError **error);
