/* What os/os.h promises, of whichever mechanisms this build has. */
#include "base/fdpass.h"
#include "base/file.h"
#include "base/process.h"
#include "os/os.h"

#include <signal.h>
#include <string.h>

#define LONG_MS 60000
#define SENDERS 4
#define PACKETS 50

typedef struct {
    int ends[2];
} Pair;

static void pair_clear(Pair *pair)
{
    cordon_close(&pair->ends[0]);
    cordon_close(&pair->ends[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pair, pair_clear)

static Pair pair_of(int (*make)(int[2]))
{
    Pair pair;

    g_assert_no_errno(make(pair.ends));
    return pair;
}

static short wait_for(int fd, short events, int ms)
{
    struct pollfd watch = { fd, events };
    int ready = cordon_os_poll(&watch, 1, ms);

    g_assert_cmpint(ready, ==, watch.revents != 0);
    return watch.revents;
}

typedef struct {
    int socket;
    guint8 mark;
} Sender;

static gsize packet_size(guint8 mark, int number)
{
    return number == 0 ? CORDON_OS_PACKET_MAX : 1 + (gsize)(mark * 7919 + number * 104729) % 70000;
}

static gpointer send_packets(gpointer data)
{
    const Sender *sender = data;
    g_autofree char *bytes =
        memset(g_malloc(CORDON_OS_PACKET_MAX), sender->mark, CORDON_OS_PACKET_MAX);

    for (int i = 0; i < PACKETS; i++)
        g_assert_true(cordon_fdpass_send_waiting(
            sender->socket, bytes, packet_size(sender->mark, i), &sender->socket, i % 2));
    return NULL;
}

static void test_packets_of_many_threads_keep_their_bounds(void)
{
    static guint8 bytes[CORDON_OS_PACKET_MAX];
    g_auto(Pair) line = pair_of(cordon_os_packet_pair);
    Sender senders[SENDERS];
    GThread *threads[SENDERS];
    int seen[SENDERS] = { 0 }, fds[CORDON_FDPASS_MAX];

    for (int i = 0; i < SENDERS; i++) {
        senders[i] = (Sender){ line.ends[0], (guint8)i };
        threads[i] = g_thread_new("sender", send_packets, &senders[i]);
    }
    for (int i = 0; i < SENDERS * PACKETS; i++) {
        gboolean whole;
        gssize size = cordon_fdpass_receive(line.ends[1], bytes, sizeof bytes, fds, &whole);
        int number = seen[bytes[0]]++;

        g_assert_true(whole);
        g_assert_cmpint(size, ==, packet_size(bytes[0], number));
        g_assert_cmpmem(bytes, size - 1, bytes + 1, size - 1);
        g_assert_cmpint(fds[0] >= 0, ==, number % 2);
        g_assert_cmpint(fds[1], ==, -1);
        cordon_close(&fds[0]);
    }
    for (int i = 0; i < SENDERS; i++)
        g_thread_join(threads[i]);
}

static void test_a_long_packet_is_cut_and_the_next_is_not(void)
{
    g_auto(Pair) line = pair_of(cordon_os_packet_pair);
    int fds[CORDON_FDPASS_MAX];
    char bytes[4];
    gboolean whole;

    g_assert_true(cordon_fdpass_send(line.ends[0], "too long", 8, NULL, 0));
    g_assert_true(cordon_fdpass_send(line.ends[0], "fits", 4, NULL, 0));
    g_assert_cmpint(cordon_fdpass_receive(line.ends[1], bytes, 4, fds, &whole), ==, 4);
    g_assert_false(whole);
    g_assert_cmpint(cordon_fdpass_receive(line.ends[1], bytes, 4, fds, &whole), ==, 4);
    g_assert_true(whole);
    g_assert_cmpmem(bytes, 4, "fits", 4);
}

static void test_a_full_socket_takes_no_part_of_a_packet(void)
{
    static char bytes[50000];
    g_auto(Pair) line = pair_of(cordon_os_packet_pair);
    int sent = 0;

    while (cordon_fdpass_send(line.ends[0], bytes, sizeof bytes, NULL, 0))
        sent++;
    g_assert_cmpint(errno, ==, EAGAIN);
    g_assert_cmpint(sent, >, 0);
    while (cordon_fdpass_receive_bytes(line.ends[1], bytes, sizeof bytes, MSG_DONTWAIT) ==
           sizeof bytes)
        sent--;
    g_assert_cmpint(errno, ==, EAGAIN);
    g_assert_cmpint(sent, ==, 0);
}

typedef enum {
    TAKEN,
    NOT_WANTED,
    NEVER_READ,
} Fate;

static void test_a_socket_that_was_sent_is_not_kept_open(gconstpointer fate)
{
    g_auto(Pair) line = pair_of(cordon_os_packet_pair), stream = pair_of(cordon_os_stream_pair);
    int fds[CORDON_FDPASS_MAX];
    char byte;

    g_assert_true(cordon_fdpass_send(line.ends[0], "x", 1, &stream.ends[1], 1));
    cordon_close(&stream.ends[1]);
    g_assert_false(cordon_os_is_hung_up(stream.ends[0]));
    if (GPOINTER_TO_INT(fate) == TAKEN) {
        g_assert_cmpint(cordon_fdpass_receive(line.ends[1], &byte, 1, fds, NULL), ==, 1);
        g_assert_cmpint(fcntl(fds[0], F_GETFD), ==, FD_CLOEXEC);
        g_assert_cmpint(write(stream.ends[0], "y", 1), ==, 1);
        g_assert_cmpint(read(fds[0], &byte, 1), ==, 1);
        close(fds[0]);
    } else if (GPOINTER_TO_INT(fate) == NOT_WANTED) {
        g_assert_cmpint(cordon_fdpass_receive_bytes(line.ends[1], &byte, 1, 0), ==, 1);
    } else {
        cordon_close(&line.ends[1]);
    }
    g_assert_true(wait_for(stream.ends[0], 0, LONG_MS) & POLLHUP);
}

/* Only a stream can carry these; a packet socket delivers each as the packet that it is. */
static void test_a_false_length_ends_the_line(void)
{
    const guint32 heads[] = { CORDON_OS_PACKET_MAX + 1, G_MAXUINT32, 100 };

    for (gsize i = 0; i < G_N_ELEMENTS(heads); i++) {
        g_auto(Pair) line = pair_of(cordon_os_packet_pair);
        int type;
        char bytes[200];

        getsockopt(line.ends[0], SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type });
        g_assert_cmpint(write(line.ends[0], &heads[i], 4), ==, 4);
        shutdown(line.ends[0], SHUT_WR);
        g_assert_cmpint(cordon_fdpass_receive_bytes(line.ends[1], bytes, sizeof bytes, 0), ==,
                        type == SOCK_STREAM ? -1 : 4);
        g_assert_cmpint(cordon_fdpass_receive_bytes(line.ends[1], bytes, sizeof bytes, 0), ==, 0);
    }
}

static gpointer hang_up_soon(gpointer socket)
{
    g_usleep(20 * G_TIME_SPAN_MILLISECOND);
    cordon_os_hang_up(GPOINTER_TO_INT(socket));
    return NULL;
}

static void test_a_hang_up_takes_both_directions(void)
{
    g_auto(Pair) stream = pair_of(cordon_os_stream_pair);

    g_assert_cmpint(wait_for(stream.ends[0], POLLIN | POLLOUT, 0), ==, POLLOUT);
    g_assert_cmpint(write(stream.ends[1], "x", 1), ==, 1);
    shutdown(stream.ends[1], SHUT_WR);
    g_assert_cmpint(wait_for(stream.ends[0], POLLIN | POLLOUT, 0), ==, POLLIN | POLLOUT);
    g_assert_cmpint(wait_for(stream.ends[0], 0, 5), ==, 0);

    GThread *thread = g_thread_new("hang up", hang_up_soon, GINT_TO_POINTER(stream.ends[0]));
    g_assert_cmpint(wait_for(stream.ends[0], 0, -1), ==, POLLHUP);
    g_thread_join(thread);
}

static gpointer hang_up(gpointer socket)
{
    cordon_os_hang_up(GPOINTER_TO_INT(socket));
    return NULL;
}

/* That is how a machine that has gone is told from one that broke the protocol. */
static void test_whoever_reads_the_end_sees_the_hang_up(void)
{
    for (int i = 0; i < 500; i++) {
        g_auto(Pair) line = pair_of(cordon_os_packet_pair);
        GThread *thread = g_thread_new("hang up", hang_up, GINT_TO_POINTER(line.ends[0]));

        g_assert_cmpint(cordon_fdpass_receive_bytes(line.ends[1], &(char){ 0 }, 1, 0), ==, 0);
        g_assert_true(cordon_os_is_hung_up(line.ends[1]));
        g_thread_join(thread);
    }
}

static void test_the_host_is_known(void)
{
    g_autofree char *boot = cordon_os_boot_id(), *again = cordon_os_boot_id();
    CordonAllowance allowance = cordon_os_allowance();

    g_assert_nonnull(boot);
    g_assert_cmpstr(boot, ==, again);
    g_assert_cmpuint(allowance.cpus, >=, 1);
    g_assert_cmpuint(allowance.memory, >=, 1 << 24);
    g_assert_cmpint(cordon_os_is_local("/no/such/folder"), ==, -1);
}

static void test_any_descriptor_can_be_waited_for(void)
{
    cordon_autofd int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

    g_assert_cmpint(wait_for(null, POLLIN, LONG_MS), ==, POLLIN);
    g_assert_cmpint(wait_for(-1, POLLIN, 0), ==, 0);
    g_assert_no_errno(cordon_os_allow_descriptors(2048));

    int high = fcntl(null, F_DUPFD_CLOEXEC, 2000);
    g_assert_cmpint(wait_for(high, POLLIN, LONG_MS), ==, POLLIN);
    close(high);
}

static void test_a_fixed_file_stays_as_it_is(void)
{
    cordon_autofd int fd = cordon_os_fixed_file("text", 4);
    g_autoptr(GBytes) bytes = cordon_read_all(fd, 100);

    g_assert_cmpstr(g_bytes_get_data(bytes, NULL), ==, "text");
    g_assert_cmpint(pwrite(fd, "x", 1, 0), ==, -1);
    g_assert_cmpint(ftruncate(fd, 0), ==, -1);
}

static void test_a_named_file_is_read_twice_and_then_gone(void)
{
    CordonOsNamedFile file;

    g_assert_no_errno(cordon_os_named_file(&file, "text", 4, 3));

    g_autofree char *path = g_strdup(file.path);
    const CordonSpawn how = { .argv = CORDON_STRV("cat", path, path),
                              .fds = (int[]){ -1, -1, -1, file.fd },
                              .n_fds = 4 };
    g_autoptr(GBytes) twice = cordon_run_checked(&how, 100, NULL);

    g_assert_cmpstr(g_bytes_get_data(twice, NULL), ==, "texttext");
    cordon_os_named_file_clear(&file);
    g_assert_false(g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

/* Each child is a cat, which ends by itself only when this process closes its socket. */
static void test_a_killed_parent_takes_its_children_along(void)
{
    g_auto(Pair) tied = pair_of(cordon_os_stream_pair), free = pair_of(cordon_os_stream_pair);

    if (fork() == 0) {
        for (int outlive = 0; outlive <= 1; outlive++) {
            int socket = outlive ? free.ends[1] : tied.ends[1];

            cordon_spawn(&(CordonSpawn){ .argv = CORDON_STRV("cat"),
                                         .fds = (int[]){ socket, socket },
                                         .n_fds = 2,
                                         .outlive = outlive },
                         NULL);
        }
        raise(SIGKILL);
    }
    cordon_close(&tied.ends[1]);
    cordon_close(&free.ends[1]);
    g_assert_true(wait_for(tied.ends[0], 0, LONG_MS) & POLLHUP);
    g_assert_cmpint(write(free.ends[0], "x", 1), ==, 1);
    g_assert_cmpint(read(free.ends[0], &(char){ 0 }, 1), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    /* First, while this process has no threads and has started nothing. */
    g_test_add_func("/os/killed-parent", test_a_killed_parent_takes_its_children_along);
    g_test_add_func("/os/packet/bounds", test_packets_of_many_threads_keep_their_bounds);
    g_test_add_func("/os/packet/cut", test_a_long_packet_is_cut_and_the_next_is_not);
    g_test_add_func("/os/packet/full", test_a_full_socket_takes_no_part_of_a_packet);
    g_test_add_func("/os/packet/false-length", test_a_false_length_ends_the_line);
    g_test_add_data_func("/os/packet/socket-taken", GINT_TO_POINTER(TAKEN),
                         test_a_socket_that_was_sent_is_not_kept_open);
    g_test_add_data_func("/os/packet/socket-not-wanted", GINT_TO_POINTER(NOT_WANTED),
                         test_a_socket_that_was_sent_is_not_kept_open);
    g_test_add_data_func("/os/packet/socket-never-read", GINT_TO_POINTER(NEVER_READ),
                         test_a_socket_that_was_sent_is_not_kept_open);
    g_test_add_func("/os/poll/hang-up", test_a_hang_up_takes_both_directions);
    g_test_add_func("/os/poll/end-is-hang-up", test_whoever_reads_the_end_sees_the_hang_up);
    g_test_add_func("/os/host", test_the_host_is_known);
    g_test_add_func("/os/poll/any-descriptor", test_any_descriptor_can_be_waited_for);
    g_test_add_func("/os/file/fixed", test_a_fixed_file_stays_as_it_is);
    g_test_add_func("/os/file/named", test_a_named_file_is_read_twice_and_then_gone);
    return g_test_run();
}
