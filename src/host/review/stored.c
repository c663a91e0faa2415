#include "review/stored.h"

#include "base/error.h"
#include "base/file.h"
#include "changes/manifest.h"
#include "store/workspace.h"

#include <sys/file.h>

static char *workspace_entry(const char *name, const char *entry)
{
    g_autofree char *workspace = cordon_workspace_folder(name);

    return g_build_filename(workspace, entry, NULL);
}

char *cordon_changes_folder(const char *name)
{
    return workspace_entry(name, "changes");
}

char *cordon_changes_applied_folder(const char *name)
{
    return workspace_entry(name, "applied");
}

static CordonChanges *load(const char *name, const char *folder, GError **error)
{
    /* A fork copies the folder, manifest and all. */
    CordonChanges *changes = cordon_changes_load_folder(folder, error);
    if (changes != NULL) {
        g_free(changes->name);
        changes->name = g_strdup(name);
    }
    return changes;
}

char *cordon_changes_live_folder(const char *name)
{
    return workspace_entry(name, "changes.live");
}

CordonChanges *cordon_changes_load(const char *name, GError **error)
{
    g_autofree char *folder = cordon_changes_folder(name);

    if (cordon_is_missing(folder)) {
        cordon_fail(error, "%s has no pending changes", name);
        return NULL;
    }

    return load(name, folder, error);
}

CordonChanges *cordon_changes_load_applied(const char *name, GError **error)
{
    g_autofree char *folder = cordon_changes_applied_folder(name);

    return load(name, folder, error);
}

int cordon_changes_lock(const char *name, GError **error)
{
    g_autofree char *file = workspace_entry(name, "changes.lock");

    return cordon_lock(file, LOCK_EX, error);
}

gboolean cordon_changes_discard(const char *name, GError **error)
{
    g_autofree char *folder = cordon_changes_folder(name);
    g_autofree char *doomed = g_strconcat(folder, ".discarded", NULL);

    /* Renamed first, so that a crash cannot leave half a set pending. */
    if (!cordon_remove_tree(doomed, error))
        return FALSE;
    return cordon_is_missing(folder) ||
           (cordon_move(folder, doomed, error) && cordon_remove_tree(doomed, error));
}

gboolean cordon_changes_replace(const char *name, const char *draft, GError **error)
{
    g_autofree char *folder = cordon_changes_folder(name);

    return cordon_sync_file_system(draft, error) && cordon_swap_in(draft, folder, error);
}
