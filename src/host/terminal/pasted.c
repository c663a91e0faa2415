#include "terminal/pasted.h"

#include "base/path.h"

#include <string.h>

#define FILES_MAX 9

char *cordon_pasted_locate(const char *path, const char *home)
{
    return g_str_has_prefix(path, "~/")
               ? g_canonicalize_filename(path + 1 + strspn(path + 1, "/"), home)
               : g_canonicalize_filename(path, NULL);
}

/* Returns: (nullable): the path that @word spells, if something is there that passes @test. */
static char *read_word(const char *word, GFileTest test)
{
    /* Agents take "@PATH" for a mention of that file. */
    g_autofree char *path = g_str_has_prefix(word, "file://")
                                ? g_filename_from_uri(word, NULL, NULL)
                                : g_strdup(word + (*word == '@'));
    g_autofree char *here = path != NULL ? cordon_pasted_locate(path, g_get_home_dir()) : NULL;

    return here != NULL && *path != '\0' && g_file_test(here, test) ? g_steal_pointer(&path) : NULL;
}

/* Terminals quote or escape what is dropped on them. Prose has apostrophes of its own. */
static GStrv split(const char *text)
{
    GStrv words = NULL;

    return g_shell_parse_argv(text, NULL, &words, NULL) ? words : g_strsplit_set(text, " \t", -1);
}

char *cordon_pasted_path(const char *text)
{
    const GFileTest either = G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR;
    g_autofree char *bare = g_strstrip(g_strdup(text));
    g_auto(GStrv) words = split(bare);
    char *path = read_word(bare, either);

    return path == NULL && g_strv_length(words) == 1 ? read_word(words[0], either) : path;
}

/* Takes @path (nullable). */
static void offer(GPtrArray *files, char *path, const char *project)
{
    g_autofree char *owned = path;
    g_autofree char *here = path != NULL ? cordon_pasted_locate(path, g_get_home_dir()) : NULL;

    if (here != NULL && files->len < FILES_MAX && (*path == '/' || g_str_has_prefix(path, "~/")) &&
        !cordon_path_is_within(g_get_home_dir(), here) &&
        (project == NULL || !cordon_path_is_within(here, project)) &&
        !g_ptr_array_find_with_equal_func(files, path, g_str_equal, NULL))
        g_ptr_array_add(files, g_steal_pointer(&owned));
}

/* A folder counts only where it stands alone, since any pasted log is full of them. */
static void read_line(GPtrArray *files, const char *line, const char *project)
{
    g_auto(GStrv) words = split(line);

    offer(files, cordon_pasted_path(line), project);
    for (gsize i = 0; words[i] != NULL; i++)
        offer(files, read_word(words[i], G_FILE_TEST_IS_REGULAR), project);
}

GPtrArray *cordon_pasted_files(const GQueue *pastes, const char *project)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);

    for (const GList *paste = pastes->head; paste != NULL; paste = paste->next) {
        g_auto(GStrv) lines = g_strsplit_set(paste->data, "\r\n", -1);

        for (gsize i = 0; lines[i] != NULL; i++)
            read_line(files, lines[i], project);
    }
    return files;
}
