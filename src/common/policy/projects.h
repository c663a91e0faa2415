/* Which entries under `projects:` in the user's settings concern a project. */
#pragma once

#include "policy/yaml.h"

/* Weakest first. */
typedef enum {
    CORDON_ENTRY_ABOVE, /* its key matches a folder that the project lies beneath */
    CORDON_ENTRY_PATTERN,
    CORDON_ENTRY_EXACT,
    CORDON_ENTRY_UNRELATED,
} CordonEntryKind;

typedef struct {
    CordonEntryKind kind;
    const CordonYaml *settings;
} CordonProjectEntry;

/* Returns: CordonProjectEntry, weakest first. @config and @project may be NULL. */
GArray *cordon_project_entries(const CordonYaml *config, const char *project, GError **error);
