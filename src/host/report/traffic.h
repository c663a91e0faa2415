/* The report's account of the record: traffic by host and over time, secrets, tokens, events. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* @record is an array of CordonRecordEntry. */
void cordon_page_traffic(GString *page, const GPtrArray *record);
void cordon_page_secrets(GString *page, const GPtrArray *record, const json_t *policy);
void cordon_page_tokens(GString *page, const GPtrArray *record);
void cordon_page_events(GString *page, const GPtrArray *record);
