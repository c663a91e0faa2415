#include "batch/slurm.h"

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/process.h"
#include "base/text.h"
#include "batch/courier.h"
#include "batch/results.h"
#include "batch/slurm-tools.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#define MARK "slurm" /* the jobs' name, for as long as any may be queued */
#define NAME_PREFIX "cordon-"
#define COURIER ".env"

enum {
    TICK_MS = 1000,
    LOOK_EVERY_S = 30,    /* at most: the controller serves everyone */
    ELEMENTS_PER_JOB = 10 /* with --jobs: enough to even out the shares, and few to queue */
};

/* Element e of n has the tasks e, e + n, and so on. */
typedef struct {
    CordonAllowance need;
    GPtrArray *entries;
    guint elements;
    guint *next; /* for each element, the first of its tasks that has not been seen to end */
} Array;

static void array_free(gpointer data)
{
    Array *array = data;

    g_ptr_array_unref(array->entries);
    g_free(array->next);
    g_free(array);
}

static Array *find_array(GPtrArray *arrays, CordonAllowance need)
{
    for (guint i = 0; i < arrays->len; i++) {
        Array *array = arrays->pdata[i];

        if (array->need.cpus == need.cpus && array->need.memory == need.memory)
            return array;
    }
    g_ptr_array_add(arrays, g_memdup2(&(Array){ need, g_ptr_array_new() }, sizeof(Array)));
    return arrays->pdata[arrays->len - 1];
}

static GPtrArray *make_arrays(const CordonBatch *batch, guint limit)
{
    GPtrArray *arrays = g_ptr_array_new_with_free_func(array_free);

    for (guint i = 0; i < batch->entries->len; i++) {
        CordonBatchEntry *entry = &g_array_index(batch->entries, CordonBatchEntry, i);

        if (entry->due)
            g_ptr_array_add(find_array(arrays, entry->need)->entries, entry);
    }
    for (guint i = 0; i < arrays->len; i++) {
        Array *array = arrays->pdata[i];
        guint count = array->entries->len;

        array->elements = CLAMP((guint64)count * limit / batch->n_due, 1, count);
        array->next = g_new(guint, array->elements);
        for (guint e = 0; e < array->elements; e++)
            array->next[e] = e;
    }
    return arrays;
}

/* It has only numbers and the pad in it. Paths come in variables, so none can be read as code. */
static GString *write_script(const Array *array, const char *pad)
{
    GString *script = g_string_new("#!/bin/sh\n"
                                   "exec >>\"$CORDON_BATCH_LOG\" 2>&1\n"
                                   "case $SLURM_ARRAY_TASK_ID in\n");

    for (guint e = 0; e < array->elements; e++) {
        g_string_append_printf(script, "%u) set --", e);
        for (guint i = e; i < array->entries->len; i += array->elements)
            g_string_append_printf(script, " %" G_GINT64_FORMAT,
                                   ((CordonBatchEntry *)array->entries->pdata[i])->offset);
        g_string_append(script, " ;;\n");
    }
    g_string_append_printf(script,
                           "esac\n"
                           "exec \"$CORDON_BATCH_PROGRAM\" " CORDON_BATCH_SHARE_COMMAND
                           " \"$CORDON_BATCH_ORDERS\" \"$@\" <<'.'\n%s\n.\n",
                           pad);
    return script;
}

static GStrv name_paths(const CordonBatch *batch)
{
    g_autofree char *program = cordon_os_self_path();
    g_autofree char *log = cordon_results_own_path(batch->results, "slurm.log");
    GStrv env = g_environ_setenv(NULL, "CORDON_BATCH_PROGRAM", program, TRUE);

    env = g_environ_setenv(env, "CORDON_BATCH_ORDERS", batch->orders, TRUE);
    return g_environ_setenv(env, "CORDON_BATCH_LOG", log, TRUE);
}

typedef struct {
    const CordonBatch *batch;
    const char *name, *pad;
    guint jobs;
    char *last; /* the id of the latest array */
} Submission;

