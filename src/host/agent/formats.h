/* Agents' settings files. A name says TOML or YAML; any other is JSON, which may have comments. */
#pragma once

#include "base/json.h"
#include "policy/yaml.h"

/* Returns: an object. */
json_t *cordon_format_parse(const char *name, GBytes *bytes, GError **error);

/* TOML has a line for each value and no [table], so that more such lines can be appended. */
GBytes *cordon_format_write(const char *name, json_t *settings);

/* Text that JSON would read as a number, true or false becomes that. */
json_t *cordon_format_from_yaml(const CordonYaml *node);
