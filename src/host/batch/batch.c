#include "batch/batch.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/notice.h"
#include "base/process.h"
#include "base/text.h"
#include "batch/order.h"
#include "batch/results.h"
#include "batch/task-file.h"
#include "policy/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* For QEMU, the gateway and the intake, beside the guest's own memory. */
#define OVERHEAD (G_GUINT64_CONSTANT(256) << 20)

typedef struct {
    CordonBatch *batch;
    const char *shown; /* the file of tasks, as the user named it */
    char *file;
    gboolean on_cluster;
    FILE *orders;
    GHashTable *needs; /* a hash of terms that have been checked -> CordonAllowance */
    GHashTable *told;  /* notices */
} Planning;

static void entry_clear(gpointer entry)
{
    g_free(((CordonBatchEntry *)entry)->name);
}

CordonBatch *cordon_batch_open(const char *results, GError **error)
{
    g_autoptr(CordonBatch) batch = g_new(CordonBatch, 1);

    *batch = (CordonBatch){ .entries = g_array_new(FALSE, FALSE, sizeof(CordonBatchEntry)),
                            .is_new = cordon_is_missing(results),
                            .claim = -1 };
    g_array_set_clear_func(batch->entries, entry_clear);
    if (g_mkdir_with_parents(results, 0777) < 0 ||
        (batch->results = realpath(results, NULL)) == NULL) {
        cordon_fail_errno(error, "cannot make the folder %s", results);
        return NULL;
    }
    batch->orders = cordon_results_own_path(batch->results, "orders");
    batch->claim = cordon_results_claim(batch->results, error);
    return batch->claim >= 0 ? g_steal_pointer(&batch) : NULL;
}

void cordon_batch_free(CordonBatch *batch)
{
    if (batch->claim >= 0)
        cordon_results_release(batch->results, batch->claim);
    g_array_unref(batch->entries);
    g_free(batch->results);
    g_free(batch->orders);
    g_free(batch);
}

