#include "base/file.h"
#include "client/cutoff.h"

#include <sys/socket.h>
#include <unistd.h>

static void test_a_peer_that_keeps_talking_is_cut_off(void)
{
    int pair[2];
    char byte;

    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    cordon_autofd int ours = pair[0], theirs = pair[1];
    g_autoptr(CordonCutoff) cutoff G_GNUC_UNUSED = cordon_cutoff_new(ours, 50, -1);

    while (send(theirs, "x", 1, MSG_NOSIGNAL) == 1)
        g_assert_cmpint(read(ours, &byte, 1), ==, 1);
    g_assert_cmpint(read(ours, &byte, 1), ==, 0);
}

static void test_an_early_end_does_not_wait_for_the_limit(void)
{
    int pair[2];

    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    cordon_autofd int ours = pair[0], theirs = pair[1];
    g_autoptr(CordonCutoff) cutoff G_GNUC_UNUSED = cordon_cutoff_new(ours, G_MAXINT, -1);

    g_assert_cmpint(send(theirs, "x", 1, MSG_NOSIGNAL), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cutoff/a-peer-that-keeps-talking-is-cut-off",
                    test_a_peer_that_keeps_talking_is_cut_off);
    g_test_add_func("/cutoff/an-early-end-does-not-wait-for-the-limit",
                    test_an_early_end_does_not_wait_for_the_limit);
    return g_test_run();
}
