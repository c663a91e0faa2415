/* The user's MCP servers. A project's own are in its files, which are never read here. */
#pragma once

#include "agent/kit-scrub.h"

/* Fits the @server at @key for the guest. Returns: whether it comes. */
gboolean cordon_sheet_adapt_server(const CordonKitSheet *sheet, json_t *server, const char *key);
