#include "review/collect.h"

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/manifest.h"
#include "review/arrived.h"
#include "review/incoming.h"
#include "review/judge.h"
#include "review/kept.h"
#include "review/lend.h"
#include "review/stored.h"
#include "store/workspace.h"

#include <stdio.h>
#include <sys/stat.h>

/* Each repository may take some forty tries. */
#define QUESTIONS_MAX (50 * CORDON_REPOSITORIES_MAX)

typedef struct {
    const CordonCollectOrder *order;
    guint questions;
} Asking;

/* Only pipes and plain files: what it hands over is read and written with the user's rights. */
static gboolean are_plain(const CordonMessage *question)
{
    struct stat status;

    for (guint i = 0; i < question->n_fds; i++) {
        if (fstat(question->fds[i], &status) != 0 ||
            !(i == 0 ? S_ISREG(status.st_mode) : S_ISFIFO(status.st_mode)))
            return FALSE;
    }
    return question->n_fds == 3;
}

/* A git that cannot be run makes the set incomplete, and the rest is still collected. */
static void answer_git(const CordonCollectOrder *order, const CordonMessage *question,
                       json_t *answer)
{
    g_auto(GStrv) args = cordon_json_to_strv(json_object_get(question->body, "args"));
    g_autoptr(GError) failure = NULL;
    int status;

    if (order->git((const char *const *)args, question->fds, &status, order->data, &failure))
        json_object_set_new(answer, "status", json_integer(status));
    else
        json_object_set_new(answer, "error", cordon_json_from_bytes(failure->message));
}

static gboolean answer(CordonMessage *question, CordonMessage *reply, gpointer data, GError **error)
{
    Asking *asking = data;
    const char *what = cordon_json_string(question->body, "ask");

    if (++asking->questions > QUESTIONS_MAX)
        return cordon_intake_misbehaved(error);
    if (g_str_equal(what, "stream")) {
        reply->fds[0] = asking->order->open(asking->order->data, error);
        reply->n_fds = reply->fds[0] >= 0;
        return reply->n_fds > 0;
    }
    if (!g_str_equal(what, "git") || !are_plain(question))
        return cordon_intake_misbehaved(error);
    answer_git(asking->order, question, reply->body);
    return TRUE;
}

/* What has come back once must not drop out of the set when --continue makes a new guest. */
static json_t *list_claimed(const CordonChanges *earlier)
{
    json_t *claimed = json_array();

    for (guint i = 0; earlier != NULL && i < earlier->files->len; i++) {
        const CordonChange *change = earlier->files->pdata[i];

        if (!change->applied && (change->is_forced || change->is_output))
            json_array_append_new(claimed, cordon_json_from_bytes(change->path));
    }
    return claimed;
}

static gboolean receive(const CordonCollectOrder *order, const CordonChanges *earlier,
                        const char *draft, GError **error)
{
    g_autofree char *workspace = cordon_workspace_folder(order->name);
    g_autoptr(GPtrArray) repositories = cordon_base_list_repositories(order->base);
    g_autoptr(CordonJob) job =
        cordon_job_new("receive", json_pack("{ss so so so sb so}", "name", order->name, "project",
                                            cordon_json_from_bytes(order->project), "workspace",
                                            cordon_json_from_bytes(workspace), "out",
                                            cordon_json_from_strv(order->out), "last", order->last,
                                            "claimed", list_claimed(earlier)));
    Asking asking = { order };

    if (order->live) {
        json_object_set_new(cordon_job_arguments(job), "live", json_true());
        cordon_job_pass(job, order->stamps);
    }
    cordon_judge_lend_base(job, workspace);
    cordon_judge_lend_patterns(job);
    cordon_job_may_write(job, draft);
    cordon_job_may_ask(job, answer, &asking);

    g_autoptr(json_t) result = cordon_make_dir(draft, error) &&
                                       cordon_lend_project(job, order->project, repositories, error)
                                   ? cordon_job_run(job, error)
                                   : NULL;
    return result != NULL;
}

/* An incomplete set must not take the place of commits that had come out safely. */
static gboolean has_less(const CordonChanges *changes, const CordonChanges *earlier)
{
    g_autoptr(GHashTable) now = cordon_change_path_table(NULL);
    gboolean lacks = FALSE;

    for (int pass = 0; earlier != NULL && pass <= 1; pass++) {
        const GPtrArray *repositories = (pass == 0 ? changes : earlier)->repositories;

        for (guint i = 0; i < repositories->len; i++) {
            const CordonCommits *commits = repositories->pdata[i];

            for (guint n = 0; n < commits->tips->len; n++) {
                const CordonTip *tip = commits->tips->pdata[n];
                char *key = g_strconcat(tip->ref, " ", cordon_commits_home(commits), NULL);

                lacks |= g_hash_table_add(now, key) && pass == 1 && !tip->applied;
            }
        }
    }
    return lacks;
}

static gboolean is_output(const CordonCollectOrder *order, const char *path)
{
    for (const char *const *out = order->out; out != NULL && *out != NULL; out++) {
        if (cordon_path_is_within(path, *out))
            return TRUE;
    }
    return FALSE;
}

/* What the host knows by itself, it does not take the job's word for. */
static void guard_unseen(const CordonCollectOrder *order, CordonChanges *changes)
{
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];

        change->is_output &= is_output(order, change->path);
        if (change->is_output || change->mode[CORDON_OLD] == 0 ||
            cordon_base_lookup(order->base, CORDON_BASE_CURRENT, change->path, NULL))
            continue;
        if (change->held == NULL)
            change->held = g_strdup("would replace a file that the guest was not given");
        g_hash_table_add(changes->guarded, g_strdup(change->path));
    }
}

