/* cordon batch */
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "batch/attempt.h"
#include "batch/local.h"
#include "batch/results.h"
#include "batch/slurm.h"
#include "cli/batch-show.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "print/print.h"
#include "signals/signals.h"

#include <signal.h>
#include <unistd.h>

enum {
    JOBS_LIMIT = 100000,
    PAD_LIMIT = 16 << 20
};

static const CordonOption options[] = {
    { "output", 'o', "DIR", "Write each task's results in this folder" },
    { "jobs", 'j', "N", "Run this many at once, instead of as many as there is room for" },
    { "engine", 0, "local|slurm", "Run them on this host, or as a Slurm job array" },
    { NULL },
};

typedef struct {
    const char *file, *results;
    guint jobs; /* or 0 */
    gboolean slurm;
    CordonBatchMeter meter;
    int signal; /* that has stopped it, or 0 */
} Run;

static gboolean read_options(const CordonArgs *args, Run *run, GError **error)
{
    const char *jobs = cordon_args_value(args, "jobs"), *engine = cordon_args_value(args, "engine");
    guint64 count = 0;

    run->file = args->words[0];
    run->results = cordon_args_value(args, "output");
    run->slurm = g_strcmp0(engine, "slurm") == 0;
    if (run->results == NULL || *run->results == '\0')
        return cordon_fail(error, "name a folder for the results: cordon batch %s -o DIR",
                           run->file);
    if (engine != NULL && !run->slurm && !g_str_equal(engine, "local"))
        return cordon_fail(error, "--engine: expected local or slurm");
    if (jobs != NULL && !g_ascii_string_to_unsigned(jobs, 10, 1, JOBS_LIMIT, &count, NULL))
        return cordon_fail(error, "--jobs: expected a whole number from 1 to %d", JOBS_LIMIT);
    run->jobs = (guint)count;
    return TRUE;
}

static void on_ended(const CordonBatchEntry *entry, gpointer data)
{
    cordon_batch_meter_count(&((Run *)data)->meter, entry->name);
}

/* A connection that drops is no reason to give up a place in the queue. */
static CordonBatchWish on_tick(gpointer data)
{
    Run *run = data;

    for (int number; (number = cordon_signals_next()) != 0;) {
        if (number == SIGINT || number == SIGTERM || number == SIGQUIT || number == SIGHUP)
            run->signal = number;
    }
    cordon_batch_meter_draw(&run->meter);
    if (run->signal == 0)
        return CORDON_BATCH_GO_ON;
    return run->signal == SIGHUP ? CORDON_BATCH_LEAVE : CORDON_BATCH_CANCEL;
}

static void announce(const CordonBatch *batch, const Run *run)
{
    guint total = batch->entries->len, due = batch->n_due;

    if (due < total)
        cordon_say("%u of %u task%s had finished already", total - due, total,
                   cordon_text_plural(total));
    if (batch->n_edited > 0)
        cordon_say("%u finished as another line or in another project, and will run again; the "
                   "earlier results are in %s/.batch/replaced",
                   batch->n_edited, run->results);
    if (due > 0 && !run->slurm)
        cordon_say("running %u task%s, %u at a time", due, cordon_text_plural(due),
                   run->jobs > 0 ? MIN(run->jobs, due) : cordon_batch_local_width(batch));
}

static gboolean await_earlier(const CordonBatch *batch, Run *run, GError **error)
{
    g_autofree char *name = NULL;

    if (!cordon_batch_slurm_find_earlier(batch, &name, error))
        return FALSE;
    if (name == NULL)
        return TRUE;

    const CordonBatchWatcher watcher = { on_ended, on_tick, cordon_signals_catch(error), run };

    if (watcher.wake < 0)
        return FALSE;

    gboolean ok = cordon_batch_slurm_await(batch, name, &watcher, error);
    cordon_signals_release();
    return ok;
}

static gboolean run_engine(const CordonBatch *batch, Run *run, GError **error)
{
    const CordonBatchWatcher watcher = { on_ended, on_tick, cordon_signals_catch(error), run };

    if (watcher.wake < 0)
        return FALSE;
    cordon_batch_meter_begin(&run->meter, batch);

    gboolean ok = run->slurm ? cordon_batch_slurm_run(batch, run->jobs, &watcher, error)
                             : cordon_batch_local_run(batch, run->jobs, &watcher, error);
    cordon_batch_meter_end(&run->meter);
    cordon_signals_release();
    return ok;
}

