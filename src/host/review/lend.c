/*
 * A job may read the project and its repositories' data. What git and the hold rules need from
 * elsewhere, it gets as a loan (messages/loan.h), so no file of the user's settings is open to it.
 */
#include "review/lend.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "changes/path.h"
#include "changes/worktree.h"
#include "discover/places.h"
#include "discover/project.h"
#include "discover/triggers.h"
#include "discover/view.h"
#include "messages/loan.h"

#include <string.h>
#include <sys/stat.h>

#define QUESTIONS_MAX 10000

typedef struct {
    CordonJob *job;
    const char *project;
    int root;
    GHashTable *wanted; /* the folded folders at or above a path */
} Lender;

typedef struct {
    char *project;
    guint questions;
} Desk;

static json_t *make_loan(const char *folder, const CordonProject *project)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) triggers = cordon_project_find_triggers(project, &failure);
    g_auto(GStrv) needed = project->git_dir != NULL ? cordon_project_list_needed(project) : NULL;

    return cordon_loan_new(folder, project, (const char *const *)needed, triggers,
                           failure != NULL ? failure->message : NULL);
}

static gboolean lend_places(const Lender *lender, const CordonProject *project, GError **error)
{
    g_autoptr(GPtrArray) places = cordon_project_list_places(project);

    for (guint i = 0; i < places->len; i++) {
        const char *place = places->pdata[i];
        g_autofree char *shown = cordon_text_escape(place);

        if (cordon_project_holds_home(place))
            return cordon_fail(error,
                               "a .git in the project leads to %s, which is or holds your home "
                               "folder; remove that link",
                               shown);
        if (!cordon_path_is_within(place, lender->project))
            cordon_job_may_read(lender->job, place);
    }
    if (project->view.common_dir != NULL)
        cordon_job_may_read(lender->job, project->view.common_dir);
    return TRUE;
}

/* A repository that has gone must not keep the rest of a guest's work from being collected. */
static void lend_repository(const Lender *lender, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_build_filename(lender->project, path, NULL);
    g_autoptr(CordonProject) project = cordon_project_open(folder, &error);
    gboolean granted =
        project != NULL && (project->git_dir == NULL || lend_places(lender, project, &error));

    json_array_append_new(json_object_get(cordon_job_arguments(lender->job), "loans"),
                          granted ? make_loan(folder, project)
                                  : cordon_loan_refuse(folder, error->message));
}

/* The hold rules take "Lib" on the host for "lib" in a set, so folders are found by listing. */
static void lend_beneath(const Lender *lender, const char *path)
{
    g_autoptr(GHashTable) names = cordon_worktree_list(lender->root, path);
    GHashTableIter iter;
    gpointer name, type;

    if (names == NULL)
        return;
    if (*path != '\0' && g_hash_table_contains(names, ".git"))
        lend_repository(lender, path);
    g_hash_table_iter_init(&iter, names);
    while (g_hash_table_iter_next(&iter, &name, &type)) {
        if (!S_ISDIR(GPOINTER_TO_UINT(type)))
            continue;

        g_autofree char *inner = cordon_change_path_join(path, name);
        g_autofree char *folded = cordon_change_path_fold(inner);
        if (g_hash_table_contains(lender->wanted, folded))
            lend_beneath(lender, inner);
    }
}

static GHashTable *list_wanted(const GPtrArray *paths)
{
    GHashTable *wanted = cordon_change_path_table(NULL);

    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *folded = cordon_change_path_fold(paths->pdata[i]);

        while (*folded != '\0' && g_hash_table_add(wanted, g_strdup(folded)))
            cordon_change_path_ascend(folded);
    }
    return wanted;
}

