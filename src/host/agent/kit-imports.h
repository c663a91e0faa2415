/* Instructions, and the files that they import with @PATH. */
#pragma once

#include "agent/kit.h"

/* Adds the file or folder at @path of the home folder, and all that its files import. */
void cordon_kit_add_instructions(CordonKit *kit, const char *path);

/* Notes each host file that @text, of the project's @name, imports. None of them is brought. */
void cordon_kit_note_imports(CordonKit *kit, const char *name, const char *text);
