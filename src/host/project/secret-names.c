#include "project/secret-names.h"

#include <string.h>

#include "base/dirs.h"

#define MAX_MARKS 3

CordonGlobs *cordon_secret_names_load(GError **error)
{
    g_autofree char *file = cordon_data_path("withheld.txt");

    return cordon_globs_load(file, error);
}

/* Takes from @name one of the marks that editors and people put on a copy, if it has one. */
static gboolean unmark(char *name)
{
    static const char *const endings[] = { "~",       ".bak",    "-bak",  "_bak",  ".bk",
                                           ".bkp",    ".old",    "-old",  "_old",  ".backup",
                                           "-backup", "_backup", ".orig", ".save", ".copy",
                                           " copy",   ".tmp",    ".swp",  ".swo",  ".1",
                                           ".2",      " (1)",    "#" };
    gsize length = strlen(name);

    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        gsize cut = strlen(endings[i]);

        if (length <= cut + 1 || strcmp(name + length - cut, endings[i]) != 0)
            continue;
        name[length - cut] = '\0';
        /* Vim's .NAME.swp and Emacs's #NAME#. */
        if ((name[0] == '.' && g_str_has_prefix(endings[i], ".sw")) || name[0] == '#')
            memmove(name, name + 1, length - cut);
        return TRUE;
    }
    return FALSE;
}

gboolean cordon_secret_names_match(const CordonGlobs *names, const char *path, gboolean folder)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    char *slash = strrchr(lower, '/'), *name = slash ? slash + 1 : lower;

    if (cordon_globs_cover(names, lower, folder))
        return TRUE;
    for (guint i = 0; i < MAX_MARKS && unmark(name); i++) {
        if (cordon_globs_match(names, lower, folder))
            return TRUE;
    }
    return FALSE;
}
