/* Finding the undo journals of a project. apply/place.h says how they lie. */
#pragma once

#include "base/json.h"

char *cordon_journal_key(const char *project);

/* Returns: the folders of the complete journals, oldest first. */
GPtrArray *cordon_journal_list(const char *key, GError **error);

json_t *cordon_journal_load(const char *folder, GError **error);

char *cordon_journal_project(const json_t *facts);
