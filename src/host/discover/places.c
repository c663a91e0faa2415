/*
 * A stranger's .git can name any folder. But one that is followed leads outside its work tree only
 * where project.c saw a link back or the user agreed, so this need not judge again.
 */
#include "discover/places.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "discover/files.h"

#define ALTERNATES_DEPTH_MAX 5 /* as in git */
#define PLACES_MAX 1000

/* Returns: whether it is new. */
static gboolean add(GPtrArray *places, const char *path)
{
    g_autofree char *real = realpath(path, NULL);

    if (real == NULL || places->len >= PLACES_MAX ||
        g_ptr_array_find_with_equal_func(places, real, g_str_equal, NULL))
        return FALSE;
    g_ptr_array_add(places, g_steal_pointer(&real));
    return TRUE;
}

/* A line is a path from @objects, which may be quoted as in C. */
static char *read_alternate(const char *objects, const char *line)
{
    gsize length = strlen(line);
    gboolean quoted = length > 2 && line[0] == '"' && line[length - 1] == '"';
    g_autofree char *inner = quoted ? g_strndup(line + 1, length - 2) : NULL;
    g_autofree char *path = quoted ? g_strcompress(inner) : g_strdup(line);

    return g_build_filename(*path == '/' ? "/" : objects, path, NULL);
}

static gboolean holds_objects(const char *folder)
{
    g_autofree char *packs = g_build_filename(folder, "pack", NULL);
    g_autofree char *info = g_build_filename(folder, "info", NULL);

    return g_file_test(packs, G_FILE_TEST_IS_DIR) || g_file_test(info, G_FILE_TEST_IS_DIR);
}

static void add_alternates(GPtrArray *places, const char *objects, guint depth)
{
    g_autofree char *text = cordon_git_read_text(objects, "info/alternates");
    g_auto(GStrv) lines = g_strsplit(text, "\n", PLACES_MAX);

    for (char **line = lines; *line != NULL; line++) {
        g_autofree char *other = read_alternate(objects, *line);

        if (**line != '\0' && **line != '#' && holds_objects(other) && add(places, other) &&
            depth < ALTERNATES_DEPTH_MAX)
            add_alternates(places, other, depth + 1);
    }
}

GPtrArray *cordon_project_list_places(const CordonProject *project)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *objects = g_build_filename(project->common_dir, "objects", NULL);
    g_auto(GStrv) needed = cordon_project_list_needed(project);

    add(places, project->common_dir);
    add(places, project->git_dir);
    for (char **file = needed; *file != NULL; file++)
        add(places, *file);
    add_alternates(places, objects, 0);
    /* Not a pipe or a device, which count among those. */
    for (char **target = project->links; target != NULL && *target != NULL; target++) {
        if (g_file_test(*target, G_FILE_TEST_IS_DIR | G_FILE_TEST_IS_REGULAR))
            add(places, *target);
    }
    return places;
}

static void add_needed(GStrvBuilder *needed, const char *folder, const char *name)
{
    g_autofree char *file = g_build_filename(folder, name, NULL);

    if (g_file_test(file, G_FILE_TEST_IS_REGULAR) && access(file, R_OK) == 0)
        g_strv_builder_add(needed, file);
}

GStrv cordon_project_list_needed(const CordonProject *project)
{
    g_autoptr(GStrvBuilder) needed = g_strv_builder_new();

    add_needed(needed, project->git_dir, "HEAD");
    add_needed(needed, project->git_dir, "index");
    add_needed(needed, project->common_dir, "info/exclude");
    add_needed(needed, project->common_dir, "info/attributes");
    return g_strv_builder_end(needed);
}
