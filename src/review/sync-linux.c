#include "base/file.h"
#include "review/worktree.h"

#include <fcntl.h>
#include <unistd.h>

/* One call, where a change set of 10,000 files would need as many of fsync(). */
gboolean cordon_content_sync(const char *folder, GError **error)
{
    cordon_autofd int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return (fd >= 0 && syncfs(fd) == 0) || cordon_worktree_fail(error, "sync", folder);
}
