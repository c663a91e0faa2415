/* Having git compare the numbered files of a change set, and reading its output by lines. */
#pragma once

#include "changes/changes.h"

typedef struct {
    const char *start, *end;
} CordonSpan;

/* Returns: what `git diff @format @old @new` prints, which can be larger than memory. */
GBytes *cordon_compare(const CordonChanges *changes, const char *scratch, const char *format,
                       const char *old, const char *new, GError **error);
/* The same for the old side of @from and the new side of @to. */
GBytes *cordon_compare_sides(const CordonChanges *changes, const char *scratch, const char *format,
                             const CordonChange *from, const CordonChange *to, GError **error);

/* Returns: the set's files, indexed by their numbers. */
CordonChange **cordon_compare_index(const CordonChanges *changes);

CordonSpan cordon_span_of(GBytes *bytes);
/* Takes the first line, newline included, off @rest. */
CordonSpan cordon_span_take_line(CordonSpan *rest);
gboolean cordon_span_starts_with(CordonSpan span, const char *prefix);
