/* Telling from a file's status that it has not changed. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

typedef struct {
    guint64 size, inode;
    struct timespec mtime, ctime;
    guint64 mode; /* wide, so that there is no padding to store */
} CordonStamp;

CordonStamp cordon_stamp_of(const struct stat *status);
gboolean cordon_stamp_equal(const CordonStamp *a, const CordonStamp *b);
/* Whether the file could be written after the time @now, in microseconds, and keep its stamp. */
gboolean cordon_stamp_is_racy(const CordonStamp *stamp, gint64 now);
