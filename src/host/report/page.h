/* The parts of the report, and the one way that text gets into it. */
#pragma once

#include "changes/changes.h"

/*
 * Appends @markup, which must be a literal. It knows %s, %lld and %%. Every %s is escaped, with its
 * hidden characters spelled out, so it is safe as text and inside a quoted attribute. NULL is "".
 */
void cordon_html(GString *page, const char *markup, ...) G_GNUC_PRINTF(2, 3);
void cordon_html_bytes(GString *page, const char *bytes, gsize size);

/* Returns: when a record's entry was made, in microseconds since the epoch; 0 if it does not say.
 */
gint64 cordon_page_time(const json_t *entry);
/* "850 ms", "4.2 s", "3 min 10 s" */
char *cordon_page_duration(gint64 microseconds);
gboolean cordon_page_is(const json_t *entry, const char *key, const char *value);

void cordon_page_held(GString *page, const CordonChanges *changes);
gboolean cordon_page_changes(GString *page, const CordonChanges *changes, GError **error);

/* @record is the array of entries. */
void cordon_page_traffic(GString *page, json_t *record);
void cordon_page_secrets(GString *page, json_t *record, const json_t *policy);
void cordon_page_tokens(GString *page, json_t *record);
void cordon_page_events(GString *page, json_t *record);
