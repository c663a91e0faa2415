/* Building the object that cordon_network_summary() returns. */
#pragma once

#include "store/record-entry.h"

json_t *cordon_summary_new(void);
/* Takes note of an entry of the record. */
/* Returns: whether it is a refusal that the summary did not have. */
gboolean cordon_summary_add_entry(json_t *summary, const CordonRecordEntry *entry);
/* The gateway's totals replace this count, unless it dies before it can send them. */
void cordon_summary_count_request(json_t *summary);
void cordon_summary_set_totals(json_t *summary, const json_t *totals);