static void guard_spares(const CordonCollectOrder *order, CordonChanges *spares)
{
    for (guint i = 0; i < spares->files->len; i++) {
        CordonChange *spare = spares->files->pdata[i];

        if (spare->held == NULL &&
            cordon_base_boundary(order->base, spare->path) == CORDON_BOUNDARY_WITHHELD)
            spare->held = g_strdup("would replace a file that was withheld from the guest");
    }
}

/* A path that the guest was not given never comes back as a change, whatever the job says. */
static gboolean check_set(const CordonCollectOrder *order, CordonChanges *changes,
                          const CordonChanges *earlier, GError **error)
{
    const CordonGiven *own = cordon_base_repository(order->base, "");

    guard_unseen(order, changes);

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (cordon_base_boundary(order->base, change->path) == CORDON_BOUNDARY_WITHHELD)
            return cordon_intake_misbehaved(error);
    }
    if (changes->incomplete != NULL && (order->whole_only || has_less(changes, earlier)))
        return cordon_fail_as(error, CORDON_ERROR_INCOMPLETE, "%s", changes->incomplete);
    changes->has_history = cordon_base_has_history(order->base);
    g_free(changes->start_branch);
    changes->start_branch =
        own != NULL ? g_strdup(own->followed != NULL ? own->followed_branch : own->branch) : NULL;
    g_free(changes->start_commit);
    changes->start_commit = g_strdup(cordon_base_head(order->base));
    return TRUE;
}

static gboolean check_series(const char *series, GError **error)
{
    struct stat status;

    if (lstat(series, &status) != 0)
        return errno == ENOENT || cordon_fail_errno(error, "cannot read %s", series);
    return (S_ISREG(status.st_mode) && status.st_nlink == 1) || cordon_intake_misbehaved(error);
}

static gboolean store(CordonChanges *changes, GError **error)
{
    gboolean stored = cordon_changes_pending(changes)
                          ? cordon_judge_new(changes, error) &&
                                cordon_changes_save(changes, error) &&
                                cordon_changes_replace(changes->name, changes->folder, error)
                          : cordon_changes_discard(changes->name, error);

    g_free(changes->folder);
    changes->folder = cordon_changes_folder(changes->name);
    return stored;
}

static gboolean extend_trail(const CordonChanges *changes, GError **error)
{
    const CordonTip *head = cordon_changes_find_head(changes);

    if (head == NULL || !changes->has_history)
        return TRUE;

    g_autofree char *workspace = cordon_workspace_folder(changes->name);
    cordon_autofd int lock = cordon_base_lock_given(workspace, error);
    g_autoptr(CordonBase) base = lock >= 0 ? cordon_base_load(workspace, error) : NULL;
    CordonGiven *given = base != NULL ? cordon_base_edit_given(base) : NULL;

    if (given == NULL)
        return base != NULL;
    return !cordon_given_extend_trail(given, head->guest_name, head->commit) ||
           cordon_base_save_given(base, error);
}

static CordonChanges *adopt(const CordonCollectOrder *order, const char *draft, const char *part,
                            GError **error)
{
    g_autofree char *folder = g_build_filename(draft, part, NULL);

    return cordon_incoming_adopt(folder, order->name, order->project, error);
}

static CordonChanges *collect_in(const CordonCollectOrder *order, const char *draft, GError **error)
{
    g_autofree char *series = g_build_filename(draft, "series", NULL);
    g_autoptr(CordonChanges) earlier = cordon_changes_load(order->name, NULL);
    g_autoptr(CordonChanges) changes =
        receive(order, earlier, draft, error) ? adopt(order, draft, "set", error) : NULL;
    g_autoptr(CordonChanges) spares = changes != NULL ? adopt(order, draft, "spares", error) : NULL;

    if (spares == NULL)
        return NULL;
    guard_spares(order, spares);
    if (!check_set(order, changes, earlier, error) || !extend_trail(changes, error) ||
        !cordon_arrived_carry_over(changes, earlier, error) || !check_series(series, error) ||
        !cordon_kept_compare_series(changes, order->machine, series, error) ||
        !store(changes, error) ||
        !cordon_kept_store_spares(changes, spares, order->machine, error) ||
        !cordon_kept_store_series(changes, order->machine, series, error))
        return NULL;
    return g_steal_pointer(&changes);
}

static CordonChanges *collect_live_in(const CordonCollectOrder *order, const char *draft,
                                      GError **error)
{
    g_autofree char *folder = cordon_changes_live_folder(order->name);
    g_autoptr(CordonChanges) changes =
        receive(order, NULL, draft, error) ? adopt(order, draft, "set", error) : NULL;

    if (changes == NULL || !check_set(order, changes, NULL, error) ||
        !cordon_remove_tree(folder, error))
        return NULL;
    if (changes->files->len == 0)
        return g_steal_pointer(&changes);
    if (rename(changes->folder, folder) != 0) {
        cordon_fail_errno(error, "cannot create %s", folder);
        return NULL;
    }
    g_free(changes->folder);
    changes->folder = g_steal_pointer(&folder);
    return cordon_judge_new(changes, error) ? g_steal_pointer(&changes) : NULL;
}

CordonChanges *cordon_collect(const CordonCollectOrder *order, GError **error)
{
    g_autofree char *folder = cordon_changes_folder(order->name);
    g_autofree char *draft = g_strconcat(folder, ".draft", NULL);
    cordon_autofd int lock = cordon_changes_lock(order->name, error);

    if (lock < 0 || !cordon_remove_tree(draft, error))
        return NULL;

    CordonChanges *changes = (order->live ? collect_live_in : collect_in)(order, draft, error);
    cordon_remove_tree(draft, NULL);
    return changes;
}
