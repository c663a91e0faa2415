/* Turning what a guest reports into a change set. */
#pragma once

#include "intake/collection.h"
#include "intake/task.h"

/*
 * Writes all that the guest has made of the project into @folder: the change set in "set", the
 * files to be kept beside it in "spares", and any commits that no repository takes in "series".
 * Unless the set says that it is incomplete, each thing is in it or named as left behind.
 */
gboolean cordon_collect_into(const CordonCollection *collection, const char *folder,
                             GError **error);

/* {"name", "project", "workspace", "out", "last", "claimed"}. Asks for "stream" and "git". */
gboolean cordon_task_receive(CordonTask *task, GError **error);
