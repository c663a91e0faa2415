/*
 * Where MCP's revisions differ. Up to 2025-11-25 a client says which it speaks once, in
 * `initialize`. From 2026-07-28 each request says so in its "_meta", and stands alone. Nothing is
 * remembered of either, so both may share a connection.
 */
#pragma once

#include "base/json.h"

typedef enum {
    CORDON_MCP_PARSE_ERROR = -32700,
    CORDON_MCP_INVALID_REQUEST = -32600,
    CORDON_MCP_NO_METHOD = -32601,
    CORDON_MCP_INVALID_PARAMS = -32602,
    CORDON_MCP_UNSUPPORTED_VERSION = -32022
} CordonMcpCode;

json_t *cordon_mcp_error(CordonMcpCode code, const char *message);

/* Whether @request is of the newer kind. */
gboolean cordon_mcp_stands_alone(const json_t *request);
/* For such a request. Returns: (nullable): the error that its "_meta" deserves. */
json_t *cordon_mcp_check_meta(const json_t *request);
/* Adds what the result of such a request must have. */
void cordon_mcp_complete(json_t *result);

/* The results of `initialize` and `server/discover`. */
json_t *cordon_mcp_initialize(const json_t *params);
json_t *cordon_mcp_discover(void);

/* Returns: @result, which now says that it may be cached. */
json_t *cordon_mcp_cacheable(json_t *result);
