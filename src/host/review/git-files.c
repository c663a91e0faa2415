#include "review/git-files.h"

#include "base/dirs.h"
#include "base/mutex.h"
#include "base/process.h"
#include "git/git.h"

#include <string.h>
#include <unistd.h>

#define LISTING_MAX 65536

/* Beside its helpers, every git has a copy of itself. */
static char *find_program(const char *found)
{
    g_autoptr(GBytes) answer = cordon_git_run(&(CordonGit){ 0 }, CORDON_STRV("--exec-path"), NULL);
    g_autofree char *folder = g_strchomp(g_strdup(answer != NULL ? cordon_git_text(answer) : ""));
    g_autofree char *program = g_build_filename(folder, "git", NULL);

    return *folder == '/' && access(program, X_OK) == 0 ? g_steal_pointer(&program)
                                                        : g_strdup(found);
}

/* With that variable the loader only prints, a line for each: "[NAME =>] PATH (ADDRESS)". */
static void add_libraries(GStrvBuilder *files, const char *program)
{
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

const char *const *cordon_git_files(GError **error)
{
    static GMutex mutex;
    static GStrv known;
    CORDON_HOLD(&mutex);
    g_autofree char *found = known == NULL ? cordon_find_program("git", "git", error) : NULL;

    if (found == NULL)
        return (const char *const *)known;

    gboolean is_usual = g_str_equal(found, "/usr/bin/git") || g_str_equal(found, "/bin/git");
    g_autofree char *program = is_usual ? g_strdup(found) : find_program(found);
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();

    g_strv_builder_add(files, program);
    if (!is_usual)
        add_libraries(files, program);
    known = g_strv_builder_end(files);
    return (const char *const *)known;
}
