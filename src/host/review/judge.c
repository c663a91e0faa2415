/*
 * The rules read the guest's files, so they run in cordon-intake. Should that have fallen to the
 * guest, it could hold nothing. So the one rule that needs only a path is applied here again.
 */
#include "review/judge.h"

#include "base/bytes.h"
#include "base/dirs.h"
#include "base/file.h"
#include "changes/base.h"
#include "changes/fingerprints.h"
#include "changes/patterns.h"
#include "changes/worktree.h"
#include "discover/project.h"
#include "messages/set.h"
#include "review/commits.h"
#include "review/journals.h"
#include "review/lend.h"
#include "review/own-settings.h"
#include "review/set-job.h"
#include "review/standing.h"
#include "store/workspace.h"

#include <stdlib.h>

#define VERDICTS_MAX (1 << 30)

static void may_read_in(CordonJob *job, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    cordon_job_may_read(job, path);
}

void cordon_judge_lend_patterns(CordonJob *job)
{
    g_autofree char *file = cordon_data_path("held.txt");

    cordon_job_may_read(job, file);
}

void cordon_judge_lend_base(CordonJob *job, const char *folder)
{
    may_read_in(job, folder, "base");
    may_read_in(job, folder, CORDON_PACK_CACHED);
    may_read_in(job, folder, CORDON_PACK_RUN);
}

static void lend_journals(CordonJob *job, const char *project)
{
    g_autofree char *key = cordon_journal_key(project);
    g_autoptr(GPtrArray) folders = cordon_journal_list(key, NULL);
    json_t *journals = json_array();

    for (guint i = 0; folders != NULL && i < folders->len; i++) {
        cordon_job_may_read(job, folders->pdata[i]);
        json_array_append_new(journals, cordon_json_from_bytes(folders->pdata[i]));
    }
    json_object_set_new(cordon_job_arguments(job), "journals", journals);
}

/* Commits can change paths in repositories that no file of the set is in. */
static CordonSetJob *prepare(const char *name, const CordonChanges *changes,
                             const GPtrArray *in_commits, GError **error)
{
    g_autofree char *workspace = cordon_workspace_folder(changes->name);
    g_autoptr(GPtrArray) paths = cordon_set_job_paths(changes);
    g_autoptr(CordonSetJob) job = cordon_set_job_new(
        name, changes, json_pack("{so}", "workspace", cordon_json_from_bytes(workspace)), error);

    if (in_commits != NULL)
        g_ptr_array_extend(paths, (GPtrArray *)in_commits, NULL, NULL);
    if (job == NULL || !cordon_lend_project(job->job, changes->project, paths, error))
        return NULL;
    may_read_in(job->job, workspace, CORDON_FINGERPRINTS_FILE);
    return g_steal_pointer(&job);
}

static gboolean take_verdicts(CordonChanges *changes, CordonSetJob *job, GError **error)
{
    g_autoptr(GBytes) text = cordon_set_job_run(job, VERDICTS_MAX, error);

    if (text == NULL)
        return FALSE;

    g_autoptr(json_t) manifest =
        json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL);
    return cordon_set_take_verdicts(changes, manifest, error);
}

static char *reason_by_name(const CordonPatterns *patterns, int root, const char *path)
{
    const CordonRisk *risk = cordon_patterns_match_file(patterns, root, path);

    return risk != NULL && risk->kind != CORDON_RISK_NOTE ? g_strdup(risk->reason) : NULL;
}

static gboolean hold_by_name(CordonChanges *changes, const GPtrArray *in_commits, GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);
    cordon_autofd int root = patterns != NULL ? cordon_worktree_open(changes->project, error) : -1;

    for (guint i = 0; root >= 0 && i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];
        gboolean is_new_folder =
            change->mode[CORDON_NEW] == CORDON_MODE_FOLDER && change->mode[CORDON_OLD] == 0;

        if (change->held == NULL && !change->applied && !is_new_folder)
            change->held = reason_by_name(patterns, root, change->path);
    }
    for (guint i = 0; root >= 0 && i < in_commits->len; i++) {
        g_autofree char *reason = reason_by_name(patterns, root, in_commits->pdata[i]);

        if (reason != NULL &&
            !g_hash_table_contains(changes->held_in_commits, in_commits->pdata[i]))
            g_hash_table_insert(changes->held_in_commits, g_strdup(in_commits->pdata[i]),
                                g_steal_pointer(&reason));
    }
    cordon_own_settings_hold(changes, in_commits);
    return root >= 0;
}

