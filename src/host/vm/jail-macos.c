/* The jail is one Seatbelt profile. macOS has no way to limit a process's address space. */
#include "vm/jail.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/process.h"
#include "base/seatbelt.h"

#include <signal.h>
#include <sys/wait.h>

#define GREETING_SECONDS 120
#define LOOK_MS 50

static GStrv command_line(const CordonJail *jail)
{
    g_autofree char *helper = cordon_helper_path("cordon-jail");
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    cordon_seatbelt_add_installation(paths, jail->argv[0], "qemu");
    g_strv_builder_addv(paths, (const char **)jail->read);
    g_auto(GStrv) readable = g_strv_builder_end(paths);

    g_strv_builder_add_many(argv, helper, "--device", "/dev/null", "--device", "/dev/urandom",
                            NULL);
    if (jail->write != NULL)
        g_strv_builder_add_many(argv, "--device", jail->write, NULL);
    for (char **path = readable; *path != NULL; path++)
        g_strv_builder_add_many(argv, "--read", *path, NULL);
    g_strv_builder_add(argv, "--");
    g_strv_builder_addv(argv, (const char **)jail->argv);
    return g_strv_builder_end(argv);
}

/* It fails only where the limit in force is lower already. */
static void limit_files(void *data)
{
    const CordonJail *jail = data;

    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ jail->max_file, jail->max_file });
}

/* The caller still has the program's end of the socket open, so its death does not show there. */
static gboolean await_greeting(GPid pid, int monitor)
{
    siginfo_t ended = { 0 };

    for (int look = 0; look < GREETING_SECONDS * 1000 / LOOK_MS && ended.si_pid == 0; look++) {
        if (poll(&(struct pollfd){ monitor, POLLIN }, 1, LOOK_MS) > 0)
            return TRUE;
        waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    }
    return FALSE;
}

gboolean cordon_jail_start(const CordonJail *jail, int monitor, CordonPrisoner *prisoner,
                           GError **error)
{
    g_auto(GStrv) argv = command_line(jail);
    const CordonSpawn spawn = { .argv = (const char *const *)argv,
                                .env = (const char *const[]){ NULL },
                                .dir = "/",
                                .fds = jail->fds,
                                .n_fds = jail->n_fds,
                                .new_session = TRUE,
                                .setup = limit_files,
                                .data = (void *)jail };
    GPid pid = cordon_spawn(&spawn, error);

    *prisoner = (CordonPrisoner){ .child = pid, .pid = pid, .pidfd = -1 };
    if (pid < 0)
        return FALSE;
    if (await_greeting(pid, monitor))
        return TRUE;
    cordon_jail_end(prisoner);
    return cordon_fail(error, "QEMU did not start");
}

void cordon_jail_end(CordonPrisoner *prisoner)
{
    if (prisoner->child <= 0)
        return;
    kill(prisoner->child, SIGKILL);
    cordon_wait(prisoner->child);
    prisoner->child = 0;
}
