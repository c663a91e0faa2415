#include "batch/local.h"

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum {
    TICK_MS = 1000
};

typedef struct {
    const CordonBatchEntry *entry;
    GPid pid;
    int alive; /* a pipe that ends when the process does */
} Job;

typedef struct {
    const CordonBatch *batch;
    guint limit; /* or 0 */
    CordonAllowance all, used;
    GArray *jobs;
    guint next; /* among the entries */
} Pool;

/* A task that is too large for the host still gets its turn, alone: guests seldom fill memory. */
static gboolean fits(CordonAllowance all, CordonAllowance used, CordonAllowance need)
{
    return used.cpus == 0 ||
           (used.cpus + need.cpus <= all.cpus && used.memory + need.memory <= all.memory);
}

guint cordon_batch_local_width(const CordonBatch *batch)
{
    CordonAllowance all = cordon_os_allowance(), used = { 0 };
    guint width = 0;

    for (guint i = 0; i < batch->entries->len; i++) {
        const CordonBatchEntry *entry = &g_array_index(batch->entries, CordonBatchEntry, i);

        if (entry->due && !fits(all, used, entry->need))
            break;
        used.cpus += entry->need.cpus;
        used.memory += entry->need.memory;
        width += entry->due;
    }
    return width;
}

static gboolean start(Pool *pool, const CordonBatchEntry *entry, GError **error)
{
    int ends[2];

    if (cordon_os_pipe(ends, 0) < 0)
        return cordon_fail_errno(error, "cannot start another task; lower --jobs");

    cordon_autofd int ours = ends[0], theirs = ends[1];
    Job job = { entry,
                cordon_batch_spawn(pool->batch->orders, entry->offset, NULL, theirs, error) };
    if (job.pid < 0)
        return FALSE;
    job.alive = g_steal_fd(&ours);
    g_array_append_val(pool->jobs, job);
    pool->used.cpus += entry->need.cpus;
    pool->used.memory += entry->need.memory;
    return TRUE;
}

static gboolean fill(Pool *pool, GError **error)
{
    for (; pool->next < pool->batch->entries->len; pool->next++) {
        const CordonBatchEntry *entry =
            &g_array_index(pool->batch->entries, CordonBatchEntry, pool->next);

        if (!entry->due)
            continue;
        if (pool->limit > 0 ? pool->jobs->len >= pool->limit
                            : !fits(pool->all, pool->used, entry->need))
            break;
        if (!start(pool, entry, error))
            return FALSE;
    }
    return TRUE;
}

static const CordonBatchEntry *reap(Pool *pool, guint index)
{
    Job job = g_array_index(pool->jobs, Job, index);

    cordon_wait(job.pid);
    close(job.alive);
    pool->used.cpus -= job.entry->need.cpus;
    pool->used.memory -= job.entry->need.memory;
    g_array_remove_index(pool->jobs, index);
    return job.entry;
}

static void await(Pool *pool, const CordonBatchWatcher *watcher)
{
    guint count = pool->jobs->len;
    g_autofree struct pollfd *waits = g_new(struct pollfd, count + 1);

    for (guint i = 0; i < count; i++)
        waits[i] = (struct pollfd){ g_array_index(pool->jobs, Job, i).alive, POLLIN };
    waits[count] = (struct pollfd){ watcher->wake, POLLIN };
    poll(waits, count + 1, TICK_MS);
    for (guint i = count; i-- > 0;) {
        if (waits[i].revents != 0)
            watcher->ended(reap(pool, i), watcher->data);
    }
}

gboolean cordon_batch_local_run(const CordonBatch *batch, guint jobs,
                                const CordonBatchWatcher *watcher, GError **error)
{
    g_autoptr(GArray) running = g_array_new(FALSE, FALSE, sizeof(Job));
    Pool pool = { .batch = batch, .limit = jobs, .all = cordon_os_allowance(), .jobs = running };
    gboolean ok = TRUE;

    /* When no more can be started, those that have been are still seen out. */
    while (watcher->tick(watcher->data) == CORDON_BATCH_GO_ON) {
        ok = ok && fill(&pool, error);
        if (running->len == 0)
            break;
        await(&pool, watcher);
    }
    for (guint i = 0; i < running->len; i++)
        kill(g_array_index(running, Job, i).pid, SIGKILL);
    while (running->len > 0)
        reap(&pool, running->len - 1);
    unlink(batch->orders);
    return ok;
}
