/* One task of a batch, checked for its shape alone. No I/O. */
#pragma once

#include "base/json.h"

typedef struct {
    json_t *json; /* all of it, less the keys that are null */
    const char *name;
    const char *agent;   /* or NULL */
    const char *project; /* as written, or NULL */
    GStrv words;         /* the command, or the agent's arguments */
    GStrv check;         /* empty if there is none */
    json_t *settings;
} CordonBatchTask;

CordonBatchTask *cordon_batch_task_new(json_t *json, GError **error);
void cordon_batch_task_free(CordonBatchTask *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBatchTask, cordon_batch_task_free)

/* Returns: a hash of what it asks for in the project @folder, however that is spelled. */
char *cordon_batch_task_digest(const CordonBatchTask *task, const char *folder);
