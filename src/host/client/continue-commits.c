/*
 * Each tip goes back under the name it had. One that had none, or whose repository was new, goes
 * beneath refs/cordon/, from where the next collection takes it again.
 */
#include "client/continue-commits.h"

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/process.h"
#include "client/session-exec.h"

#include <fcntl.h>
#include <string.h>

/* Arguments: the folder, HEAD's commit or "", its branch or "", stashes. Input: for update-ref. */
static const char set_refs[] =
    "set -e; cd \"./$1\"; head=$2 branch=$3; shift 3\n"
    "git update-ref --stdin\n"
    "for id; do git stash store -m \"$(git log -1 --format=%s \"$id\")\" \"$id\"; done\n"
    "[ -n \"$head\" ] || exit 0\n"
    "git rev-list --quiet \"$head\" --not --all\n"
    "if mine=$(git rev-parse -q --verify \"refs/heads/$branch\") &&\n"
    "    ! git merge-base --is-ancestor \"$mine\" \"$head\"\n"
    "then git update-ref \"refs/remotes/host/$branch\" \"$mine\" '' || :; fi\n"
    "if [ -n \"$branch\" ]; then git symbolic-ref HEAD \"refs/heads/$branch\"\n"
    "else git update-ref --no-deref HEAD \"$head\"; fi\n"
    "git reset -q \"$head\" --";

/* Argument: a branch, which HEAD goes on unless the user has it at another commit. */
static const char set_branch[] = "ref=refs/heads/$1; git update-ref \"$ref\" HEAD ''\n"
                                 "[ \"$(git rev-parse \"$ref\")\" != \"$(git rev-parse HEAD)\" ] "
                                 "|| git symbolic-ref HEAD \"$ref\"\n"
                                 "exit 0";

/* Branches that were applied are taken up again only if the user has not moved on from there. */
static gboolean is_wanted(const CordonChanges *changes, const CordonBase *base,
                          const CordonCommits *commits, const CordonTip *tip)
{
    return !tip->applied || (commits->number == 0 && tip->kind == CORDON_TIP_BRANCH &&
                             cordon_base_has_history(base) &&
                             g_strcmp0(changes->start_commit, cordon_base_head(base)) == 0);
}

static char *name_in_guest(const CordonCommits *commits, const CordonTip *tip)
{
    if (!commits->is_new && tip->guest_name != NULL)
        return cordon_ref_expand(tip->guest_name);

    g_auto(GStrv) parts = g_strsplit(tip->ref, "/", 4);
    return g_strconcat("refs/cordon/", parts[g_strv_length(parts) - 1], NULL);
}

static gboolean run(const CordonSession *session, const CordonChanges *changes,
                    const char *const *argv, int input, GError **error)
{
    CordonExit exit = { .status = 1 };

    if (argv != NULL &&
        !cordon_session_exec(session,
                             &(CordonExec){ .argv = argv, .env = CORDON_STRV(CORDON_GIT_NO_HOOKS) },
                             (int[]){ input, -1, -1 }, &exit, error))
        return FALSE;
    return exit.status == 0 ||
           cordon_fail(error,
                       "the pending commits need git, and history that this run lacks; run "
                       "`cordon apply %s` first",
                       changes->name);
}

static gboolean send_packs(const CordonSession *session, const CordonChanges *changes,
                           const CordonCommits *commits, GError **error)
{
    g_auto(GStrv) packs = cordon_changes_packs(changes, commits, error);
    g_autofree char *folder = g_strconcat("./", cordon_commits_home(commits), NULL);

    for (char **file = packs; file != NULL && *file != NULL; file++) {
        cordon_autofd int pack = open(*file, O_RDONLY | O_CLOEXEC);

        if (pack < 0)
            return cordon_fail_errno(error, "cannot open %s", *file);
        if (!run(session, changes, CORDON_STRV("git", "-C", folder, "index-pack", "--stdin"), pack,
                 error))
            return FALSE;
    }
    return packs != NULL;
}

static gboolean restore(const CordonSession *session, const CordonChanges *changes,
                        const CordonBase *base, const CordonCommits *commits, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_autoptr(GHashTable) named = cordon_change_path_table(NULL);
    const CordonTip *head = NULL;

    /* Backwards, so that the newest stash ends on top. */
    for (guint i = commits->tips->len; i-- > 0;) {
        const CordonTip *tip = commits->tips->pdata[i];
        g_autofree char *name = name_in_guest(commits, tip);

        if (!is_wanted(changes, base, commits, tip))
            continue;
        if (tip->is_head && !commits->is_new)
            head = tip;
        else if (tip->kind == CORDON_TIP_STASH && !commits->is_new)
            g_ptr_array_add(argv, tip->object);
        else if (g_hash_table_add(named, g_strdup(name)))
            g_string_append_printf(lines, "update %s %s\n", name, tip->object);
    }
    if (head == NULL && lines->len == 0 && argv->len == 0)
        return TRUE;
    if (cordon_base_repository(base, cordon_commits_home(commits)) == NULL)
        return run(session, changes, NULL, -1, error);

    const char *front[] = { "sh",
                            "-c",
                            set_refs,
                            "sh",
                            cordon_commits_home(commits),
                            head != NULL ? head->object : "",
                            head != NULL && head->guest_name != NULL ? head->guest_name : "" };
    for (guint i = 0; i < G_N_ELEMENTS(front); i++)
        g_ptr_array_insert(argv, (gint)i, (char *)front[i]);

    cordon_autofd int input = cordon_memory_file(lines->str, lines->len);
    return (input >= 0 || cordon_fail_errno(error, "cannot hold the list of refs")) &&
           send_packs(session, changes, commits, error) &&
           run(session, changes, (const char *const *)argv->pdata, input, error);
}

/* An agent that made a branch and has yet to commit would go on to commit to the user's. */
static gboolean resume_branch(const CordonSession *session, const CordonChanges *changes,
                              const CordonBase *base, GError **error)
{
    const char *branch = changes->end_branch;

    return branch == NULL || cordon_changes_find_head(changes) != NULL ||
           !cordon_base_has_history(base) || cordon_changes_started_on(changes, branch) ||
           run(session, changes, CORDON_STRV("sh", "-c", set_branch, "sh", branch), -1, error);
}

/* The guest's HEAD goes on from where it was, and has not seen what the user has committed since.
 */
static gboolean resume_trail(const CordonChanges *changes, CordonBase *base, GError **error)
{
    const CordonTip *head = cordon_changes_find_head(changes);
    CordonGiven *given = cordon_base_edit_given(base);

    if (head == NULL || given == NULL ||
        !is_wanted(changes, base, cordon_changes_own_commits(changes), head))
        return TRUE;
    if (g_strcmp0(changes->start_commit, cordon_base_head(base)) != 0)
        cordon_tell("your HEAD has moved since that run; the guest stays on its own commits, and "
                    "has your files as uncommitted changes");
    g_ptr_array_set_size(given->trail, 0);
    cordon_given_extend_trail(given, head->guest_name, head->had_since ? head->since : NULL);
    cordon_given_extend_trail(given, head->guest_name, head->commit);
    return cordon_base_save_given(base, error);
}

gboolean cordon_continue_commits(const CordonSession *session, const CordonChanges *changes,
                                 CordonBase *base, GError **error)
{
    for (guint i = 0; i < changes->repositories->len; i++) {
        if (!restore(session, changes, base, changes->repositories->pdata[i], error))
            return FALSE;
    }
    return resume_branch(session, changes, base, error) && resume_trail(changes, base, error);
}
