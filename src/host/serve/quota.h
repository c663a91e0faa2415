/* How many machines clients may have, and how fast they may start them. Thread-safe. */
#pragma once

#include <glib.h>

typedef struct CordonQuota CordonQuota;

CordonQuota *cordon_quota_new(guint most_running);

/* Counts what is there already, or with -1 what has gone, whatever the limits. */
void cordon_quota_count(CordonQuota *quota, int running, int kept);
/* Counts as many more, and one start, unless that would pass a limit. */
gboolean cordon_quota_take(CordonQuota *quota, int running, int kept, GError **error);

/* Around the start of a machine. Too many at once would each be late, so the rest wait. */
void cordon_quota_enter(CordonQuota *quota);
void cordon_quota_leave(CordonQuota *quota);
