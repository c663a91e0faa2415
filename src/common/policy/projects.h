/* Which entries under `projects:` in the user's settings concern a project. */
#pragma once

#include "policy/yaml.h"

/* Weakest first. */
typedef enum {
    CORDON_KEY_ABOVE, /* its key matches a folder that the project lies beneath */
    CORDON_KEY_PATTERN,
    CORDON_KEY_EXACT,
    CORDON_KEY_UNRELATED,
} CordonKeyMatch;

typedef struct {
    CordonKeyMatch kind;
    const CordonYaml *settings;
} CordonProjectEntry;

/* Returns: CordonProjectEntry, weakest first. @config and @project may be NULL. */
GArray *cordon_project_entries(const CordonYaml *config, const char *project, GError **error);
