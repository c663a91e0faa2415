/* WATCH streams its events, and a watcher keeps them until it is asked. */
#pragma once

#include "sandbox-order.h"

void stream_events(void);
void make_watcher(void);
void ask_watcher(void);
