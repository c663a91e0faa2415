#pragma once

#include "cli/show.h"

/* Opens each file that @screen would show in the tool that @command runs, one after the other. */
gboolean cordon_difftool_show(CordonScreen *screen, const CordonChanges *changes,
                              const char *command, GError **error);
