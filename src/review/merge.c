#include "review/merge.h"

#include "base/error.h"
#include "base/file.h"
#include "base/git.h"
#include "review/worktree.h"

#include <string.h>

#define MERGE_SIZE_MAX (64 * 1024 * 1024)

static gboolean is_text(GBytes *bytes)
{
    gsize size;
    const void *data = g_bytes_get_data(bytes, &size);

    return size == 0 || (size <= MERGE_SIZE_MAX && memchr(data, '\0', size) == NULL);
}

static gboolean merge_in(const char *folder, GBytes *const versions[3], CordonOutput *output,
                         GError **error)
{
    static const char *const names[] = { "yours", "base", "guest" };

    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *file = g_build_filename(folder, names[i], NULL);
        if (!cordon_content_store(file, versions[i], error))
            return FALSE;
    }
    if (!cordon_git_run(&(CordonGit){ .dir = folder },
                        CORDON_STRV("merge-file", "--stdout", names[0], names[1], names[2]), NULL,
                        (gsize)MERGE_SIZE_MAX * 8, output, error))
        return FALSE;
    /* The status is the number of conflicts, up to 127. */
    return (output->status >= 0 && output->status <= 127) ||
           cordon_fail(error, "git merge-file failed: %s", output->err);
}

gboolean cordon_merge(GBytes *base, GBytes *host, GBytes *guest, CordonMerge *outcome,
                      GBytes **result, GError **error)
{
    g_auto(CordonOutput) output = { 0 };

    *outcome = CORDON_MERGE_IMPOSSIBLE;
    if (!is_text(base) || !is_text(host) || !is_text(guest))
        return TRUE;

    g_autofree char *folder = g_dir_make_tmp("cordon-merge-XXXXXX", error);
    if (folder == NULL)
        return FALSE;

    gboolean ok = merge_in(folder, (GBytes *[]){ host, base, guest }, &output, error);
    cordon_remove_tree(folder, NULL);
    if (!ok)
        return FALSE;
    *outcome = output.status == 0 ? CORDON_MERGE_CLEAN : CORDON_MERGE_MARKED;
    *result = g_steal_pointer(&output.out);
    return TRUE;
}
