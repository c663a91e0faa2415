/* What steps left behind in a guest, made into a disk. */
#pragma once

#include "intake/task.h"

/*
 * Writes the LAYER records on @stream to @fd, as EROFS. @given is the set of the project's own
 * files, or NULL without a project. @room bounds the bytes of all files together.
 */
gboolean cordon_layer_convert(int stream, int fd, GHashTable *given, guint64 room, GError **error);

/* Descriptors: the stream, the disk. Arguments: "room", and "given" with a project. */
gboolean cordon_task_layer(CordonTask *task, GError **error);
