/* Sending a request that has been granted, and relaying its response. */
#pragma once

#include "gateway/exchange.h"

void cordon_forward(CordonExchange *exchange);
