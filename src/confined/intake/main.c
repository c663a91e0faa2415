/*
 * cordon-intake: parses what a guest sent, so that no process with the user's rights has to. It
 * reads its order from cordon, confines itself to the rights stated there, and does that one job.
 */
#include "intake/merge.h"
#include "intake/task.h"

#include "base/confine.h"
#include "base/error.h"
#include "base/process.h"
#include "intake/branch.h"
#include "intake/collect.h"
#include "intake/conversation.h"
#include "intake/copy.h"
#include "intake/diff.h"
#include "intake/hunks.h"
#include "intake/judge.h"
#include "intake/land.h"
#include "intake/layer.h"
#include "intake/lent.h"
#include "intake/log.h"
#include "intake/login.h"
#include "intake/parcel.h"
#include "intake/records.h"
#include "intake/sync.h"
#include "os/os.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct {
    const char *name;
    gboolean (*run)(CordonTask *task, GError **error);
} jobs[] = {
    /* A change set */
    { "receive", cordon_task_receive },
    { "judge", cordon_task_judge },
    { "look-over", cordon_task_look_over },
    { "diff", cordon_task_diff },
    { "split", cordon_task_split },
    { "join", cordon_task_join },
    { "list-commits", cordon_task_list_commits },
    { "show-commits", cordon_task_show_commits },
    { "commit-paths", cordon_task_commit_paths },
    { "tips-touch", cordon_task_tips_touch },
    { "place-tips", cordon_task_place_tips },
    { "is-ancestor", cordon_task_is_ancestor },
    { "find-filtered", cordon_task_find_filtered },
    { "merge", cordon_task_merge },
    { "import", cordon_task_import },
    { "commit-leftovers", cordon_task_commit_leftovers },
    { "merge-commits", cordon_task_merge_commits },

    /* Other streams of the guest's */
    { "layer", cordon_task_layer },
    { "parcel-save", cordon_task_parcel_save },
    { "parcel-restore", cordon_task_parcel_restore },
    { "conversation", cordon_task_conversation },
    { "login", cordon_task_login },
    { "put-answer", cordon_task_put_answer },
    { "written", cordon_task_written },
    { "versions", cordon_task_versions },
    { "followed", cordon_task_followed },
    { "copy", cordon_task_copy },
};

static gboolean confine(const json_t *order, const char *folder, GError **error)
{
    g_auto(GStrv) readable = cordon_json_to_strv(json_object_get(order, "read"));
    g_autofree char *temporary = cordon_json_to_bytes(json_object_get(order, "temporary"));
    gboolean git = cordon_json_bool(order, "git");
    const CordonConfinement confinement = {
        .role = git || folder != NULL ? CORDON_CONFINE_FILES : CORDON_CONFINE_WORKER,
        .read = *readable != NULL ? (const char *const *)readable : NULL,
        .devices = git ? CORDON_STRV("/dev/null") : NULL,
        .write = folder,
        .temporary = temporary,
        .outer_root = cordon_json_string(order, "outer_root"),
    };

    if (temporary != NULL)
        g_setenv("TMPDIR", temporary, TRUE);
    /* A core file would put the guest's bytes, or a login, on the disk. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    cordon_os_hide_memory();
    return cordon_confine(&confinement, error);
}

static gboolean work(const json_t *order, json_t *result, GError **error)
{
    g_autofree char *folder = cordon_json_to_bytes(json_object_get(order, "write"));
    CordonTask task = { json_object_get(order, "arguments"), folder, result };

    /* Whatever would go to cordon's cache or state goes to the job's own folder. */
    if (folder != NULL)
        g_setenv("CORDON_HOME", folder, TRUE);
    cordon_lent_accept(task.arguments);
    for (gsize i = 0; i < G_N_ELEMENTS(jobs); i++) {
        if (g_strcmp0(cordon_json_string(order, "job"), jobs[i].name) == 0)
            return confine(order, folder, error) && jobs[i].run(&task, error);
    }
    return cordon_fail(error, "cordon-intake does not know that job; reinstall cordon");
}

int main(void)
{
    g_autoptr(GError) error = NULL;

    if (fcntl(CORDON_INTAKE_LINE_FD, F_GETFD) < 0) {
        g_printerr("cordon-intake is started by cordon\n");
        return CORDON_EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    g_autoptr(json_t) order = cordon_json_read_memory_file(STDIN_FILENO);
    json_t *result = json_object();

    work(order, result, &error);
    return cordon_message_send(CORDON_INTAKE_LINE_FD, cordon_intake_outcome_new(result, error),
                               NULL, 0, NULL)
               ? 0
               : CORDON_EXIT_FAILURE;
}
