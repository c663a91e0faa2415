/*
 * What a sync sends counts as the user's from then on, and is never collected. The guest's own
 * commits and their files must not go in that way before a branch of the user's has them: the user
 * would switch back, and the guest's work would be deleted there and pending nowhere.
 */
#include "project/visit.h"

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/refs.h"
#include "project/shadow.h"

/* A workspace may have been made on a branch that an earlier one of its name left. */
static gboolean is_guests_branch(const char *ref, const char *name, const CordonGiven *given)
{
    return cordon_refs_is_of_workspace(ref, name) && g_strcmp0(ref, given->branch) != 0;
}

/* Appends "^ID" for each ref, to @users or to @guests. */
static gboolean exclude_refs(const CordonProject *project, const char *name,
                             const CordonGiven *given, GString *users, GString *guests,
                             GError **error)
{
    g_autofree char *others = g_strconcat("refs/cordon/", name, NULL);
    g_autoptr(GBytes) list =
        cordon_packing_ask(project,
                           CORDON_STRV("for-each-ref", "--format=%(objectname) %(refname)",
                                       "refs/heads", "refs/tags", "refs/remotes", others),
                           NULL, error);
    g_autoptr(GPtrArray) lines = list != NULL ? cordon_git_lines(list) : NULL;

    for (guint i = 0; lines != NULL && i < lines->len; i++) {
        g_auto(GStrv) fields = g_strsplit(lines->pdata[i], " ", 2);

        if (g_strv_length(fields) != 2)
            continue;
        gboolean theirs =
            g_str_has_prefix(fields[1], others) || is_guests_branch(fields[1], name, given);

        g_string_append_printf(theirs ? guests : users, "^%s\n", fields[0]);
    }
    return lines != NULL;
}

static void exclude_given(GString *input, const CordonGiven *given)
{
    g_autoptr(GPtrArray) synced = cordon_path_keys(given->synced);

    if (given->head != NULL)
        g_string_append_printf(input, "^%s\n", given->head);
    for (guint i = 0; i < synced->len; i++)
        g_string_append_printf(input, "^%s\n", (char *)synced->pdata[i]);
}

static GBytes *count_commits(const CordonProject *project, const GString *input, GError **error)
{
    return cordon_packing_ask(
        project, CORDON_STRV("rev-list", "--count", "--ignore-missing", "--stdin"), input, error);
}

/* HEAD has commits of the guest's if leaving those out leaves fewer. */
static gboolean check_detached(const CordonProject *project, const char *commit, const char *name,
                               const CordonGiven *given, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);
    g_autoptr(GString) guests = g_string_new(NULL);

    g_string_printf(input, "%s\n", commit);
    exclude_given(input, given);
    if (!exclude_refs(project, name, given, input, guests, error))
        return FALSE;

    g_autoptr(GBytes) with = count_commits(project, input, error);
    g_string_append(input, guests->str);
    g_autoptr(GBytes) without = with != NULL ? count_commits(project, input, error) : NULL;

    return without != NULL &&
           (g_bytes_equal(with, without) ||
            cordon_fail_as(error, CORDON_ERROR_REFUSED,
                           "your HEAD is on commits of %s; switch to a branch of your own", name));
}

gboolean cordon_visit_check_head(const CordonProject *project, const char *branch,
                                 const char *commit, const char *name, const CordonGiven *given,
                                 GError **error)
{
    if (branch == NULL)
        return commit == NULL || check_detached(project, commit, name, given, error);
    if (!is_guests_branch(branch, name, given))
        return TRUE;

    g_autofree char *shown = cordon_text_escape(cordon_ref_shorten(branch));
    return cordon_fail_as(error, CORDON_ERROR_REFUSED,
                          "you are on %s, the work of %s; switch to a branch of your own", shown,
                          name);
}

gboolean cordon_visit_check(const CordonProject *project, const char *name, const CordonBase *base,
                            GError **error)
{
    if (project->git_dir == NULL || !cordon_base_has_history(base))
        return TRUE;

    g_autoptr(GBytes) head =
        cordon_packing_ask(project, CORDON_STRV("symbolic-ref", "-q", "HEAD"), NULL, error);
    if (head == NULL)
        return FALSE;

    g_autofree char *branch = g_strchomp(g_strdup(cordon_git_text(head)));
    return cordon_visit_check_head(project, *branch != '\0' ? branch : NULL, "HEAD", name,
                                   cordon_base_repository(base, ""), error);
}