static gboolean submit(Submission *submission, const Array *array, GError **error)
{
    g_autoptr(GString) script = write_script(array, submission->pad);
    g_auto(GStrv) env = name_paths(submission->batch);
    guint jobs = submission->jobs;
    g_autofree char *range = jobs > 0 ? g_strdup_printf("0-%u%%%u", array->elements - 1, jobs)
                                      : g_strdup_printf("0-%u", array->elements - 1);
    g_autofree char *cpus = g_strdup_printf("%" G_GUINT64_FORMAT, (guint64)array->need.cpus);
    g_autofree char *memory =
        g_strdup_printf("%" G_GUINT64_FORMAT "M", (guint64)array->need.memory >> 20);
    /* Slurm's limit is on one array, so under a limit they take turns. */
    g_autofree char *after = jobs > 0 && submission->last != NULL
                                 ? g_strconcat("--dependency=afterany:", submission->last, NULL)
                                 : NULL;
    g_autofree char *id = cordon_slurm_call(
        CORDON_STRV("sbatch", "--parsable", "--requeue", "--export=ALL", "--chdir=/",
                    "--output=/dev/null", "--error=/dev/null", "--nodes=1", "--ntasks=1",
                    "--job-name", submission->name, "--array", range, "--cpus-per-task", cpus,
                    "--mem", memory, after),
        (const char *const *)env, script->str, error);

    if (id == NULL)
        return FALSE;
    g_free(submission->last);
    submission->last = g_strndup(id, strspn(id, G_CSET_DIGITS));
    cordon_tell("Slurm job %s has %u task%s in %u element%s", submission->last, array->entries->len,
                cordon_text_plural(array->entries->len), array->elements,
                cordon_text_plural(array->elements));
    return TRUE;
}

/* Until the jobs are @over only each element's next task can end, so a look costs no more. */
static void notice_results(const CordonBatch *batch, const GPtrArray *arrays, gboolean over,
                           const CordonBatchWatcher *watcher)
{
    /* Opening the folder has NFS forget which names were missing from it. */
    cordon_autofd int folder G_GNUC_UNUSED = open(batch->results, O_RDONLY | O_CLOEXEC);

    for (guint i = 0; arrays != NULL && i < arrays->len; i++) {
        const Array *array = arrays->pdata[i];

        for (guint *next = array->next; next < array->next + array->elements; next++) {
            for (; *next < array->entries->len; *next += array->elements) {
                const CordonBatchEntry *entry = array->entries->pdata[*next];

                if (cordon_results_has(batch->results, entry->name))
                    watcher->ended(entry, watcher->data);
                else if (!over)
                    break;
            }
        }
    }
}

/* A controller that does not answer may be restarting, and the jobs go on meanwhile. */
static gboolean is_queued(const char *name, char **told)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *obstacle = NULL;
    gboolean queued;
    gboolean answered = cordon_slurm_look(name, &queued, &obstacle, &error);
    const char *news = answered ? obstacle : error->message;

    if (news != NULL && g_strcmp0(news, *told) != 0) {
        cordon_tell("waiting for Slurm: %s", news);
        g_free(*told);
        *told = g_strdup(news);
    }
    return queued || !answered;
}

static void clean_up(const CordonBatch *batch)
{
    g_autofree char *courier = g_strconcat(batch->orders, COURIER, NULL);

    unlink(courier);
    unlink(batch->orders);
}

static gboolean forget(const CordonBatch *batch, GError **error)
{
    g_autofree char *mark = cordon_results_own_path(batch->results, MARK);

    clean_up(batch);
    return cordon_remove_tree(mark, error);
}

/* The mark stays, so that the next batch waits until the jobs have really gone. */
static gboolean cancel(const CordonBatch *batch, const char *name, GError **error)
{
    g_autofree char *said =
        cordon_slurm_call(CORDON_STRV("scancel", "--name", name), NULL, NULL, error);

    clean_up(batch);
    if (said == NULL)
        g_prefix_error(error, "the jobs may go on until you run `scancel --name %s`: ", name);
    return said != NULL;
}

/* @arrays is NULL for an earlier batch's jobs. */
static gboolean follow(const CordonBatch *batch, const char *name, const GPtrArray *arrays,
                       const CordonBatchWatcher *watcher, GError **error)
{
    g_autofree char *told = NULL;
    gint64 began = g_get_monotonic_time(), next_look = began;
    CordonBatchWish wish;

    while ((wish = watcher->tick(watcher->data)) == CORDON_BATCH_GO_ON) {
        gint64 now = g_get_monotonic_time();

        if (now >= next_look) {
            gboolean over = !is_queued(name, &told);

            notice_results(batch, arrays, over, watcher);
            if (over)
                return forget(batch, error);
            next_look = now + MIN((now - began) / 20, LOOK_EVERY_S * G_TIME_SPAN_SECOND);
        }
        poll(&(struct pollfd){ watcher->wake, POLLIN }, 1, TICK_MS);
    }
    return wish == CORDON_BATCH_LEAVE || cancel(batch, name, error);
}

