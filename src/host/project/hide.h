/* Stops a run whose `hide` would let in what it was meant to keep out. */
#pragma once

#include "project/contents.h"

/* @contents are those of @policy, which gains a notice about patterns that match nothing. */
gboolean cordon_hide_check_contents(CordonPolicy *policy, const CordonContents *contents,
                                    GError **error);
/* The same for a caller that has not listed the project. */
gboolean cordon_hide_check(CordonPolicy *policy, GError **error);
