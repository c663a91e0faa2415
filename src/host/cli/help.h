#pragma once

#include "cli/command.h"

void cordon_help_overview(const CordonMenu *menu);
void cordon_help_command(const CordonCommand *command);
