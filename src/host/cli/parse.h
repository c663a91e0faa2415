#pragma once

#include "cli/command.h"

/* Parses argv, which starts at the command's name, and runs the command. */
int cordon_parse_and_run(const CordonMenu *menu, const CordonCommand *command, char **argv,
                         GError **error);
