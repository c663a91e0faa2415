#include "jail/cell.h"

#include "base/error.h"
#include "os/os.h"

/* Nothing stands between cordon and the jail here, so it is tied to its parent from the start. */
GStrv cordon_cell_prepare(gboolean lifeline, const char *library, GError **error)
{
    if (lifeline || library != NULL) {
        cordon_fail(error, "--lifeline and --preload are for Linux");
        return NULL;
    }
    /* A core file would put the guest's memory on the host's disk. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0) {
        cordon_fail_errno(error, "cannot turn off core files");
        return NULL;
    }
    return g_new0(char *, 1);
}
