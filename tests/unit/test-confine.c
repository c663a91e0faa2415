/* Each test confines a child process, and tries the same things before and after. */
#include "base/confine.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *granted, *secret;
static int pair[2];

enum {
    READS_GRANTED = 1 << 0,
    READS_SECRET = 1 << 1,
    WRITES = 1 << 2,
    CHANGES_MODE = 1 << 3,
    MAKES_SOCKET = 1 << 4,
    SIGNALS = 1 << 5,
    FORKS = 1 << 6,
    EVERYTHING = (1 << 7) - 1,
    BROKEN = 1 << 7,
};

enum {
    SENDS_BYTES = 1 << 0,
    SENDS_DESCRIPTORS = 1 << 1,
    LINGERS = 1 << 2,
};

static gboolean forks(void)
{
    pid_t child = fork();

    if (child == 0)
        _exit(0);
    return child > 0;
}

static int abilities(void)
{
    return (open(granted, O_RDONLY) >= 0 ? READS_GRANTED : 0) |
           (open(secret, O_RDONLY) >= 0 ? READS_SECRET : 0) |
           (open(granted, O_WRONLY) >= 0 || open(granted, O_RDONLY | O_TRUNC) >= 0 ? WRITES : 0) |
           (chmod(granted, 0600) == 0 ? CHANGES_MODE : 0) |
           (socket(AF_UNIX, SOCK_STREAM, 0) >= 0 ? MAKES_SOCKET : 0) |
           (kill(getppid(), SIGWINCH) == 0 ? SIGNALS : 0) | (forks() ? FORKS : 0);
}

static int tried_under(const CordonConfinement *confinement, int (*attempt)(void))
{
    pid_t child = fork();
    int status;

    if (child == 0)
        _exit(confinement == NULL || cordon_confine(confinement, NULL) ? attempt() : BROKEN);
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int abilities_under(const CordonConfinement *confinement)
{
    return tried_under(confinement, abilities);
}

static int socket_abilities(void)
{
    const struct linger linger = { 1, 1 };
    const struct msghdr message = { .msg_iov = &(struct iovec){ "x", 1 }, .msg_iovlen = 1 };

    return (send(pair[0], "x", 1, 0) == 1 ? SENDS_BYTES : 0) |
           (sendmsg(pair[0], &message, 0) == 1 ? SENDS_DESCRIPTORS : 0) |
           (setsockopt(pair[0], SOL_SOCKET, SO_LINGER, &linger, sizeof linger) == 0 ? LINGERS : 0);
}

static void test_pump_moves_only_bytes(void)
{
    const CordonConfinement pump = { .role = CORDON_CONFINE_PUMP };

    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    g_assert_cmphex(tried_under(NULL, socket_abilities), ==,
                    SENDS_BYTES | SENDS_DESCRIPTORS | LINGERS);
    g_assert_cmphex(tried_under(&pump, socket_abilities), ==, SENDS_BYTES);
    g_assert_cmphex(abilities_under(&pump), ==, 0);
}

static void test_worker_keeps_nothing(void)
{
    g_assert_cmphex(abilities_under(NULL), ==, EVERYTHING);
    g_assert_cmphex(abilities_under(&(CordonConfinement){ .role = CORDON_CONFINE_WORKER }), ==, 0);
}

static void test_paths_are_read_only_or_refused(void)
{
    const CordonConfinement confinement = { .role = CORDON_CONFINE_VMM,
                                            .read = (const char *[]){ granted, NULL } };

    g_assert_cmphex(abilities_under(&confinement), ==,
                    cordon_os_landlock_abi() > 0 ? READS_GRANTED : BROKEN);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    close(g_file_open_tmp(NULL, &granted, NULL));
    close(g_file_open_tmp(NULL, &secret, NULL));
    g_test_add_func("/confine/worker-keeps-nothing", test_worker_keeps_nothing);
    g_test_add_func("/confine/pump-moves-only-bytes", test_pump_moves_only_bytes);
    g_test_add_func("/confine/paths-are-read-only-or-refused", test_paths_are_read_only_or_refused);

    int status = g_test_run();
    g_unlink(granted);
    g_unlink(secret);
    return status;
}
