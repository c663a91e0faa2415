/* What glibc has and musl lacks. On a Mac, init is built with musl. */
#include "init.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash != NULL ? slash + 1 : path;
}

/* Returns: the first of @stops that lies inside no braces. There must be one. */
static const char *find_outside_braces(const char *text, const char *stops)
{
    for (int depth = 0; depth > 0 || strchr(stops, *text) == NULL; text++)
        depth += (*text == '{') - (*text == '}');
    return text;
}

static void add_matches(const char *pattern, int flags, glob_t *found)
{
    const char *open = strchr(pattern, '{');

    if (open == NULL) {
        glob(pattern, flags | GLOB_APPEND, NULL, found);
        return;
    }

    const char *close = find_outside_braces(open + 1, "}");
    for (const char *choice = open + 1, *end; choice <= close; choice = end + 1) {
        end = find_outside_braces(choice, ",}");
        autofree char *chosen = format("%.*s%.*s%s", (int)(open - pattern), pattern,
                                       (int)(end - choice), choice, close + 1);

        add_matches(chosen, flags, found);
    }
}

glob_t find_paths(const char *pattern, int flags)
{
    glob_t found = { 0 };

    add_matches(pattern, flags, &found);
    return found;
}

void run_program(const char *program, const char *const *argv)
{
    size_t count = 0;

    execvp(program, (char *const *)argv);
    if (errno != ENOEXEC)
        return;
    while (argv[count] != NULL)
        count++;

    const char *const shell[] = { "sh", "-c", "exec \"$0\" \"$@\"", program };
    autofree const char **words = cordon_alloc(sizeof shell + count * sizeof *argv);

    memcpy(words, shell, sizeof shell);
    memcpy(words + LENGTH(shell), argv + 1, count * sizeof *argv);
    execv("/bin/sh", (char *const *)words);
}
