/* What an MCP client may do. No tool grants, applies or approves anything. */
#pragma once

#include "base/json.h"
#include "client/session.h"

typedef struct {
    const CordonSession *session;
    const json_t *arguments;
    int cancel_fd;
} CordonToolCall;

typedef struct CordonTool CordonTool;

json_t *cordon_tools_list(void);
const CordonTool *cordon_tool_find(const char *name);

/* Blocks. Returns: the result of tools/call, in which a failure is "isError". */
json_t *cordon_tool_call(const CordonTool *tool, const CordonToolCall *call);

/* Such a result for a failure that came before the call. */
json_t *cordon_tool_failure(const GError *error);
