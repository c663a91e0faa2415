/* The one way that text gets into the report. */
#pragma once

#include <glib.h>

/*
 * Appends @markup, which must be a literal. It knows %s, %lld and %%. Every %s is escaped, with its
 * hidden characters spelled out, so it is safe as text and inside a quoted attribute. NULL is "".
 */
void cordon_html(GString *page, const char *markup, ...) G_GNUC_PRINTF(2, 3);
void cordon_html_bytes(GString *page, const char *bytes, gsize size);

/* "850 ms", "4.2 s", "3 min 10 s" */
char *cordon_page_duration(gint64 microseconds);
