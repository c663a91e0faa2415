/* What a stored conversation is about. */
#pragma once

#include "intake/task.h"

/* Descriptor: its parcel. Arguments: "name", for errors; "id", optionally, to look for. */
gboolean cordon_task_conversation(CordonTask *task, GError **error);
