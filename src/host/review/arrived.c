#include "review/arrived.h"

#include "base/file.h"
#include "changes/refs.h"
#include "discover/project.h"

static gboolean is_still_there(const char *project, const CordonTip *tip)
{
    g_autoptr(CordonRepository) repository =
        cordon_refs_open_repository(cordon_project_open, project, "", NULL, NULL);
    g_autoptr(CordonRefs) refs = repository != NULL ? cordon_refs_read(repository, NULL) : NULL;
    g_autoptr(GPtrArray) placed = refs != NULL ? cordon_refs_earlier(refs, tip->ref) : NULL;

    return placed != NULL &&
           g_ptr_array_find_with_equal_func(placed, tip->object, g_str_equal, NULL);
}

gboolean cordon_arrived_carry_over(CordonChanges *changes, const CordonChanges *earlier,
                                   GError **error)
{
    const CordonTip *tip = earlier != NULL ? cordon_changes_find_head(earlier) : NULL;

    if (tip == NULL || !tip->applied || cordon_changes_find_head(changes) != NULL ||
        earlier->leftovers != NULL ||
        g_strcmp0(earlier->start_commit, changes->start_commit) != 0 ||
        !is_still_there(changes->project, tip))
        return TRUE;

    CordonCommits *commits = cordon_changes_own_commits(changes);
    g_autofree char *quarantine = cordon_changes_quarantine(changes, commits);
    g_autofree char *packs = g_build_filename(quarantine, "objects/pack", NULL);

    g_ptr_array_insert(commits->tips, 0, cordon_tip_copy(tip));
    g_ptr_array_add(commits->known, g_strdup(tip->object));
    return cordon_make_dir(packs, error);
}
