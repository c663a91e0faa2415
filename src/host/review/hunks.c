#include "review/hunks.h"

#include "changes/manifest.h"
#include "changes/parts.h"
#include "review/judge.h"
#include "review/set-job.h"

#define HUNKS_SIZE_MAX (256 << 20)

CordonHunks *cordon_hunks_split(const CordonChanges *changes, const CordonChange *change,
                                GError **error)
{
    g_autoptr(CordonSetJob) job = cordon_set_job_new(
        "split", changes, json_pack("{so}", "path", cordon_json_from_bytes(change->path)), error);
    g_autoptr(GBytes) text = cordon_set_job_run(job, HUNKS_SIZE_MAX, error);
    guint edits;
    GArray *list = text != NULL ? cordon_set_read_hunks(text, &edits, error) : NULL;

    if (list == NULL)
        return NULL;
    return g_memdup2(&(CordonHunks){ g_steal_pointer(&text), list, g_strnfill(edits, 'n') },
                     sizeof(CordonHunks));
}

void cordon_hunks_free(CordonHunks *hunks)
{
    g_bytes_unref(hunks->text);
    g_array_unref(hunks->list);
    g_free(hunks->taken);
    g_free(hunks);
}

gboolean cordon_hunks_join(const CordonHunks *hunks, const CordonChanges *changes,
                           CordonChange *change, GError **error)
{
    g_autoptr(CordonSetJob) job = cordon_set_job_new(
        "join", changes,
        json_pack("{so ss}", "path", cordon_json_from_bytes(change->path), "taken", hunks->taken),
        error);
    g_autoptr(GBytes) bytes =
        cordon_set_job_run(job, change->size[CORDON_OLD] + change->size[CORDON_NEW], error);
    guint64 added, removed;

    return bytes != NULL &&
           cordon_intake_number_read(job->result, "added", G_MAXINT, &added, error) &&
           cordon_intake_number_read(job->result, "removed", G_MAXINT, &removed, error) &&
           cordon_part_take(changes, change, bytes, (guint)added, (guint)removed, error);
}

/* A verdict is never withdrawn, and one on a part that is then dropped must not stay behind. */
CordonChanges *cordon_hunks_judge(const CordonChanges *changes, GError **error)
{
    g_autoptr(json_t) manifest = cordon_manifest_new(changes);
    g_autoptr(CordonChanges) trial = cordon_manifest_read(manifest, changes->folder, error);

    for (guint i = 0; trial != NULL && i < trial->files->len; i++) {
        CordonChange *change = trial->files->pdata[i];

        if (change->part[CORDON_NEW] != NULL) {
            g_clear_pointer(&change->held, g_free);
            g_clear_pointer(&change->held_anyway, g_free);
            change->loses_work = FALSE;
        }
    }
    return trial != NULL && cordon_judge(trial, error) ? g_steal_pointer(&trial) : NULL;
}
