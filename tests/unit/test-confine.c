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

static int abilities_under(const CordonConfinement *confinement)
{
    pid_t child = fork();
    int status;

    if (child == 0)
        _exit(confinement == NULL || cordon_confine(confinement, NULL) ? abilities() : BROKEN);
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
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
                    cordon_confine_landlock_abi() > 0 ? READS_GRANTED : BROKEN);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    close(g_file_open_tmp(NULL, &granted, NULL));
    close(g_file_open_tmp(NULL, &secret, NULL));
    g_test_add_func("/confine/worker-keeps-nothing", test_worker_keeps_nothing);
    g_test_add_func("/confine/paths-are-read-only-or-refused", test_paths_are_read_only_or_refused);

    int status = g_test_run();
    g_unlink(granted);
    g_unlink(secret);
    return status;
}
