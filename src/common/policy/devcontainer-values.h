/* The kinds of value that devcontainer.json and a feature's file share. */
#pragma once

#include "base/json.h"

/* The keys of the commands that make an environment, in the order that they run. Ends with NULL. */
extern const char *const cordon_create_commands[];
#define CORDON_START_COMMAND "postStartCommand"

typedef struct {
    const char *project;
    char **env;         /* for ${containerEnv:NAME}, which without it stays as it is */
    GPtrArray *ignored; /* nullable: gains each variable that would read the host's */
} CordonVariables;

/* Returns: a copy of the object @settings with its ${variables} filled in. */
json_t *cordon_devcontainer_substitute(json_t *settings, const CordonVariables *variables);

/* Returns: a string, number or switch as text; else NULL. */
char *cordon_devcontainer_text(const json_t *value);

/* Checks the commands, containerEnv and remoteEnv of @settings. */
gboolean cordon_devcontainer_check_values(json_t *settings, GError **error);
/* Checks that @key is missing, null, or of @type. */
gboolean cordon_devcontainer_check_type(const json_t *settings, const char *key, json_type type,
                                        GError **error);
/* Checks that @key, if it is there, maps names to plain values. */
gboolean cordon_devcontainer_check_map(const json_t *settings, const char *key, GError **error);

/* Returns: (nullable): a checked command of any of the three forms, as a line for a shell. */
char *cordon_devcontainer_command(json_t *command);
