#include "serve/quota.h"

#include "base/mutex.h"
#include "serve/bounds.h"
#include "serve/fault.h"

struct CordonQuota {
    GMutex lock;
    GCond room;
    int most_running, running, kept;
    guint starting;
    gint64 paid_until; /* each start moves it on by its share of a minute */
};

CordonQuota *cordon_quota_new(guint most_running)
{
    CordonQuota *quota = g_new0(CordonQuota, 1);

    g_mutex_init(&quota->lock);
    g_cond_init(&quota->room);
    quota->most_running = (int)most_running;
    return quota;
}

void cordon_quota_count(CordonQuota *quota, int running, int kept)
{
    CORDON_HOLD(&quota->lock);

    quota->running += running;
    quota->kept += kept;
}

gboolean cordon_quota_take(CordonQuota *quota, int running, int kept, GError **error)
{
    CORDON_HOLD(&quota->lock);
    gint64 now = g_get_monotonic_time();
    gint64 paid = MAX(quota->paid_until, now) + G_TIME_SPAN_MINUTE / CORDON_SERVE_STARTS_A_MINUTE;

    if (running > 0 && quota->running + running > quota->most_running)
        return cordon_refuse(error, CORDON_FAULT_LIMIT,
                             "the limit of %d running sandboxes is reached; kill or pause one, or "
                             "start the server with a higher --max-sandboxes",
                             quota->most_running);
    if (kept > 0 && quota->kept + kept > quota->most_running * CORDON_SERVE_KEPT_PER_RUNNING)
        return cordon_refuse(error, CORDON_FAULT_LIMIT,
                             "%d sandboxes and snapshots are kept; delete one, or start the server "
                             "with a higher --max-sandboxes",
                             quota->kept);
    if (paid > now + G_TIME_SPAN_MINUTE)
        return cordon_refuse(error, CORDON_FAULT_LIMIT,
                             "more than %d sandboxes were started in a minute; try again",
                             CORDON_SERVE_STARTS_A_MINUTE);
    quota->paid_until = paid;
    quota->running += running;
    quota->kept += kept;
    return TRUE;
}

void cordon_quota_enter(CordonQuota *quota)
{
    CORDON_HOLD(&quota->lock);

    while (quota->starting >= 2 * g_get_num_processors())
        g_cond_wait(&quota->room, &quota->lock);
    quota->starting++;
}

void cordon_quota_leave(CordonQuota *quota)
{
    CORDON_HOLD(&quota->lock);

    quota->starting--;
    g_cond_signal(&quota->room);
}
