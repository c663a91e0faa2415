/*
 * Where agents keep a remote MCP server's tokens. Each function notes why it fails, and the server
 * at @key then stays out.
 */
#pragma once

#include "agent/kit-scrub.h"

/* Returns: @text with the host's variables and files in the place of its references, or NULL. */
char *cordon_mcp_expand(const CordonKitSheet *sheet, const char *key, const char *text);

/* Moves the headers out of @fields: into @tokens if they are secret, and else into @headers. */
gboolean cordon_mcp_take_headers(const CordonKitSheet *sheet, const char *key, json_t *fields,
                                 json_t *headers, json_t *tokens);

/* Adds to @tokens a password in @uri, or the access token of the agent's own sign-in there. */
gboolean cordon_mcp_take_login(const CordonKitSheet *sheet, const char *key, json_t *server,
                               GUri *uri, json_t *tokens);
