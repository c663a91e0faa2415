/* A job, as the one who does it sees it. By then the process is confined. */
#pragma once

#include "base/message.h"
#include "changes/changes.h"
#include "messages/intake.h"

typedef struct {
    const json_t *arguments;
    const char *folder; /* (nullable) the one that may be written */
    json_t *result;     /* an object, for the job to fill */
} CordonTask;

/* Returns: the descriptor that cordon passed in that place. */
static inline int cordon_task_fd(guint place)
{
    return CORDON_INTAKE_FIRST_FD + (int)place;
}

/* Returns: (nullable): the argument @name, which may hold any bytes. */
char *cordon_task_text(const CordonTask *task, const char *name);

/* Sends @question, an object with "ask", which it takes, and waits for the answer. */
gboolean cordon_task_ask(json_t *question, const int *fds, guint n_fds, CordonMessage *answer,
                         GError **error);

/* Returns: the change set that a job of review/set-job.h is about. */
CordonChanges *cordon_task_set(const CordonTask *task, GError **error);
/* Appends to the output of such a job. */
gboolean cordon_task_write(const void *bytes, gsize size, GError **error);
