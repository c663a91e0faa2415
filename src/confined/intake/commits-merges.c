/*
 * `git merge -s ours` makes a commit that differs from neither where the guest began nor one of its
 * parents, and yet takes the other parent's changes back for whoever is on that branch.
 */
#include "intake/commits-merges.h"

#include "base/error.h"
#include "base/hash.h"

enum {
    BATCH = 256, /* how many merges go on one command line */
    BASES_MAX = 4
};

static void name_sides(GString *input, GStrv merge, const char *base)
{
    for (guint i = 1; merge[i] != NULL; i++)
        g_string_append_printf(input, "%s %s%s%s\n", merge[i], merge[0], base != NULL ? " " : "",
                               base != NULL ? base : "");
}

/*
 * `git stash -u` puts the untracked files in a third parent that has no others. Such a new root has
 * changed only the files that it has, which are judged as its own, and not all those that it lacks.
 */
static void name_many_sides(GString *input, GStrv merge, GHashTable *roots)
{
    for (guint i = 1; merge[i] != NULL; i++) {
        if (!g_hash_table_contains(roots, merge[i]))
            g_string_append_printf(input, "%s %s\n", merge[i], merge[0]);
    }
}

/*
 * Takes the lines "^BASE" from @line. Many merges can share many bases, and a line for each would
 * fill the memory. Naming none holds no less: all that differs from a parent then counts.
 */
static GStrv name_bases(GString *input, GStrv merge, GStrv line)
{
    guint count = 0;

    while (line[count] != NULL && *line[count] == '^')
        count++;
    if (count == 0 || count > BASES_MAX)
        name_sides(input, merge, NULL);
    for (guint i = 0; count <= BASES_MAX && i < count; i++)
        name_sides(input, merge, line[i] + 1);
    return line + count;
}

/* For each "A...B", rev-parse prints B, A, and then ^BASE for each merge base. */
static gboolean name_pairs(const CordonRepository *repository, const GPtrArray *pairs,
                           GString *input, GError **error)
{
    g_autoptr(GPtrArray) args = g_ptr_array_new_null_terminated(0, g_free, TRUE);

    g_ptr_array_add(args, g_strdup("rev-parse"));
    for (guint i = 0; i < pairs->len; i++) {
        GStrv merge = pairs->pdata[i];

        g_ptr_array_add(args, g_strconcat(merge[1], "...", merge[2], NULL));
    }

    g_auto(GStrv) lines =
        cordon_repository_ask_lines(repository, (const char *const *)args->pdata, NULL, error);
    GStrv line = lines;
    for (guint i = 0; lines != NULL && i < pairs->len; i++) {
        if (line[0] == NULL || line[1] == NULL || line[2] == NULL)
            return cordon_fail(error, "git rev-parse printed something unexpected");
        line = name_bases(input, pairs->pdata[i], line + 2);
    }
    return lines != NULL;
}

GString *cordon_merges_name_sides(const CordonRepository *repository, const char *const *merges,
                                  const char *const *roots, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GHashTable) new_roots = g_hash_table_new(cordon_hash_string, g_str_equal);
    gint64 deadline = g_get_monotonic_time() + CORDON_GUEST_GIT_SECONDS * G_TIME_SPAN_SECOND;

    for (; *roots != NULL; roots++)
        g_hash_table_add(new_roots, (char *)*roots);
    for (; *merges != NULL; merges++) {
        g_auto(GStrv) merge = g_strsplit(*merges, " ", -1);
        guint parents = MAX(g_strv_length(merge), 1) - 1;

        /* With more, the guest could add a parent in order to choose the base. */
        if (parents == 2)
            g_ptr_array_add(pairs, g_steal_pointer(&merge));
        else if (parents > 2)
            name_many_sides(input, merge, new_roots);
        if (pairs->len == BATCH || (pairs->len > 0 && merges[1] == NULL)) {
            if (!name_pairs(repository, pairs, input, error))
                return NULL;
            g_ptr_array_set_size(pairs, 0);
        }
        /* Each batch has a limit of its own, but the guest chooses how many there are. */
        if (g_get_monotonic_time() > deadline) {
            cordon_fail(error, "git takes more than %d minutes to check the merges",
                        CORDON_GUEST_GIT_SECONDS / 60);
            return NULL;
        }
    }
    return g_steal_pointer(&input);
}

GString *cordon_merges_name_dropping(const CordonRepository *repository, const GString *sides,
                                     const char *path, GError **error)
{
    /* Prints each line of @sides again, followed by one that starts with a colon if it is wanted.
     */
    g_auto(GStrv) lines =
        cordon_repository_ask_lines(repository,
                                    CORDON_STRV("--literal-pathspecs", "diff-tree", "--stdin", "-r",
                                                "-c", "--raw", "--format=%H %P", "--", path),
                                    sides, error);
    GString *input = lines != NULL ? g_string_new(NULL) : NULL;
    g_auto(GStrv) side = NULL;

    for (GStrv line = lines; line != NULL && *line != NULL; line++) {
        if (g_ascii_isxdigit(**line)) {
            g_strfreev(side);
            side = g_strsplit(*line, " ", 3);
        } else if (**line == ':' && side != NULL && side[1] != NULL) {
            g_string_append_printf(input, "%s %s\n", side[1], side[0]);
            g_clear_pointer(&side, g_strfreev);
        }
    }
    return input;
}
