/* The guest's side of an EXEC's control stream stops here. Only a CordonExitReport goes on. */
#pragma once

#include "wire/loop.h"

/*
 * Returns: the sink for that stream, or -1. Once an EXIT, anything else or the end has come out of
 * it, the decoder answers on the socket @client, which it borrows, and frees itself.
 */
int cordon_exit_decoder_start(CordonLoop *loop, int client);
