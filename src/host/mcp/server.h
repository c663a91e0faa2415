/* The Model Context Protocol over standard input and output: one JSON-RPC message a line. */
#pragma once

#include "client/session.h"

typedef struct CordonMcp CordonMcp;

CordonMcp *cordon_mcp_new(void);
void cordon_mcp_free(CordonMcp *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonMcp, cordon_mcp_free)

/*
 * Answers `server/discover` until another message comes, which is left for cordon_mcp_serve(). A
 * client may start a server just to ask that, and kill it. Returns: FALSE if input ended first.
 */
gboolean cordon_mcp_await_client(CordonMcp *server);

/* Serves until input ends or @stop_fd is readable, then cancels the calls in progress. */
void cordon_mcp_serve(CordonMcp *server, const CordonSession *session, int stop_fd);
