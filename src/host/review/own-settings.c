#include "review/own-settings.h"

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"

#include <stdlib.h>

#define REASON "is one of your own cordon settings, which can grant anything"

/* Adds where each entry of @folder leads, be there a file yet or not. */
static void add_places(GPtrArray *places, const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    g_auto(GStrv) names = real != NULL ? cordon_list_folder(real, NULL) : NULL;

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_autofree char *path = g_build_filename(real, *name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        char *end = realpath(path, NULL);

        if (end != NULL || target != NULL)
            g_ptr_array_add(places, end != NULL ? end : g_canonicalize_filename(target, real));
    }
}

static gboolean is_setting(const GPtrArray *places, const char *project, const char *path)
{
    g_autofree char *full = g_build_filename(project, path, NULL);

    for (guint i = 0; i < places->len; i++) {
        if (cordon_path_is_within(places->pdata[i], project) &&
            (cordon_path_is_within(full, places->pdata[i]) ||
             cordon_path_is_within(places->pdata[i], full)))
            return TRUE;
    }
    return FALSE;
}

void cordon_own_settings_hold(CordonChanges *changes, const GPtrArray *in_commits)
{
    g_autofree char *config = cordon_dir_path(CORDON_DIR_CONFIG, NULL);
    g_autofree char *agents = cordon_dir_path(CORDON_DIR_CONFIG, "agents", NULL);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);

    add_places(places, config);
    add_places(places, agents);
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];

        if (change->applied || !is_setting(places, changes->project, change->path))
            continue;
        if (change->held == NULL)
            change->held = g_strdup(REASON);
        g_hash_table_add(changes->guarded, g_strdup(change->path));
    }
    for (guint i = 0; i < in_commits->len; i++) {
        const char *path = in_commits->pdata[i];

        if (!is_setting(places, changes->project, path))
            continue;
        g_hash_table_insert(changes->held_in_commits, g_strdup(path), g_strdup(REASON));
        g_hash_table_add(changes->guarded, g_strdup(path));
    }
}
