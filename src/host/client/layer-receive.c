/* Taking what steps made: a disk from cordon-intake, or an archive. Neither is read here. */
#include "client/layer-receive.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "changes/base.h"
#include "client/session-exec.h"
#include "client/transfer.h"
#include "os/os.h"

/* What steps did to the project's own files is dropped, so the job is told their names. */
static gboolean add_given(CordonJob *job, const CordonWorkspace *workspace, GError **error)
{
    g_autoptr(CordonBase) base = cordon_base_load(workspace->dir, error);

    if (base == NULL)
        return FALSE;

    g_autoptr(GPtrArray) paths = cordon_base_list(base, CORDON_BASE_ORIGINAL, "");
    g_ptr_array_add(paths, NULL);
    json_object_set_new(cordon_job_arguments(job), "given",
                        cordon_json_from_strv((const char *const *)paths->pdata));
    return TRUE;
}

gboolean cordon_layer_receive(const CordonSession *session, int fd, GError **error)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    json_int_t room = cordon_json_int(json_object_get(workspace->facts, "machine"), "disk");
    g_autoptr(CordonJob) job = cordon_job_new("layer", json_pack("{sI}", "room", room));

    if (workspace->project != NULL && !add_given(job, workspace, error))
        return FALSE;

    g_autoptr(json_t) result = cordon_transfer_run(session, CORDON_SERVICE_LAYER,
                                                   &(CordonTreeRequest){ 0 }, job, fd, error);
    return result != NULL;
}

typedef struct {
    int from, to;
    guint64 room;
    int failure; /* an errno */
} Copy;

/* Reads to the end whatever happens, so that the guest's command does not wait for ever. */
static gpointer copy_archive(gpointer data)
{
    Copy *copy = data;
    guint8 chunk[64 * 1024];

    for (gssize count; (count = cordon_read_full(copy->from, chunk, sizeof chunk)) > 0;) {
        if (copy->failure == 0 && (guint64)count > copy->room)
            copy->failure = EFBIG;
        if (copy->failure == 0 && !cordon_write_all(copy->to, chunk, (gsize)count))
            copy->failure = errno;
        copy->room -= MIN(copy->room, (guint64)count);
    }
    return NULL;
}

gboolean cordon_layer_receive_output(const CordonSession *session, const char *const *argv, int fd,
                                     GError **error)
{
    const json_t *machine = json_object_get(cordon_session_workspace(session)->facts, "machine");
    const CordonExec exec = { .argv = argv, .root = TRUE };
    CordonExit exit;
    int ends[2];

    if (cordon_os_pipe(ends, 0) < 0)
        return cordon_fail_errno(error, "cannot make a pipe");

    Copy copy = { ends[0], fd, (guint64)cordon_json_int(machine, "disk") };
    GThread *thread = g_thread_new("image", copy_archive, &copy);
    gboolean ran = cordon_session_exec(session, &exec, (int[]){ -1, ends[1], -1 }, &exit, error);

    close(ends[1]);
    g_thread_join(thread);
    close(ends[0]);
    if (ran && (exit.status != 0 || copy.failure == EFBIG))
        return cordon_fail(error,
                           "the builder could not send the image; raise --disk or --timeout");
    errno = copy.failure;
    return ran && (copy.failure == 0 || cordon_fail_errno(error, "cannot store the image"));
}
