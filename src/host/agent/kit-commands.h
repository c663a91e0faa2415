/* Commands and paths in settings, which were written for the host and have to work in the guest. */
#pragma once

#include "agent/kit-scrub.h"

/*
 * @entry is a command, as shell text or a list of words, or an object with "command" and perhaps
 * "args" and "cwd". Brings the user's scripts that it names. Returns: whether it can run.
 */
gboolean cordon_sheet_adapt_command(const CordonKitSheet *sheet, json_t *entry, const char *key);

/* The same for a string that names a file or folder. */
gboolean cordon_sheet_adapt_path(const CordonKitSheet *sheet, json_t *value, const char *key);
