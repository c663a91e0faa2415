/* The start of TLS from the guest, and the check of the name in it. */
#include "base/file.h"
#include "gateway/tls.h"

#include <signal.h>
#include <sys/socket.h>

#define INPUT_MAX 32768

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    static CordonAuthority *authority;
    g_autoptr(GError) error = NULL;
    int pair[2];

    if (!authority) {
        signal(SIGPIPE, SIG_IGN);
        authority = cordon_authority_new(NULL);
    }
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), ==, 0);
    cordon_autofd int guest = pair[0];
    g_autoptr(CordonLink) link = cordon_link_new(pair[1]);
    g_assert_true(cordon_write_all(guest, data, MIN(size, INPUT_MAX)));
    shutdown(guest, SHUT_WR);

    /* No recording can finish a handshake, since it cannot know the gateway's random values. */
    g_assert_false(cordon_tls_accept(authority, link, "a.test", &error));
    g_assert_nonnull(error);
    cordon_tls_names_host(link, "a.test");
    return 0;
}
