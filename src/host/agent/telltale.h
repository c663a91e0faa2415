/*
 * Signs of a credential in settings, beyond the providers' prefixes that project/scanner.h knows.
 * A setting that is wrongly left out is named and costs little, so these lean toward finding one.
 */
#pragma once

#include <glib.h>

/* Whether a variable, header or option of this name holds one. */
gboolean cordon_telltale_name(const char *name);

/* A password in a URL, or a literal value given to such a name. */
gboolean cordon_telltale_in_text(const char *text);
/* The same, or a word that no person chose. For commands, URLs and variables. */
gboolean cordon_telltale_in_value(const char *text);
/*
 * In a script, a settings file or a document's front matter. These name keys and tokens all the
 * time, so here it takes both the name and such a word.
 */
gboolean cordon_telltale_in_file(const char *path, const char *text);

/* Whether the file at @path is one, by its name or its first line. */
gboolean cordon_is_script(const char *path);
