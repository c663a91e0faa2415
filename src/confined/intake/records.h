/* Reading a guest's answers to PUT, GET and COLLECT. */
#pragma once

#include "decode/packet.h"
#include "intake/task.h"

/* Given each record but the last. Where a FILE has bytes, it must read them from @stream. */
typedef gboolean (*CordonRecordFunc)(const CordonWireRecord *record, int stream, gpointer data,
                                     GError **error);

/* Reads up to END. Fails on an ERROR, and on more records than any project has. */
gboolean cordon_records_read(int stream, CordonRecordFunc func, gpointer data, GError **error);

/* The same for GET: refuses all but a FILE, LINK or FOLDER with a plain path within @paths. */
gboolean cordon_records_read_asked(int stream, const char *const *paths, CordonRecordFunc func,
                                   gpointer data, GError **error);

/* Copies the bytes that follow @record to @fd, or passes over them if that is -1. Sets errno. */
gboolean cordon_record_copy_bytes(const CordonWireRecord *record, int stream, int fd);

/* Reads the answer to PUT. The guest's reason for failing is quoted after @lead. */
gboolean cordon_records_read_answer(int stream, const char *lead, GError **error);

/* Descriptor: a PUT stream, on which all has been sent. Argument: "lead". */
gboolean cordon_task_put_answer(CordonTask *task, GError **error);
