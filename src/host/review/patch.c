#include "review/patch.h"

#include "messages/set.h"
#include "review/set-job.h"

struct CordonPatch {
    GBytes *text;
    GArray *parts; /* CordonPart, by the number of their change; then those of the renames */
    guint n_files;
};

CordonPatch *cordon_patch_new(const CordonChanges *changes, gboolean binary, GError **error)
{
    g_autoptr(CordonSetJob) job =
        cordon_set_job_new("diff", changes, json_pack("{sb}", "binary", binary), error);
    g_autoptr(GBytes) text = cordon_set_job_run(job, G_MAXUINT64, error);
    GArray *parts = text != NULL ? cordon_set_split_patch(changes, text, error) : NULL;

    if (parts == NULL)
        return NULL;
    return g_memdup2(&(CordonPatch){ g_steal_pointer(&text), parts, changes->files->len },
                     sizeof(CordonPatch));
}

void cordon_patch_free(CordonPatch *patch)
{
    g_bytes_unref(patch->text);
    g_array_unref(patch->parts);
    g_free(patch);
}

const char *cordon_patch_part(const CordonPatch *patch, const CordonChange *change, gsize *size)
{
    const CordonPart *part = &g_array_index(patch->parts, CordonPart, change->number);

    *size = part->size;
    return part->start;
}

const char *cordon_patch_rename(const CordonPatch *patch, const CordonRename *rename, gsize *size)
{
    const CordonPart *part =
        &g_array_index(patch->parts, CordonPart, patch->n_files + rename->number);

    *size = part->size;
    return part->start;
}
