/* Building the object that cordon_network_summary() returns. */
#pragma once

#include <jansson.h>

json_t *cordon_summary_new(void);
/* Takes note of a "connection" or "request" entry of the record. */
void cordon_summary_add_entry(json_t *summary, const json_t *entry);
void cordon_summary_set_totals(json_t *summary, const json_t *totals);
