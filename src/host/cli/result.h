/* Outcomes for scripts: the file that --result names, and what --json prints. */
#pragma once

#include "base/json.h"
#include "changes/changes.h"

/* Fails if @path could not be written, which is best known before the run. */
gboolean cordon_result_check(const char *path, GError **error);
gboolean cordon_result_save(const char *path, json_t *result, GError **error);

/* Prints the @outcome of a command for --json, with the notices that came on the way. */
void cordon_result_print(json_t *outcome);

/* Adds to @outcome what the closing lines say of @changes (nullable), beyond counts and paths. */
void cordon_result_add_details(json_t *outcome, const CordonChanges *changes);

/* Whether @path names one of this process's descriptors, and no file. */
gboolean cordon_result_is_stream(const char *path);
