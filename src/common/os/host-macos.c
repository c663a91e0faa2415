/* Which host this is, and how much of it is this process's to use. */
#include "os/os.h"

#include <glib.h>
#include <sys/mount.h>
#include <uuid/uuid.h>

#define PATIENCE_SECONDS 5

char *cordon_os_machine_id(void)
{
    uuid_t id;
    uuid_string_t text;

    if (gethostuuid(id, &(struct timespec){ PATIENCE_SECONDS }) < 0)
        return NULL;
    uuid_unparse_lower(id, text);
    return g_strconcat(text, "\n", NULL);
}

int cordon_os_is_local(const char *path)
{
    struct statfs system;

    return statfs(path, &system) < 0 ? -1 : (system.f_flags & MNT_LOCAL) != 0;
}

/* macOS has no groups that limit either. */
CordonAllowance cordon_os_allowance(void)
{
    return (CordonAllowance){
        .memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        .cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN),
    };
}
