/*
 * The project is packed as it is now, so the user's edits since the last run go in too, and the
 * pending changes are laid over it. They are then simply the new guest's changes, and the set that
 * it leaves replaces the old one. Until they are all on its disk, a marker keeps anyone from
 * collecting from that guest, which would lose the rest.
 */
#include "client/continue.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/process.h"
#include "base/text.h"
#include "changes/base.h"
#include "changes/changes.h"
#include "changes/manifest.h"
#include "client/continue-commits.h"
#include "client/conversation.h"
#include "client/conversations.h"
#include "client/grants.h"
#include "client/session-changes.h"
#include "client/session-exec.h"
#include "client/transfer.h"
#include "review/merge.h"
#include "review/stored.h"

static gboolean inherit_list(CordonPolicy *policy, const char *name, const GPtrArray *values,
                             GPtrArray *present, GError **error)
{
    for (guint i = 0; i < values->len; i++) {
        if (!g_ptr_array_find_with_equal_func(present, values->pdata[i], g_str_equal, NULL) &&
            !cordon_policy_set(policy, name, values->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

/* Nothing that grants is inherited: not hosts, not secrets, not --include. */
static gboolean inherit(CordonPolicy *policy, const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(CordonPolicy) earlier = cordon_policy_from_facts(workspace->facts, error);

    if (earlier == NULL)
        return FALSE;
    cordon_grants_tell_lapsed(earlier, policy);
    policy->no_history |= earlier->no_history;
    if (policy->from == NULL)
        policy->from = g_strdup(earlier->from);
    return inherit_list(policy, "hide", earlier->hide, policy->hide, error) &&
           inherit_list(policy, "deny", earlier->deny, policy->deny, error) &&
           inherit_list(policy, "out", earlier->out, policy->out, error);
}

/* The image is not inherited, and the default one may not exist for the earlier architecture. */
static gboolean check_arch(const CordonPolicy *policy, const CordonWorkspace *workspace,
                           GError **error)
{
    CordonArch earlier;

    if (!cordon_arch_from_json(json_object_get(workspace->facts, "machine"), &earlier, error))
        return FALSE;
    return policy->arch != NULL || earlier == CORDON_ARCH_HOST ||
           cordon_fail(error, "%s ran on %s; give --arch %s and its --image again, or --arch %s",
                       workspace->name, cordon_arch_name(earlier), cordon_arch_name(earlier),
                       cordon_arch_name(CORDON_ARCH_HOST));
}

static CordonWorkspace *find(const CordonPolicy *policy, const char *agent, GError **error)
{
    const char *name = policy->continue_name != NULL ? policy->continue_name : policy->name;
    g_autoptr(GPtrArray) talks =
        name == NULL && agent != NULL ? cordon_conversations_list(policy->project, agent) : NULL;

    if (talks != NULL && talks->len > 0)
        name = ((const CordonConversation *)talks->pdata[0])->name;
    return cordon_workspace_find(name, policy->project, CORDON_FIND_LATEST, error);
}

gboolean cordon_continue_prepare(CordonPolicy *policy, const char *agent, GError **error)
{
    if (!policy->continue_run)
        return TRUE;

    g_autoptr(CordonWorkspace) workspace = find(policy, agent, error);

    if (workspace == NULL)
        return FALSE;
    const char *name = workspace->name;

    if (g_strcmp0(workspace->project, policy->project) != 0)
        return cordon_fail(error, "%s belongs to another project; continue it from there", name);
    if (policy->name != NULL && !g_str_equal(policy->name, name))
        return cordon_fail(error, "--continue keeps the name %s; leave out --name", name);
    if (workspace->lasting || cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING)
        return cordon_fail(
            error, "%s is still there; use `cordon %s %s`", name,
            cordon_workspace_has(workspace, CORDON_HANDOVER_SOCKET) ? "attach" : "exec", name);
    g_free(policy->name);
    g_free(policy->continue_name);
    policy->name = g_strdup(name);
    policy->continue_name = g_strdup(name);
    return check_arch(policy, workspace, error) && cordon_workspace_refresh(workspace, error) &&
           inherit(policy, workspace, error);
}

static gboolean read_side(const CordonChanges *changes, const CordonChange *change, CordonSide side,
                          CordonContent *content, GError **error)
{
    content->mode = change->mode[side];
    return content->mode == 0 ||
           (content->bytes = cordon_changes_read(changes, change, side, error)) != NULL;
}

static gboolean drop_from_base(CordonBase *base, const CordonChanges *changes, const char *path,
                               GError **error)
{
    return cordon_changes_find(changes, path) != NULL ||
           !cordon_base_lookup(base, CORDON_BASE_ORIGINAL, path, NULL) ||
           cordon_base_set(base, path, 0, NULL, error);
}

/* The user's files that the guest loses to make room must not come back as deletions. */
static gboolean disown_displaced(CordonBase *base, const CordonChanges *changes, const char *path,
                                 GError **error)
{
    g_autoptr(GPtrArray) beneath = cordon_base_list(base, CORDON_BASE_ORIGINAL, path);
    g_autofree char *above = g_strdup(path);
    gboolean ok = TRUE;

    for (guint i = 0; ok && i < beneath->len; i++)
        ok = drop_from_base(base, changes, beneath->pdata[i], error);
    while (ok && cordon_change_path_ascend(above))
        ok = drop_from_base(base, changes, above, error);
    return ok;
}

static gboolean is_obstructed(const CordonBase *base, const CordonChanges *changes,
                              const char *path)
{
    g_autofree char *above = g_strdup(path);

    do {
        if (cordon_base_lookup(base, CORDON_BASE_ORIGINAL, above, NULL) &&
            (g_str_equal(above, path) || cordon_changes_find(changes, above) == NULL))
            return TRUE;
    } while (cordon_change_path_ascend(above));
    return FALSE;
}

static gboolean restore_file(const CordonChanges *changes, const CordonChange *change,
                             CordonBase *base, int stream, GError **error)
{
    g_auto(CordonContent) old = { 0 }, new = { 0 }, host = { 0 }, result = { 0 };
    g_autofree char *shown = cordon_text_escape(change->path);
    CordonBaseFile file;
    CordonMerge outcome;

    if (cordon_base_boundary(base, change->path) == CORDON_BOUNDARY_WITHHELD)
        return cordon_fail(error,
                           "the pending change to %s would be lost, as that path is now withheld; "
                           "apply or discard it first",
                           shown);
    if (cordon_base_lookup(base, CORDON_BASE_ORIGINAL, change->path, &file))
        host = (CordonContent){ file.mode,
                                cordon_base_read(base, CORDON_BASE_ORIGINAL, change->path, NULL) };
    if (!read_side(changes, change, CORDON_OLD, &old, error) ||
        !read_side(changes, change, CORDON_NEW, &new, error) ||
        (new.mode != 0 && !S_ISDIR(new.mode) &&
         !disown_displaced(base, changes, change->path, error)))
        return FALSE;
    /* The user's file at that path, or above it, matters more than an empty folder. */
    if (S_ISDIR(new.mode) && old.mode == 0 && is_obstructed(base, changes, change->path))
        return TRUE;
    if (change->is_output)
        return cordon_put(stream, change->path, &new, error);
    if (!cordon_review_merge(&old, &host, &new, &outcome, &result, error))
        return FALSE;
    if (outcome == CORDON_MERGE_CLEAN)
        return cordon_content_equal(&result, &host) ||
               cordon_put(stream, change->path, &result, error);

    /* With the old base restored, apply finds the same conflict and offers the ways on. */
    cordon_tell("your edit of %s conflicts with the pending one; the guest has only its own",
                shown);
    return cordon_base_set(base, change->path, old.mode, old.bytes, error) &&
           ((new.mode == 0 && host.mode == 0) || cordon_put(stream, change->path, &new, error));
}

static gboolean restore_files(const CordonSession *session, const CordonChanges *changes,
                              CordonBase *base, GError **error)
{
    cordon_autofd int stream = cordon_put_begin(session, "", error);

    for (guint i = 0; stream >= 0 && i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (!change->applied && !restore_file(changes, change, base, stream, error))
            return FALSE;
    }
    return stream >= 0 && cordon_put_end(stream, error) && cordon_base_save(base, error);
}

static gboolean restore_set(const CordonSession *session, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    g_autofree char *applied = cordon_changes_applied_folder(workspace->name);
    gboolean pending = cordon_workspace_has_changes(workspace);
    g_autoptr(CordonChanges) changes = pending ? cordon_changes_load(workspace->name, error)
                                               : cordon_changes_load_folder(applied, NULL);

    if (changes == NULL)
        return !pending;

    g_autofree char *what = cordon_changes_describe(changes, TRUE);
    if (pending)
        cordon_tell("continuing %s: %s", workspace->name, what);
    if (pending && changes->n_patches > 0)
        cordon_tell("the patches do not go in; `cordon diff --commits %s` still shows them",
                    workspace->name);

    g_autoptr(CordonBase) base = cordon_base_load(workspace->dir, error);
    return base != NULL && restore_files(session, changes, base, error) &&
           cordon_continue_commits(session, changes, base, error);
}

gboolean cordon_continue_restore(const CordonSession *session, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    CordonExit exit;

    /* From here on the disk stands for the pending set, so it must outlast a power cut too. */
    return restore_set(session, error) && cordon_conversation_prepare(session, error) &&
           cordon_session_exec(session, &(CordonExec){ .argv = CORDON_STRV("sync") },
                               (int[]){ -1, -1, -1 }, &exit, error) &&
           cordon_sync_file_system(workspace->dir, error) &&
           cordon_workspace_mark(workspace, CORDON_MARK_RESTORING, FALSE, error);
}
