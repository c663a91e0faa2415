/*
 * cordon-jail [--outer-root ID] [--read PATH]... [--device PATH]... [--preload LIBRARY]
 *             [--lifeline] -- PROGRAM [ARGUMENT]...
 *
 * Confines itself, then becomes PROGRAM with none of our environment. It is a program of its own
 * because Landlock forbids mounting, and so must be applied after bubblewrap has finished.
 */
#include "base/confine.h"
#include "base/error.h"
#include "messages/jail.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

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

static gboolean enter(char **argv, GError **error)
{
    g_autoptr(GPtrArray) read = g_ptr_array_new();
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    g_autofree char *preload = NULL;
    char *library = NULL;
    CordonConfinement confinement = { .role = CORDON_CONFINE_VMM };

    for (; argv[0] != NULL && argv[1] != NULL && !g_str_equal(*argv, "--"); argv++) {
        if (g_str_equal(*argv, "--outer-root"))
            confinement.outer_root = *++argv;
        else if (g_str_equal(*argv, "--read"))
            g_ptr_array_add(read, *++argv);
        else if (g_str_equal(*argv, "--device"))
            g_ptr_array_add(devices, *++argv);
        else if (g_str_equal(*argv, "--preload"))
            library = *++argv;
        else if (!g_str_equal(*argv, "--lifeline"))
            return cordon_fail(error, "unknown option %s", *argv);
        else if (!tie_to_parent(error))
            return FALSE;
    }
    if (argv[0] == NULL || argv[1] == NULL)
        return cordon_fail(error, "no program to run");
    if (library != NULL) {
        g_ptr_array_add(read, library);
        preload = g_strconcat("LD_PRELOAD=", library, NULL);
    } else {
        /* What the library does more finely: an idle guest only pays for holding huge pages. */
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    }
    g_ptr_array_add(read, NULL);
    g_ptr_array_add(devices, NULL);
    confinement.read = (const char *const *)read->pdata;
    confinement.devices = (const char *const *)devices->pdata;

    if (!set_limits(error) || !cordon_confine(&confinement, error))
        return FALSE;
    execve(argv[1], argv + 1, (char *[]){ ONE_ARENA, preload, NULL });
    return cordon_fail_errno(error, "cannot run %s", argv[1]);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc == 2 && g_str_equal(argv[1], CORDON_CONFINE_CHECK))
        return cordon_confine_check(CORDON_CONFINE_VMM);
    if (argc > 0 && !enter(argv + 1, &error))
        fprintf(stderr, "cordon-jail: %s\n", error->message);
    return 125;
}
