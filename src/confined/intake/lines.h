/* Texts as sets of lines, to tell whose lines are still in a file. */
#pragma once

#include <glib.h>

/* Whether the two differ only in carriage returns before their newlines. */
gboolean cordon_lines_equal(GBytes *a, GBytes *b);

/*
 * Whether @own has lines that @committed lacks and that were in @given, and @now has none of them,
 * nor a close likeness of one. White space does not count, nor do short lines beside longer ones.
 */
gboolean cordon_lines_all_lost(GBytes *committed, GBytes *own, GBytes *given, GBytes *now);

/* Whether @own adds lines to @committed or takes some away, and @now does all of that too. */
gboolean cordon_lines_all_kept(GBytes *committed, GBytes *own, GBytes *now);
