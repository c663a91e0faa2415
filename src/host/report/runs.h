/* The runs in a record: one, and another for each --continue. */
#pragma once

#include "store/workspace.h"

/*
 * Returns: for each, `command`, `started` and, once it is over, `seconds`, `ended`, `status` and
 * `error`. @record is an array of CordonRecordEntry.
 */
json_t *cordon_report_runs(const GPtrArray *record);

/* Returns: each entry that the policy of any of those runs had in its list @key, once. */
json_t *cordon_report_granted(const CordonWorkspace *workspace, const GPtrArray *record,
                              const char *key);
