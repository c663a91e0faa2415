#include "vm/jail.h"

#include "base/confine.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GREETING_SECONDS 120

#define NAMESPACES \
    "--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try", \
        "--cap-drop", "ALL", "--as-pid-1", "--die-with-parent"

static void add_readable(GStrvBuilder *paths, const char *program)
{
    static const char *const parts[] = { "lib", "lib64", "share/qemu", "share/seabios",
                                         "share/qemu-firmware" };
    g_autofree char *bin = g_path_get_dirname(program);
    g_autofree char *prefix = g_path_get_dirname(bin);

    g_strv_builder_add_many(paths, program, "/etc/ld.so.cache", "/lib", "/lib64", NULL);
    if (!g_str_equal(prefix, "/usr"))
        g_strv_builder_add_many(paths, "/usr/lib", "/usr/lib64", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *path = g_build_filename(prefix, parts[i], NULL);

        g_strv_builder_add(paths, path);
    }
}

static GStrv list_writable(const CordonJail *jail)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    g_strv_builder_add_many(paths, "/dev/null", "/dev/urandom", NULL);
    if (jail->kvm)
        g_strv_builder_add(paths, "/dev/kvm");
    if (jail->write != NULL)
        g_strv_builder_add(paths, jail->write);
    return g_strv_builder_end(paths);
}

static GStrv command_line(const CordonJail *jail, const char *bubblewrap)
{
    g_autofree char *helper = cordon_helper_path("cordon-jail");
    g_autofree char *preload = cordon_helper_path("cordon-preload.so");
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_auto(GStrv) writable = list_writable(jail);

    add_readable(paths, jail->argv[0]);
    g_strv_builder_addv(paths, (const char **)jail->read);
    g_auto(GStrv) readable = g_strv_builder_end(paths);

    if (bubblewrap != NULL) {
        g_autofree char *root = cordon_confine_root_id();

        g_strv_builder_add_many(argv, bubblewrap, NAMESPACES, "--ro-bind", helper, "/cordon-jail",
                                NULL);
        if (jail->preload)
            g_strv_builder_add_many(argv, "--ro-bind", preload, "/preload.so", NULL);
        for (char **path = readable; *path != NULL; path++)
            g_strv_builder_add_many(argv, "--ro-bind-try", *path, *path, NULL);
        for (char **path = writable; *path != NULL; path++)
            g_strv_builder_add_many(argv, "--dev-bind", *path, *path, NULL);
        g_strv_builder_add_many(argv, "--remount-ro", "/", "/cordon-jail", "--outer-root", root,
                                NULL);
    } else {
        g_strv_builder_add(argv, helper);
    }
    if (jail->preload)
        g_strv_builder_add_many(argv, "--preload", bubblewrap != NULL ? "/preload.so" : preload,
                                NULL);
    for (char **path = readable; *path != NULL; path++)
        g_strv_builder_add_many(argv, "--read", *path, NULL);
    for (char **path = writable; *path != NULL; path++)
        g_strv_builder_add_many(argv, "--device", *path, NULL);
    g_strv_builder_add_many(argv, "--lifeline", "--", NULL);
    g_strv_builder_addv(argv, (const char **)jail->argv);
    return g_strv_builder_end(argv);
}

/* Returns who wrote the first byte waiting on the socket, or 0 if it cannot be had. */
static pid_t peek_sender(int socket)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(struct ucred))];
    } control;
    char byte;
    struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof control };
    struct ucred sender = { 0 };

    if (recvmsg(socket, &message, MSG_PEEK | MSG_DONTWAIT) == 1 && message.msg_controllen > 0 &&
        control.header.cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(&control.header), sizeof sender);
    return sender.pid;
}

/*
 * The program's own process is wanted, and not bubblewrap's: killing bubblewrap would leave the
 * program for init to reap, and nothing to wait for.
 */
