/*
 * A batch's folder, which is all that it remembers.
 *
 *   NAME/                a task's results: made in drafts/, and renamed here whole or not at all
 *   .batch/lock, owner   the batch that is at work, and its host, where alone the lock may show
 *   .batch/orders        what that batch has to run (order.h)
 *   .batch/attempts/W    a link to NAME, from before the workspace W is made until it is settled
 *   .batch/drafts/W/     what that attempt has written so far
 *   .batch/replaced/     results of lines that have since been edited
 */
#pragma once

#include "base/json.h"

#define CORDON_BATCH_RESULT "result.json"

enum {
    CORDON_BATCH_VERSION = 1
};

/* Returns: the path of @entry among the batch's own files. */
char *cordon_results_own_path(const char *results, const char *entry);

/* Returns: a descriptor that keeps other batches out until it is released, or -1. */
int cordon_results_claim(const char *results, GError **error);
void cordon_results_release(const char *results, int claim);

/* Returns: the result.json of the task @name; the code is NOT_FOUND if it has none. */
json_t *cordon_results_load(const char *results, const char *name, GError **error);
gboolean cordon_results_has(const char *results, const char *name);

/* Makes way for the task to run again. What it had finished goes to replaced/. */
gboolean cordon_results_retire(const char *results, const char *name, GError **error);

/* Notes an attempt at the task. Returns: the name for its workspace, and sets its empty @draft. */
char *cordon_results_begin(const char *results, const char *name, char **draft, GError **error);
/* If another attempt has been quicker, its results stand, and that is no failure. */
gboolean cordon_results_publish(const char *results, const char *name, const char *draft,
                                json_t *result, GError **error);

/*
 * Removes the workspaces of attempts at @name (NULL: at any task) that have nothing more to give.
 * Returns: the names of those that are another host's to remove, as "NAME on HOST".
 */
GStrv cordon_results_sweep(const char *results, const char *name);
