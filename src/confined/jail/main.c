/*
 * cordon-jail [--outer-root ID] [--read PATH]... [--device PATH]... [--preload LIBRARY]
 *             [--lifeline] -- PROGRAM [ARGUMENT]...
 *
 * Confines itself, then becomes PROGRAM with none of our environment. It is a program of its own
 * because Landlock forbids mounting, and so must be applied after bubblewrap has finished.
 */
#include "base/confine.h"
#include "base/error.h"
#include "jail/cell.h"

#include <stdio.h>
#include <unistd.h>

static gboolean enter(char **argv, GError **error)
{
    g_autoptr(GPtrArray) read = g_ptr_array_new();
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    gboolean lifeline = FALSE;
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
        else if (g_str_equal(*argv, "--lifeline"))
            lifeline = TRUE;
        else
            return cordon_fail(error, "unknown option %s", *argv);
    }
    if (argv[0] == NULL || argv[1] == NULL)
        return cordon_fail(error, "no program to run");
    if (library != NULL)
        g_ptr_array_add(read, library);
    g_ptr_array_add(read, NULL);
    g_ptr_array_add(devices, NULL);
    confinement.read = (const char *const *)read->pdata;
    confinement.devices = (const char *const *)devices->pdata;

    g_auto(GStrv) environment = cordon_cell_prepare(lifeline, library, error);
    if (environment == NULL || !cordon_confine(&confinement, error))
        return FALSE;
    execve(argv[1], argv + 1, environment);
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