/* Whatever jobs it names may be cancelled. */
static char *read_mark(const char *mark, GError **error)
{
    g_autofree char *name = NULL;

    if (!g_file_get_contents(mark, &name, NULL, error))
        return NULL;
    if (g_regex_match_simple("^" NAME_PREFIX "[0-9a-f]{16}$", name, G_REGEX_RAW, 0))
        return g_steal_pointer(&name);
    cordon_fail(error, "it names no job of cordon's");
    return NULL;
}

gboolean cordon_batch_slurm_find_earlier(const CordonBatch *batch, char **name, GError **error)
{
    g_autofree char *mark = cordon_results_own_path(batch->results, MARK);
    g_autofree char *found = NULL, *obstacle = NULL;
    gboolean queued;

    if (cordon_is_missing(mark))
        return TRUE;
    if ((found = read_mark(mark, error)) == NULL ||
        !cordon_slurm_look(found, &queued, &obstacle, error)) {
        g_prefix_error(error,
                       "cannot tell whether Slurm still runs an earlier batch here; if it "
                       "does not, delete %s: ",
                       mark);
        return FALSE;
    }
    if (!queued)
        return forget(batch, error);
    *name = g_steal_pointer(&found);
    return TRUE;
}

gboolean cordon_batch_slurm_await(const CordonBatch *batch, const char *name,
                                  const CordonBatchWatcher *watcher, GError **error)
{
    cordon_tell("waiting for the Slurm jobs named %s, which an earlier batch left at work", name);
    return follow(batch, name, NULL, watcher, error);
}

static gboolean submit_all(const CordonBatch *batch, const char *name, const GPtrArray *arrays,
                           guint jobs, GError **error)
{
    g_autofree char *mark = cordon_results_own_path(batch->results, MARK);
    g_autofree char *courier = g_strconcat(batch->orders, COURIER, NULL);
    g_autofree char *pad = cordon_courier_send(courier, error);
    Submission submission = { batch, name, pad, jobs };
    gboolean ok = pad != NULL && cordon_write_file(mark, name, strlen(name), error);

    for (guint i = 0; ok && i < arrays->len; i++)
        ok = submit(&submission, arrays->pdata[i], error);
    g_free(submission.last);
    return ok;
}

gboolean cordon_batch_slurm_run(const CordonBatch *batch, guint jobs,
                                const CordonBatchWatcher *watcher, GError **error)
{
    guint limit = cordon_slurm_array_limit(error);

    if (limit == 0)
        return FALSE;

    g_autofree char *name = g_strdup_printf(NAME_PREFIX "%08x%08x", g_random_int(), g_random_int());
    g_autoptr(GPtrArray) arrays =
        make_arrays(batch, jobs > 0 ? MIN(limit, jobs * ELEMENTS_PER_JOB) : limit);
    if (submit_all(batch, name, arrays, jobs, error))
        return follow(batch, name, arrays, watcher, error);
    cancel(batch, name, NULL);
    return FALSE;
}

gboolean cordon_batch_slurm_run_share(const char *orders, const char *const *offsets,
                                      const char *pad, GError **error)
{
    g_autofree char *courier = g_strconcat(orders, COURIER, NULL);
    g_auto(GStrv) env = cordon_courier_receive(courier, pad, error);
    guint unfinished = 0;

    if (env == NULL)
        return FALSE;
    for (; *offsets != NULL; offsets++) {
        GPid pid = cordon_batch_spawn(orders, g_ascii_strtoll(*offsets, NULL, 10),
                                      (const char *const *)env, -1, error);

        if (pid < 0)
            return FALSE;
        unfinished += cordon_wait(pid) != 0;
    }
    return unfinished == 0 || cordon_fail(error, "%u task%s left no result", unfinished,
                                          cordon_text_plural(unfinished));
}
