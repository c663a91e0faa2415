/* The report's account of the record: traffic by host and over time, secrets, tokens, events. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* @record is an array of CordonRecordEntry. */
void cordon_page_traffic(GString *page, const GPtrArray *record);
/* @secrets are the bindings that were granted, as a policy describes them. */
void cordon_page_secrets(GString *page, const GPtrArray *record, const json_t *secrets);
void cordon_page_tokens(GString *page, const GPtrArray *record);
void cordon_page_events(GString *page, const GPtrArray *record);

/* Returns: the same as data: the lists `hosts`, `secrets` and `models`, and their totals. */
json_t *cordon_report_traffic(const GPtrArray *record, const json_t *secrets);
