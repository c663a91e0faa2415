#include "intake/task.h"
#include "base/error.h"
#include "base/file.h"
#include "changes/manifest.h"

char *cordon_task_text(const CordonTask *task, const char *name)
{
    return cordon_json_to_bytes(json_object_get(task->arguments, name));
}

gboolean cordon_task_ask(json_t *question, const int *fds, guint n_fds, CordonMessage *answer,
                         GError **error)
{
    return cordon_message_send(CORDON_INTAKE_LINE_FD, question, fds, n_fds, error) &&
           cordon_message_receive(CORDON_INTAKE_LINE_FD, answer, error);
}

CordonChanges *cordon_task_set(const CordonTask *task, GError **error)
{
    g_autofree char *folder = cordon_task_text(task, "set_folder");

    return cordon_manifest_read(json_object_get(task->arguments, "set"), folder, error);
}

gboolean cordon_task_write(const void *bytes, gsize size, GError **error)
{
    return cordon_write_all(cordon_task_fd(0), bytes, size) ||
           cordon_fail_errno(error, "cannot write to cordon's state folder");
}
