#include "review/git-libraries.h"

#include "base/process.h"
#include "git/git.h"

#include <string.h>

#define LISTING_MAX 65536

gboolean cordon_git_is_plain(const char *path)
{
    return g_str_equal(path, "/usr/bin/git") || g_str_equal(path, "/bin/git");
}

/* With that variable the loader only prints, a line for each: "[NAME =>] PATH (ADDRESS)". */
void cordon_git_add_libraries(GStrvBuilder *files, const char *program)
{
    if (cordon_git_is_plain(program))
        return;

    const CordonSpawn how = { .argv = CORDON_STRV(program, "--version"),
                              .env = CORDON_STRV("LD_TRACE_LOADED_OBJECTS=1") };
    g_autoptr(GBytes) listing = cordon_run_checked(&how, LISTING_MAX, NULL);
    g_auto(GStrv) lines = g_strsplit(listing != NULL ? cordon_git_text(listing) : "", "\n", -1);

    for (char **line = lines; *line != NULL; line++) {
        const char *arrow = strstr(*line, "=> /"), *end = g_strrstr(*line, " (");
        const char *start = arrow != NULL ? arrow + strlen("=> ") : strchr(*line, '/');
        g_autofree char *path =
            start != NULL && end > start ? g_strndup(start, (gsize)(end - start)) : NULL;

        if (path != NULL)
            g_strv_builder_add(files, path);
    }
}
