/* What the commands that take --live say about it. */
#pragma once

#include "client/live.h"

/* Before anything flows. */
void cordon_live_warn(void);

/* Says what a run has carried, and adds "live" to @result. */
void cordon_live_conclude(const CordonLiveTally *tally, json_t *result);

/* Warns, and has the lasting workspace @name kept live in the background. */
gboolean cordon_live_keep(const char *name, GError **error);

/* `cordon sync NAME --live`. Returns: the exit status. */
int cordon_live_follow(const char *name, gboolean json, GError **error);
