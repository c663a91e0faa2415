/* Holding a command. Its output has a thread of its own, since a listener may stall that. */
#pragma once

#include "sandbox-order.h"

void start_command(void);
void ask_command(void);
void list_commands(void);
