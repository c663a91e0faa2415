#include "intake/task.h"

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