static void sweep(const CordonBatch *batch)
{
    g_auto(GStrv) left = cordon_results_sweep(batch->results, NULL);
    g_autoptr(GPtrArray) list = g_ptr_array_new();

    for (char **each = left; *each != NULL; each++)
        g_ptr_array_add(list, *each);
    if (list->len == 0)
        return;

    g_autofree char *names = cordon_gate_join(list);
    cordon_say("attempts that were killed have left workspaces on other hosts, for `cordon rm` "
               "there: %s",
               names);
}

static int run_batch(const CordonArgs *args, GError **error)
{
    Run run = { 0 };
    g_autoptr(CordonBatch) batch =
        read_options(args, &run, error) ? cordon_batch_open(run.results, error) : NULL;

    if (batch == NULL || !await_earlier(batch, &run, error))
        return -1;
    if (run.signal != 0)
        return 128 + run.signal;
    if (!cordon_batch_plan(batch, run.file, run.slurm, error))
        return -1;
    announce(batch, &run);
    if (batch->n_due > 0 && !run_engine(batch, &run, error))
        return -1;
    if (run.slurm && run.signal == 0 && run.meter.ended < batch->n_due)
        cordon_say(
            "Slurm's jobs ended before all their tasks had: at a time limit perhaps, or "
            "on a node that cannot see cordon or this folder; see %s/.batch/slurm.log and `sacct`",
            run.results);
    sweep(batch);

    gboolean passed = cordon_batch_show_table(batch);
    return run.signal != 0 ? 128 + run.signal : !passed;
}

static int run_task(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonBatchOrder) order =
        cordon_batch_order_read(args->words[0], g_ascii_strtoll(args->words[1], NULL, 10), error);

    return order != NULL && cordon_batch_attempt(order, error) ? 0 : -1;
}

static int run_share(const CordonArgs *args, GError **error)
{
    g_autoptr(GBytes) pad = cordon_read_all(STDIN_FILENO, PAD_LIMIT);

    if (pad == NULL)
        cordon_fail_errno(error, "cannot read the job's pad");
    return pad != NULL && cordon_batch_slurm_run_share(args->words[0], args->words + 1,
                                                       g_bytes_get_data(pad, NULL), error)
               ? 0
               : -1;
}

const CordonCommand cordon_command_batch = {
    .name = "batch",
    .usage = "FILE -o DIR [--jobs N] [--engine local|slurm]",
    .summary = "Run many tasks, each in its own VM",
    .description =
        "FILE has one task on each line, as JSON: a \"name\"; a \"command\" (a list), or an\n"
        "\"agent\" with \"args\"; and if you like a \"project\", a \"check\" (a list) and any\n"
        "key of the settings. Every bad line is named before anything starts.\n\n"
        "DIR/NAME gets result.json, stdout, stderr, changes.patch and record.jsonl.\n"
        "Nothing is applied to the project. The check runs in the same VM once the\n"
        "changes have been collected. Run the same command again to resume: a finished\n"
        "task is not run again unless its line has changed.\n\n"
        "The exit status is 0 if every task and check ended with 0, else 1; 125 if the\n"
        "batch could not start; 130 after Ctrl-C, which also cancels Slurm's jobs.",
    .examples = "cordon batch tasks.jsonl -o results\n"
                "SBATCH_PARTITION=cpu cordon batch tasks.jsonl -o results --engine slurm",
    .options = options,
    .min_words = 1,
    .max_words = 1,
    .run = run_batch,
};

const CordonCommand cordon_command_batch_task = {
    .name = CORDON_BATCH_TASK_COMMAND,
    .usage = "ORDERS OFFSET",
    .summary = "Run one task of a batch",
    .min_words = 2,
    .max_words = 2,
    .run = run_task,
};

const CordonCommand cordon_command_batch_share = {
    .name = CORDON_BATCH_SHARE_COMMAND,
    .usage = "ORDERS OFFSET...",
    .summary = "Run a node's share of a batch",
    .min_words = 2,
    .max_words = G_MAXUINT,
    .run = run_share,
};
