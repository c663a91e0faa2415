/*
 * judge-commit PROJECT FOLDER BASE COMMIT: judges COMMIT as a change set, as if a guest had made
 * it and its files, and prints the set. PROJECT is at BASE, and FOLDER is for the set.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/json.h"
#include "changes/manifest.h"
#include "changes/worktree.h"
#include "discover/project.h"
#include "intake/candidate.h"
#include "intake/candidates.h"
#include "intake/lent.h"
#include "messages/loan.h"
#include "print/print.h"
#include "review/judge.h"

static gboolean add_file(CordonChanges *changes, int root, const CordonCandidate *candidate,
                         GError **error)
{
    GBytes *new = candidate->bytes[CORDON_NEW];
    g_auto(CordonContent) old = { 0 };

    if (!cordon_worktree_read(root, candidate->path, &old, error))
        return FALSE;
    if (old.bytes == NULL && new == NULL)
        return TRUE;

    CordonChange *change = cordon_changes_add(changes, candidate->path);
    return cordon_changes_write(changes, change, CORDON_OLD,
                                old.bytes != NULL ? cordon_mode_simplify(old.mode) : 0, old.bytes,
                                error) &&
           cordon_changes_write(changes, change, CORDON_NEW,
                                new != NULL ? candidate->mode[CORDON_NEW] : 0, new, error);
}

/* The commit is turned into files by the intake's own code, which knows a project only as lent. */
static json_t *borrow(const char *root, GError **error)
{
    g_autoptr(CordonProject) project = cordon_project_open(root, error);
    g_autoptr(GPtrArray) triggers = cordon_triggers_new();

    if (project == NULL)
        return NULL;

    json_t *arguments =
        json_pack("{s[o]}", "loans", cordon_loan_new(root, project, NULL, triggers, NULL));
    cordon_lent_accept(arguments);
    return arguments;
}

static gboolean judge(char **argv, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_changes_new("replay", argv[2], argv[1], error);
    int root = changes != NULL ? cordon_worktree_open(argv[1], error) : -1;

    if (root < 0)
        return FALSE;

    CordonCommits *commits = cordon_changes_own_commits(changes);
    CordonTip *tip = g_new0(CordonTip, 1);
    g_autofree char *quarantine = cordon_changes_quarantine(changes, commits);
    g_autofree char *objects = g_build_filename(quarantine, "objects", NULL);

    tip->ref = g_strdup("refs/heads/cordon/replay");
    tip->object = g_strdup(argv[4]);
    tip->commit = g_strdup(argv[4]);
    g_ptr_array_add(commits->tips, tip);
    g_ptr_array_add(commits->known, g_strdup(argv[3]));
    g_mkdir_with_parents(objects, 0700);

    g_autoptr(json_t) loans = borrow(changes->project, error);
    g_autoptr(GPtrArray) candidates = loans ? cordon_candidates_list(changes, error) : NULL;
    if (candidates == NULL || !cordon_candidates_read(changes, candidates, error))
        return FALSE;
    for (guint i = 0; i < candidates->len; i++) {
        if (!add_file(changes, root, candidates->pdata[i], error))
            return FALSE;
    }
    cordon_changes_sort(changes);
    if (!cordon_judge(changes, error))
        return FALSE;

    g_autoptr(json_t) json = cordon_changes_to_json(changes);
    cordon_json_print(json);
    return TRUE;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc == 5 && judge(argv, &error))
        return 0;
    fprintf(stderr, "%s\n",
            error != NULL ? error->message : "usage: judge-commit PROJECT FOLDER BASE COMMIT");
    return CORDON_EXIT_FAILURE;
}
