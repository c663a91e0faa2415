/* `approve:`, the held paths that the user has approved in advance. */
#pragma once

#include "policy/yaml.h"

/* Adds the patterns of one `approve:` to @globs. */
gboolean cordon_approve_read(GPtrArray *globs, const CordonYaml *node, GError **error);
