/* Having cordon-intake write a layer's disk, which no one but another guest reads. */
#include "client/layer-receive.h"

#include "changes/base.h"
#include "client/transfer.h"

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
