/* The file that --result names. */
#pragma once

#include "base/json.h"

/* Fails if @path could not be written, which is best known before the run. */
gboolean cordon_result_check(const char *path, GError **error);
gboolean cordon_result_save(const char *path, json_t *result, GError **error);
