/*
 * A held file that one commit adds and the next removes is still there for whoever checks out the
 * first, so every new commit is looked at. A merge counts for what it has from none of its parents,
 * and for each parent's change that it drops. That leaves a tip that is built on an old commit:
 * comparing each tip with the commit the guest started from catches it.
 */
#include "intake/commits.h"

#include "base/error.h"
#include "changes/refs.h"
#include "intake/candidate.h"
#include "intake/commits-merges.h"
#include "intake/lent.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const CordonCommits *commits;
    GPtrArray *candidates;
    GHashTable *seen;
    gboolean new_is_first; /* of the columns that diff-tree prints; otherwise it is the last */
} Gathering;

CordonRepository *cordon_commits_open(const CordonChanges *changes, const CordonCommits *commits,
                                      GError **error)
{
    g_autofree char *quarantine = cordon_changes_quarantine(changes, commits);

    return cordon_refs_open_repository(cordon_lent_project, changes->project,
                                       cordon_commits_home(commits), quarantine, error);
}

GStrv cordon_commits_peel(const CordonRepository *repository, const GPtrArray *ids, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (guint i = 0; i < ids->len; i++)
        g_string_append_printf(input, "%s^{commit}\n", (char *)ids->pdata[i]);

    g_auto(GStrv) lines = cordon_repository_ask_lines(
        repository, CORDON_STRV("cat-file", "--batch-check=%(objectname)"), input, error);
    if (lines != NULL && g_strv_length(lines) < ids->len) {
        cordon_fail(error, "git cat-file printed something unexpected");
        return NULL;
    }
    return g_steal_pointer(&lines);
}

/* Returns: input for `rev-list --stdin`. */
static GString *select_new(const CordonCommits *commits)
{
    GString *input = g_string_new(NULL);

    for (guint i = 0; i < commits->tips->len; i++)
        g_string_append_printf(input, "%s\n", ((CordonTip *)commits->tips->pdata[i])->object);
    for (guint i = 0; i < commits->known->len; i++)
        g_string_append_printf(input, "^%s\n", (char *)commits->known->pdata[i]);
    return input;
}

GBytes *cordon_commits_list_new(const CordonRepository *repository, const CordonCommits *commits,
                                const char *format, GError **error)
{
    g_autoptr(GString) input = select_new(commits);

    return cordon_repository_run(repository,
                                 CORDON_STRV("rev-list", "--topo-order", "--reverse",
                                             "--no-commit-header", format, "--ignore-missing",
                                             "--stdin"),
                                 input, error);
}

GString *cordon_commits_name_each(const CordonRepository *repository, const CordonCommits *commits,
                                  GError **error)
{
    g_autoptr(GBytes) ids = cordon_commits_list_new(repository, commits, "--format=%H", error);

    return ids != NULL ? g_string_new(g_bytes_get_data(ids, NULL)) : NULL;
}

/* "COMMIT PARENT" has diff-tree compare the two, whatever the real parents are. */
void cordon_commits_append_tip(GString *input, const CordonTip *tip)
{
    if (tip->since != NULL)
        g_string_append_printf(input, "%s %s\n", tip->commit, tip->since);
}

/* @header is ":MODE MODE ID ID STATUS"; each further parent adds a colon, a mode and an id. */
static gboolean add_candidate(Gathering *gathering, const char *header, const char *path)
{
    gsize parents = strspn(header, ":");
    g_auto(GStrv) fields = g_strsplit(header + parents, " ", -1);

    if (parents == 0 || g_strv_length(fields) != 2 * parents + 3)
        return FALSE;
    if (!g_hash_table_add(gathering->seen,
                          g_strconcat(header, gathering->new_is_first ? "<" : ">", path, NULL)))
        return TRUE;

    CordonCandidate *candidate = g_new0(CordonCandidate, 1);
    candidate->path = cordon_change_path_join(gathering->commits->path, path);
    candidate->commits = gathering->commits;
    g_ptr_array_add(gathering->candidates, candidate);
    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        gsize column = (side == CORDON_NEW) == gathering->new_is_first ? 0 : parents;

        candidate->mode[side] = (guint32)strtoul(fields[column], NULL, 8);
        candidate->blob[side] = g_strdup(fields[parents + 1 + column]);
    }
    return TRUE;
}

static gboolean gather(const CordonRepository *repository, Gathering *gathering,
                       const GString *input, GError **error)
{
    g_autoptr(GBytes) raw = cordon_repository_run(
        repository,
        CORDON_STRV("diff-tree", "--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-abbrev",
                    "--no-renames", "--no-commit-id", "--ignore-submodules=none"),
        input, error);
    if (raw == NULL)
        return FALSE;

    g_autoptr(GPtrArray) strings = cordon_git_split(raw);
    for (guint i = 0; i < strings->len; i += 2) {
        if (i + 1 == strings->len ||
            !add_candidate(gathering, strings->pdata[i], strings->pdata[i + 1]))
            return cordon_fail(error, "git diff-tree printed something unexpected");
        if (!cordon_change_path_check(strings->pdata[i + 1], error))
            return FALSE;
    }
    return TRUE;
}

GString *cordon_commits_name_sides(const CordonRepository *repository, const CordonCommits *commits,
                                   GError **error)
{
    g_autoptr(GString) input = select_new(commits);
    g_auto(GStrv) merges = cordon_repository_ask_lines(
        repository, CORDON_STRV("rev-list", "--merges", "--parents", "--ignore-missing", "--stdin"),
        input, error);

    if (merges == NULL)
        return NULL;
    if (merges[0] == NULL)
        return g_string_new(NULL);

    g_auto(GStrv) roots = cordon_repository_ask_lines(
        repository, CORDON_STRV("rev-list", "--max-parents=0", "--ignore-missing", "--stdin"),
        input, error);
    return roots != NULL ? cordon_merges_name_sides(repository, (const char *const *)merges,
                                                    (const char *const *)roots, error)
                         : NULL;
}

static gboolean gather_dropped(const CordonRepository *repository, Gathering gathering,
                               GError **error)
{
    g_autoptr(GString) sides = cordon_commits_name_sides(repository, gathering.commits, error);

    gathering.new_is_first = TRUE;
    return sides != NULL && (sides->len == 0 || gather(repository, &gathering, sides, error));
}

gboolean cordon_commits_gather(const CordonChanges *changes, const CordonCommits *commits,
                               GPtrArray *candidates, GError **error)
{
    g_autoptr(CordonRepository) repository = cordon_commits_open(changes, commits, error);
    g_autoptr(GString) each =
        repository != NULL ? cordon_commits_name_each(repository, commits, error) : NULL;
    g_autoptr(GString) tips = g_string_new(NULL);
    g_autoptr(GHashTable) seen = cordon_change_path_table(NULL);
    Gathering gathering = { commits, candidates, seen, FALSE };

    for (guint i = 0; i < commits->tips->len; i++) {
        if (!((CordonTip *)commits->tips->pdata[i])->applied)
            cordon_commits_append_tip(tips, commits->tips->pdata[i]);
    }
    return each != NULL && gather(repository, &gathering, each, error) &&
           gather(repository, &gathering, tips, error) &&
           gather_dropped(repository, gathering, error);
}

gboolean cordon_commits_add_candidates(const CordonChanges *changes, GPtrArray *candidates,
                                       GError **error)
{
    for (guint i = 0; i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];

        if (commits->tips->len > 0 && !cordon_commits_gather(changes, commits, candidates, error))
            return FALSE;
    }
    return TRUE;
}
