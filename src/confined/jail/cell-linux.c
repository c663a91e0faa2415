#include "jail/cell.h"

#include "base/error.h"
#include "messages/jail.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define STACK_BYTES (8UL << 20)
/* Each further arena would reserve 64 MiB of the jail's address space, and keep what it freed. */
#define ONE_ARENA "MALLOC_ARENA_MAX=1"

/*
 * Asking to die with the parent is too late if cordon has already gone. It closes its end of the
 * monitor socket before that happens, so a look at the socket afterwards leaves no gap.
 */
static gboolean tie_to_parent(GError **error)
{
    struct pollfd lifeline = { .fd = CORDON_JAIL_FD_MONITOR, .events = POLLRDHUP };

    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || poll(&lifeline, 1, 0) != 0)
        return cordon_fail(error, "the parent has gone");
    return TRUE;
}

static gboolean set_limits(GError **error)
{
    struct rlimit files, stack;

    /* A core file would put the guest's memory on the host's disk. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0)
        return cordon_fail_errno(error, "cannot turn off core files");
    /* Every thread maps this much, out of a limited address space. */
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur > STACK_BYTES &&
        setrlimit(RLIMIT_STACK, &(struct rlimit){ STACK_BYTES, STACK_BYTES }) < 0)
        return cordon_fail_errno(error, "cannot limit the stack");
    /* Newer QEMU raises this one itself if it can be raised, and aborts when the jail refuses. */
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) < 0)
        return cordon_fail_errno(error, "cannot raise the limit on open files");
    return TRUE;
}

GStrv cordon_cell_prepare(gboolean lifeline, const char *library, GError **error)
{
    g_autofree char *preload = library != NULL ? g_strconcat("LD_PRELOAD=", library, NULL) : NULL;

    if ((lifeline && !tie_to_parent(error)) || !set_limits(error))
        return NULL;
    /* What the library does more finely: an idle guest only pays for holding huge pages. */
    if (library == NULL)
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    return g_strdupv((char *[]){ ONE_ARENA, preload, NULL });
}
