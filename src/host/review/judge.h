/* Deciding which changes need the user's approval. */
#pragma once

#include "changes/changes.h"
#include "review/job.h"

/* Sets `held` and `note` on each file, judged against the project as it would be afterwards. */
gboolean cordon_judge(CordonChanges *changes, GError **error);
/* The same for a set fresh from its workspace's machine, whose lines are counted too. */
gboolean cordon_judge_new(CordonChanges *changes, GError **error);
/* Only counts lines, and holds what has a login's token in it. */
gboolean cordon_judge_briefly(CordonChanges *changes, GError **error);

/* Returns: those of @paths (views) that are held for their name alone. No job has a say in it. */
GPtrArray *cordon_judge_names(const char *project, const GPtrArray *paths, GError **error);

/* Lets @job read data/held.txt. */
void cordon_judge_lend_patterns(CordonJob *job);
/* Lets @job load the base of the workspace in @folder. */
void cordon_judge_lend_base(CordonJob *job, const char *folder);