static CordonProject *open_unexpected(const char *top, const char *path, GError **error)
{
    cordon_autofd int root = cordon_worktree_open(top, error);
    g_autofree char *dot_git = cordon_change_path_join(path, ".git");
    g_autofree char *folder = g_build_filename(top, path, NULL);
    g_autofree char *shown = cordon_text_escape(folder);

    if (root < 0)
        return NULL;
    if (cordon_worktree_mode(root, dot_git) == 0) {
        cordon_fail(error, "%s is not a git repository, or is now reached through a link", shown);
        return NULL;
    }

    /* By now the job is confined, so it can be told about a repository but not let into it. */
    CordonProject *project = cordon_project_open(folder, error);
    if (project != NULL && project->git_dir != NULL && project->view.fault == NULL)
        project->view.fault =
            g_strdup_printf("the repository in %s was not expected; try again", shown);
    return project;
}

static json_t *describe(const char *top, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_build_filename(top, path, NULL);
    g_autoptr(CordonProject) project = open_unexpected(top, path, &error);

    return project != NULL ? make_loan(folder, project)
                           : cordon_loan_refuse(folder, error->message);
}

static gboolean answer(CordonMessage *question, CordonMessage *reply, gpointer data, GError **error)
{
    Desk *desk = data;

    if (++desk->questions > QUESTIONS_MAX)
        return cordon_intake_misbehaved(error);

    g_autofree char *path = cordon_loan_question_read(question->body, error);
    if (path == NULL)
        return FALSE;

    g_autoptr(json_t) loan = describe(desk->project, path);
    int file = cordon_json_memory_file(loan);
    if (file < 0)
        return cordon_fail_errno(error, "cannot answer cordon-intake");
    reply->fds[reply->n_fds++] = file;
    return TRUE;
}

static void free_desk(gpointer desk)
{
    g_free(((Desk *)desk)->project);
    g_free(desk);
}

gboolean cordon_lend_project(CordonJob *job, const char *project, const GPtrArray *paths,
                             GError **error)
{
    cordon_autofd int root = cordon_worktree_open(project, NULL);
    g_autofree char *empty = cordon_view_make_empty(error);
    g_autoptr(GHashTable) wanted = list_wanted(paths);
    const Lender lender = { job, project, root, wanted };

    if (empty == NULL)
        return FALSE;
    cordon_job_may_read(job, project);
    cordon_job_may_read(job, empty);
    json_object_set_new(cordon_job_arguments(job), "loans", json_array());
    cordon_job_may_ask_for(job, CORDON_LOAN_QUESTION, answer,
                           g_memdup2(&(Desk){ g_strdup(project) }, sizeof(Desk)), free_desk);
    lend_repository(&lender, "");
    if (root >= 0)
        lend_beneath(&lender, "");
    return cordon_job_may_run_git(job, error);
}

/* Git prints "NAME <ADDRESS> TIME", having made up from the system's files what is not set. */
static gboolean add_person(json_t *variables, const CordonRepository *repository, const char *role)
{
    g_autofree char *question = g_strdup_printf("GIT_%s_IDENT", role);
    g_autofree char *name = g_strdup_printf("GIT_%s_NAME", role);
    g_autofree char *address = g_strdup_printf("GIT_%s_EMAIL", role);
    g_autofree char *line = cordon_repository_ask(repository, CORDON_STRV("var", question), NULL);
    g_auto(GStrv) parts = g_strsplit_set(line != NULL ? line : "", "<>", 3);

    if (g_strv_length(parts) != 3)
        return FALSE;
    json_object_set_new(variables, name, cordon_json_from_bytes(g_strchomp(parts[0])));
    json_object_set_new(variables, address, cordon_json_from_bytes(parts[1]));
    return TRUE;
}

void cordon_lend_identity(CordonJob *job, const CordonRepository *repository)
{
    json_t *variables = json_object();

    if (!add_person(variables, repository, "COMMITTER") ||
        !add_person(variables, repository, "AUTHOR"))
        json_object_update_new(variables, json_pack("{ss ss ss}", "GIT_AUTHOR_NAME", "cordon",
                                                    "GIT_COMMITTER_NAME", "cordon", "EMAIL",
                                                    "cordon@localhost"));
    json_object_set_new(cordon_job_arguments(job), "identity", variables);
    cordon_job_may_read(job, "/etc/localtime");
}
