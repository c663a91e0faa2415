#include "changes/stamp.h"
#include "os/os.h"

CordonStamp cordon_stamp_of(const struct stat *status)
{
    return (CordonStamp){ (guint64)status->st_size, status->st_ino, cordon_os_mtime(status),
                          cordon_os_ctime(status), status->st_mode };
}

gboolean cordon_stamp_equal(const CordonStamp *a, const CordonStamp *b)
{
    return a->mode == b->mode && a->size == b->size && a->inode == b->inode &&
           a->mtime.tv_sec == b->mtime.tv_sec && a->mtime.tv_nsec == b->mtime.tv_nsec &&
           a->ctime.tv_sec == b->ctime.tv_sec && a->ctime.tv_nsec == b->ctime.tv_nsec;
}

/* A file written again within the same tick of its filesystem's clock keeps its stamp. */
gboolean cordon_stamp_is_racy(const CordonStamp *stamp, gint64 now)
{
    gint64 tick = stamp->ctime.tv_nsec == 0 ? 2 * G_USEC_PER_SEC : 20 * G_TIME_SPAN_MILLISECOND;

    return stamp->ctime.tv_sec * G_USEC_PER_SEC + stamp->ctime.tv_nsec / 1000 + tick > now;
}