static char *find_folder(const Planning *planning, const char *project, GError **error)
{
    g_autofree char *base = g_path_get_dirname(planning->file);
    g_autofree char *path = project != NULL ? cordon_setting_path(project, base) : g_strdup(".");
    g_autofree char *folder = realpath(path, NULL);

    if (folder != NULL && g_file_test(folder, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&folder);
    cordon_fail(error, "project: there is no folder %s; write its whole path, or one from %s", path,
                base);
    return NULL;
}

static gboolean compare_results(CordonBatch *batch, const CordonBatchOrder *order,
                                CordonBatchEntry *entry, GError **error)
{
    g_autofree char *folder = g_build_filename(batch->results, order->task->name, NULL);
    g_autoptr(GError) failure = NULL;

    /* An empty folder gives way by itself, so emptying one has its task run again. */
    g_auto(GStrv) files = cordon_list_folder(folder, NULL);
    entry->due = TRUE;
    if (files != NULL && files[0] == NULL)
        return TRUE;

    g_autoptr(json_t) result = cordon_results_load(batch->results, order->task->name, &failure);
    const char *then = cordon_json_string(result, "digest");
    if (then == NULL)
        return cordon_fail(error, "%s is in the way (%s); move it, or rename the task", folder,
                           failure != NULL ? failure->message : "it is no task's results");

    g_autofree char *now = cordon_batch_task_digest(order->task, order->folder);
    gboolean finished = cordon_json_bool(result, "finished");
    entry->due = entry->stale = !finished || !g_str_equal(then, now);
    batch->n_edited += finished && entry->due;
    return TRUE;
}

static void tell_once(Planning *planning, const GPtrArray *notices)
{
    for (guint i = 0; i < notices->len; i++) {
        if (g_hash_table_add(planning->told, g_strdup(notices->pdata[i])))
            cordon_tell("%s", (const char *)notices->pdata[i]);
    }
}

/* Most tasks differ only in their words, and loading a project's settings takes a while. */
static gboolean find_need(Planning *planning, const CordonBatchOrder *order, CordonAllowance *need,
                          GError **error)
{
    g_autoptr(json_t) basis = json_pack("[o s? O]", cordon_json_from_bytes(order->folder),
                                        order->task->agent, order->task->settings);
    g_autofree char *text = json_dumps(basis, JSON_COMPACT);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    const CordonAllowance *known = g_hash_table_lookup(planning->needs, key);
    g_auto(CordonBatchTerms) terms = { 0 };

    if (known != NULL) {
        *need = *known;
        return TRUE;
    }
    if (!cordon_batch_terms_load(&terms, order, error) || !cordon_batch_terms_check(&terms, error))
        return FALSE;
    tell_once(planning, terms.policy->notices);
    *need =
        (CordonAllowance){ .memory = terms.policy->memory + OVERHEAD, .cpus = terms.policy->cpus };
    g_hash_table_insert(planning->needs, g_steal_pointer(&key), g_memdup2(need, sizeof *need));
    return TRUE;
}

static gboolean take(const CordonBatchTask *task, gpointer data, GError **error)
{
    Planning *planning = data;
    CordonBatch *batch = planning->batch;
    g_autofree char *folder = find_folder(planning, task->project, error);
    const CordonBatchOrder order = { (CordonBatchTask *)task, planning->file, folder,
                                     batch->results, planning->on_cluster };
    CordonBatchEntry entry = { .offset = ftello(planning->orders) };

    if (folder == NULL || !compare_results(batch, &order, &entry, error) ||
        (entry.due && !find_need(planning, &order, &entry.need, error)))
        return FALSE;
    if (entry.due)
        cordon_batch_order_write(&order, planning->orders);
    entry.name = g_strdup(task->name);
    batch->n_due += entry.due;
    g_array_append_val(batch->entries, entry);
    return TRUE;
}

static void complain(guint line, const char *why, gpointer data)
{
    g_autofree char *text = g_strdup_printf("%s:%u: %s", ((Planning *)data)->shown, line, why);
    g_autofree char *escaped = cordon_text_escape(text);

    cordon_tell("%s", escaped);
}

/* Tasks that come through a pipe lie in no folder, so their paths start at the current one. */
static char *locate(const char *file)
{
    gboolean has_folder =
        g_file_test(file, G_FILE_TEST_IS_REGULAR) && !g_str_has_prefix(file, "/dev/");

    return g_canonicalize_filename(has_folder ? file : "-", NULL);
}

static gboolean read_tasks(Planning *planning, GError **error)
{
    const char *shown = planning->shown;
    FILE *file = fopen(g_str_equal(shown, "-") ? "/dev/stdin" : shown, "re");

    if (file == NULL)
        return cordon_fail_errno(error, "cannot read %s", shown);

    guint bad = cordon_batch_file_read(file, &(CordonBatchReader){ take, complain, planning });
    gboolean read = !ferror(file) || cordon_fail_errno(error, "cannot read %s", shown);
    fclose(file);
    if (read && bad > 0)
        return cordon_fail(error, "%s has %u bad line%s, so nothing was started", shown, bad,
                           cordon_text_plural(bad));
    return read && (planning->batch->entries->len > 0 ||
                    cordon_fail(error,
                                "%s has no tasks; write one on each line, such as "
                                "{\"name\": \"a\", \"command\": [\"make\"]}",
                                shown));
}

static gboolean write_orders(CordonBatch *batch, const char *file, gboolean on_cluster,
                             GError **error)
{
    g_autofree char *located = locate(file);
    g_autoptr(GHashTable) needs =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) told =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    FILE *orders = fopen(batch->orders, "we");

    if (orders == NULL)
        return cordon_fail_errno(error, "cannot create %s", batch->orders);

    gboolean ok =
        read_tasks(&(Planning){ batch, file, located, on_cluster, orders, needs, told }, error);
    gboolean written = !ferror(orders);
    written &= fclose(orders) == 0;
    return ok && (written || cordon_fail_errno(error, "cannot write %s", batch->orders));
}

static void take_back_folder(const CordonBatch *batch)
{
    g_autofree char *own = cordon_results_own_path(batch->results, NULL);

    cordon_remove_tree(own, NULL);
    rmdir(batch->results);
}

/* Or the next batch's guests, and the next commit, would get this one's answers. */
static gboolean have_git_ignore(const CordonBatch *batch, GError **error)
{
    g_autofree char *path = g_build_filename(batch->results, ".gitignore", NULL);

    return !batch->is_new || cordon_write_file(path, "*\n", 2, error);
}

gboolean cordon_batch_plan(CordonBatch *batch, const char *file, gboolean on_cluster,
                           GError **error)
{
    if (!write_orders(batch, file, on_cluster, error) || !have_git_ignore(batch, error)) {
        if (batch->is_new)
            take_back_folder(batch);
        return FALSE;
    }
    /* First, since only the results that are about to make way say which workspaces must stay. */
    g_strfreev(cordon_results_sweep(batch->results, NULL));
    for (guint i = 0; i < batch->entries->len; i++) {
        const CordonBatchEntry *entry = &g_array_index(batch->entries, CordonBatchEntry, i);

        if (entry->stale && !cordon_results_retire(batch->results, entry->name, error))
            return FALSE;
    }
    return TRUE;
}

GPid cordon_batch_spawn(const char *orders, gint64 offset, const char *const *env, int alive,
                        GError **error)
{
    g_autofree char *program = cordon_os_self_path();
    g_autofree char *place = g_strdup_printf("%" G_GINT64_FORMAT, offset);
    const CordonSpawn how = { .argv =
                                  CORDON_STRV(program, CORDON_BATCH_TASK_COMMAND, orders, place),
                              .env = env,
                              .fds = (int[]){ -1, alive, STDERR_FILENO },
                              .n_fds = 3,
                              .new_session = TRUE };

    return cordon_spawn(&how, error);
}
