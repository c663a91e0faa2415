/* Having git compare copies of a change set's files, and reading its output by lines. */
#pragma once

#include "changes/changes.h"

typedef struct {
    const char *start, *end;
} CordonSpan;

/* Whether it is small enough to be compared in one run with all the others. */
gboolean cordon_compare_is_small(const CordonChange *change);

/* Copies the sides of the small changes to @scratch/old/N and @scratch/new/N. */
gboolean cordon_compare_lay_out(const CordonChanges *changes, const char *scratch, GError **error);
/* Returns: what `git diff @format` prints for those, which can be larger than memory. */
GBytes *cordon_compare_small(const char *scratch, const char *format, GError **error);
/* The same for the old side of @from and the new side of @to. Either may be NULL. */
GBytes *cordon_compare_sides(const CordonChanges *changes, const char *scratch, const char *format,
                             const CordonChange *from, const CordonChange *to, GError **error);

/* Returns: the set's files, indexed by their numbers. */
CordonChange **cordon_compare_index(const CordonChanges *changes);

CordonSpan cordon_span_of(GBytes *bytes);
/* Takes the first line, newline included, off @rest. */
CordonSpan cordon_span_take_line(CordonSpan *rest);
gboolean cordon_span_starts_with(CordonSpan span, const char *prefix);