static gboolean await_greeting(CordonPrisoner *prisoner, int monitor)
{
    cordon_autofd int child = (int)syscall(SYS_pidfd_open, prisoner->child, 0);
    GPollFD watches[] = { { .fd = monitor, .events = G_IO_IN },
                          { .fd = child, .events = G_IO_IN } };

    while (g_poll(watches, G_N_ELEMENTS(watches), GREETING_SECONDS * 1000) < 0 && errno == EINTR)
        continue;
    prisoner->pid = peek_sender(monitor);
    prisoner->pidfd = (int)syscall(SYS_pidfd_open, prisoner->pid, 0);
    return prisoner->pidfd >= 0;
}

static gboolean lower_limit(pid_t pid, int resource, rlim_t most)
{
    struct rlimit limit;

    if (prlimit(pid, resource, NULL, &limit) < 0)
        return FALSE;
    limit.rlim_max = limit.rlim_cur = MIN(limit.rlim_cur, most);
    return prlimit(pid, resource, &limit, NULL) == 0;
}

static gboolean start(const CordonJail *jail, const char *bubblewrap, int monitor,
                      CordonPrisoner *prisoner, GError **error)
{
    g_auto(GStrv) argv = command_line(jail, bubblewrap);
    const CordonSpawn spawn = { .argv = (const char *const *)argv,
                                .env = (const char *const[]){ NULL },
                                .dir = "/",
                                .fds = jail->fds,
                                .n_fds = jail->n_fds,
                                .new_session = TRUE };

    *prisoner = (CordonPrisoner){ .child = cordon_spawn(&spawn, error), .pidfd = -1 };
    if (prisoner->child < 0)
        return FALSE;
    /* Set from here, because a sanitized cordon-jail could not live under the first itself. */
    if (await_greeting(prisoner, monitor) &&
        lower_limit(prisoner->pid, RLIMIT_AS, jail->max_memory) &&
        lower_limit(prisoner->pid, RLIMIT_FSIZE, jail->max_file))
        return TRUE;
    cordon_jail_end(prisoner);
    return cordon_fail(error, "QEMU did not start");
}

gboolean cordon_jail_start(const CordonJail *jail, int monitor, CordonPrisoner *prisoner,
                           GError **error)
{
    g_autofree char *bubblewrap = cordon_find_program("bwrap", "bubblewrap", NULL);
    g_autoptr(GError) failure = NULL;

    if (setsockopt(monitor, SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)) < 0)
        return cordon_fail_errno(error, "cannot set up QEMU's monitor");
    if (start(jail, bubblewrap, monitor, prisoner, &failure))
        return TRUE;

    /*
     * Probing only after a failure costs the usual case nothing. A failure that is not the host's
     * refusal of namespaces is never a reason to do without them.
     */
    if (bubblewrap == NULL || cordon_jail_probe_bubblewrap(NULL)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    return start(jail, NULL, monitor, prisoner, error);
}

void cordon_jail_end(CordonPrisoner *prisoner)
{
    if (prisoner->child <= 0)
        return;
    if (prisoner->pidfd >= 0)
        syscall(SYS_pidfd_send_signal, prisoner->pidfd, SIGKILL, NULL, 0);
    else
        kill(-prisoner->child, SIGKILL);
    cordon_wait(prisoner->child);
    cordon_close(&prisoner->pidfd);
    prisoner->child = 0;
}

gboolean cordon_jail_probe_bubblewrap(GError **error)
{
    g_autofree char *bubblewrap = cordon_find_program("bwrap", "bubblewrap", error);
    const CordonSpawn probe = { .argv = CORDON_STRV(bubblewrap, NAMESPACES, "--ro-bind", "/", "/",
                                                    bubblewrap, "--version") };
    g_autoptr(GBytes) version = NULL;

    if (bubblewrap != NULL)
        version = cordon_run_checked(&probe, 4096, error);
    return version != NULL;
}
