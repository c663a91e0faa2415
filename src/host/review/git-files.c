#include "review/git-files.h"

#include "base/dirs.h"
#include "base/mutex.h"
#include "base/process.h"
#include "git/git.h"
#include "review/git-libraries.h"

#include <unistd.h>

/* Beside its helpers, every git has a copy of itself. */
static char *find_program(const char *found)
{
    g_autoptr(GBytes) answer = cordon_git_run(&(CordonGit){ 0 }, CORDON_STRV("--exec-path"), NULL);
    g_autofree char *folder = g_strchomp(g_strdup(answer != NULL ? cordon_git_text(answer) : ""));
    g_autofree char *program = g_build_filename(folder, "git", NULL);

    return *folder == '/' && access(program, X_OK) == 0 ? g_steal_pointer(&program)
                                                        : g_strdup(found);
}

const char *const *cordon_git_files(GError **error)
{
    static GMutex mutex;
    static GStrv known;
    CORDON_HOLD(&mutex);
    g_autofree char *found = known == NULL ? cordon_find_program("git", "git", error) : NULL;

    if (found == NULL)
        return (const char *const *)known;

    g_autofree char *program = cordon_git_is_plain(found) ? g_strdup(found) : find_program(found);
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();

    g_strv_builder_add(files, program);
    cordon_git_add_libraries(files, program);
    known = g_strv_builder_end(files);
    return (const char *const *)known;
}
