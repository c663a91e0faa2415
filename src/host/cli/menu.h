#pragma once

#include "cli/command.h"

/* For main() alone. A command that lists the others finds this in its arguments. */
extern const CordonMenu cordon_menu;