GPtrArray *cordon_judge_names(const char *project, const GPtrArray *paths, GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);
    cordon_autofd int root = patterns != NULL ? cordon_worktree_open(project, error) : -1;
    GPtrArray *held = root >= 0 ? g_ptr_array_new() : NULL;

    for (guint i = 0; held != NULL && i < paths->len; i++) {
        g_autofree char *reason = reason_by_name(patterns, root, paths->pdata[i]);

        if (reason != NULL)
            g_ptr_array_add(held, paths->pdata[i]);
    }
    return held;
}

static gboolean is_live(const CordonChanges *changes)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(changes->name, NULL);

    return workspace != NULL && cordon_workspace_has(workspace, CORDON_MARK_LIVE);
}

static gboolean judge(CordonChanges *changes, gboolean is_new, GError **error)
{
    g_autofree char *workspace = cordon_workspace_folder(changes->name);
    g_autoptr(GPtrArray) in_commits = cordon_review_commit_paths(changes, error);
    g_autoptr(CordonSetJob) job =
        in_commits != NULL ? prepare("judge", changes, in_commits, error) : NULL;

    if (job == NULL)
        return FALSE;
    cordon_judge_lend_patterns(job->job);
    lend_journals(job->job, changes->project);
    json_object_set_new(cordon_job_arguments(job->job), "new", json_boolean(is_new));
    json_object_set_new(cordon_job_arguments(job->job), "live", json_boolean(is_live(changes)));
    if (is_new)
        cordon_judge_lend_base(job->job, workspace);
    return take_verdicts(changes, job, error) && hold_by_name(changes, in_commits, error);
}

static gboolean changes_nothing(const CordonChanges *changes, const CordonChange *change)
{
    g_autoptr(GBytes) old = cordon_changes_read(changes, change, CORDON_OLD, NULL);
    g_autoptr(GBytes) new = cordon_changes_read(changes, change, CORDON_NEW, NULL);

    return change->mode[CORDON_OLD] == change->mode[CORDON_NEW] && old != NULL &&
           new != NULL &&cordon_bytes_equal(old, new);
}

/* The home folder, and its hidden folders, where programs keep their keys. */
static gboolean is_private(const char *folder)
{
    g_autofree char *home = realpath(g_get_home_dir(), NULL);
    g_autofree char *hidden = g_strconcat(home != NULL ? home : g_get_home_dir(), "/.", NULL);
    g_autofree char *dot_git = g_build_filename(folder, ".git", NULL);

    return cordon_project_holds_home(folder) ||
           (g_str_has_prefix(folder, hidden) && cordon_is_missing(dot_git));
}

/*
 * `cp` can copy into such a folder, which no job may read. So that set is judged as if the folder
 * were empty, and what the guest named inside a folder that is there already is held.
 */
static gboolean judge_unseen(CordonChanges *changes, GError **error)
{
    g_autoptr(CordonScratch) empty = cordon_scratch_new(error);
    CordonChanges elsewhere = *changes;

    if (empty == NULL)
        return FALSE;
    elsewhere.project = empty->folder;
    if (!judge(&elsewhere, FALSE, error))
        return FALSE;
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];

        g_autofree char *top = g_strdup_printf("%s/%.*s", changes->project,
                                               (int)strcspn(change->path, "/"), change->path);

        if (change->held == NULL && strchr(change->path, '/') != NULL && !cordon_is_missing(top) &&
            !changes_nothing(changes, change))
            change->held = g_strdup("goes into a folder of your home that cannot be checked");
    }
    return TRUE;
}

static gboolean is_for_own_project(const CordonChanges *changes)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(changes->name, NULL);

    return workspace != NULL && g_strcmp0(workspace->project, changes->project) == 0;
}

gboolean cordon_judge(CordonChanges *changes, GError **error)
{
    if (is_private(changes->project) && !is_for_own_project(changes))
        return judge_unseen(changes, error);
    if (!judge(changes, FALSE, error))
        return FALSE;
    cordon_standing_lift(changes);
    return TRUE;
}

gboolean cordon_judge_new(CordonChanges *changes, GError **error)
{
    if (!judge(changes, TRUE, error))
        return FALSE;
    cordon_standing_lift(changes);
    return TRUE;
}

gboolean cordon_judge_briefly(CordonChanges *changes, GError **error)
{
    g_autoptr(CordonSetJob) job = prepare("look-over", changes, NULL, error);

    return take_verdicts(changes, job, error);
}
