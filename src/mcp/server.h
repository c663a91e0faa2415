/* The Model Context Protocol over standard input and output: one JSON-RPC message a line. */
#pragma once

#include "workspace/session.h"

/* Called on the serving thread before each tool call. Returns: (transfer none). */
typedef CordonSession *(*CordonMcpConnect)(gpointer data, GError **error);

/* Serves until input ends or @stop_fd is readable, then cancels the calls in progress. */
void cordon_mcp_serve(CordonMcpConnect connect, gpointer data, int stop_fd);
