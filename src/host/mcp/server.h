/* The Model Context Protocol over standard input and output: one JSON-RPC message a line. */
#pragma once

#include "client/session.h"

/* Serves until input ends or @stop_fd is readable, then cancels the calls in progress. */
void cordon_mcp_serve(const CordonSession *session, int stop_fd);
