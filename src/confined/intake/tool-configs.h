/* Tools that find their configuration by its name, where that configuration is code. */
#pragma once

#include <glib.h>

typedef struct {
    const char *program, *stem;
    gboolean nested; /* looked for beside each file that it is given, so in any folder */
} CordonToolConfig;

/* Each of these ends with a NULL. */
extern const CordonToolConfig cordon_tool_configs[];
extern const char *const cordon_tool_config_suffixes[];

gboolean cordon_tool_config_has_stem(const char *path, const char *stem);
/* Whether @path is a linter's configuration that is code, and that it finds in any folder. */
gboolean cordon_tool_config_is_nested(const char *path);
