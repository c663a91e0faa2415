#include "intake/candidates.h"

#include "intake/commits-blobs.h"
#include "intake/commits.h"

GPtrArray *cordon_candidates_list(const CordonChanges *changes, GError **error)
{
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_candidate_free);

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];
        CordonCandidate *candidate = g_new(CordonCandidate, 1);

        *candidate = (CordonCandidate){ g_strdup(change->path),
                                        { change->mode[CORDON_OLD], change->mode[CORDON_NEW] },
                                        change };
        g_ptr_array_add(candidates, candidate);
    }
    if (!cordon_commits_add_candidates(changes, candidates, error))
        return NULL;
    return g_steal_pointer(&candidates);
}

static gboolean read_file(const CordonChanges *changes, CordonCandidate *candidate, GError **error)
{
    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        if (!cordon_candidate_needs_bytes(candidate, side))
            continue;

        /* Copied, because a process may hold only so many mappings. */
        g_autoptr(GBytes) bytes = cordon_changes_read(changes, candidate->change, side, error);
        if (bytes == NULL)
            return FALSE;

        gsize size = MIN(g_bytes_get_size(bytes), CORDON_CANDIDATE_SIZE_MAX + 1);
        candidate->bytes[side] =
            size > 0 ? g_bytes_new(g_bytes_get_data(bytes, NULL), size) : g_bytes_new_static("", 0);
    }
    return TRUE;
}

gboolean cordon_candidates_read(const CordonChanges *changes, const GPtrArray *candidates,
                                GError **error)
{
    if (!cordon_commits_read_candidates(changes, candidates, error))
        return FALSE;
    for (guint i = 0; i < candidates->len; i++) {
        CordonCandidate *candidate = candidates->pdata[i];

        if (candidate->change != NULL && !read_file(changes, candidate, error))
            return FALSE;
        candidate->read = TRUE;
    }
    return TRUE;
}
