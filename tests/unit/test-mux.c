/* The host's end of the channel against a well-behaved guest mux, and against raw bytes. */
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "channel/frames.h"
#include "decode/mux.h"

typedef struct {
    CordonLoop *loop;
    CordonFrames *host;
    CordonPhase phase;
    CordonMux *guest;
    int raw;        /* the guest's end, when there is no guest mux */
    int guest_side; /* of the stream that was opened last */
    guint connections;
    GArray *sockets; /* closed at the end */
    char *failure;
} Rig;

/* Returns one end; the other, which does not block, is the test's. */
static int make_pair(Rig *rig, int *tests)
{
    int pair[2];

    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair));
    *tests = pair[1];
    g_array_append_val(rig->sockets, pair[1]);
    return pair[0];
}

static void on_failed(void *data, const char *why)
{
    ((Rig *)data)->failure = g_strdup(why);
}

static void on_report(void *data, const CordonChannelReport *report)
{
    Rig *rig = data;

    if (report->kind == CORDON_FROM_GUEST_CONNECT) {
        rig->connections++;
        g_assert_cmpstr(report->text, ==, "a.test");
        g_assert_cmpuint(report->number, ==, 80);
        cordon_frames_attach(rig->host, report->stream, -1);
    } else if (report->kind == CORDON_FROM_GUEST_QUIESCED) {
        rig->phase = CORDON_PHASE_QUIESCED;
    } else if (report->kind == CORDON_FROM_GUEST_FAILURE) {
        on_failed(rig, report->text);
    }
}

static void on_closed(void *data)
{
    on_failed(data, "closed");
}

static void run(Rig *rig, uint8_t type)
{
    rig->phase = CORDON_PHASE_RUNNING;
    cordon_frames_run(rig->host, type, NULL);
}

static void quiesce(Rig *rig)
{
    rig->phase = CORDON_PHASE_QUIESCING;
    cordon_frames_quiesce(rig->host);
}

static bool on_guest_frame(void *data, uint8_t type, uint32_t stream, CordonReader *body)
{
    Rig *rig = data;

    (void)body;
    if (type == CORDON_MSG_OPEN) {
        int fd = make_pair(rig, &rig->guest_side);

        g_assert_true(cordon_mux_accept(rig->guest, stream));
        cordon_mux_attach(rig->guest, stream, fd, fd);
    } else if (type == CORDON_MSG_QUIESCE) {
        cordon_mux_send(rig->guest, CORDON_MSG_QUIESCED, 0, NULL);
        cordon_mux_pause(rig->guest);
    } else if (type == CORDON_MSG_RESUME) {
        cordon_mux_unpause(rig->guest, 0, NULL);
    }
    return true;
}

static void rig_start(Rig *rig, gboolean raw)
{
    static const CordonFramesEvents host = { on_report, on_closed };
    static const CordonMuxEvents guest = { on_guest_frame, on_failed };

    *rig = (Rig){ .loop = cordon_loop_new(), .sockets = g_array_new(FALSE, FALSE, sizeof(int)) };
    rig->host =
        cordon_frames_new(rig->loop, make_pair(rig, &rig->raw), CORDON_PHASE_READY, &host, rig);
    if (!raw)
        rig->guest = cordon_mux_new(rig->loop, dup(rig->raw), CORDON_PEER_GUEST, &guest, rig);
    run(rig, CORDON_MSG_SETUP);
}

static void rig_clear(Rig *rig)
{
    cordon_frames_free(rig->host);
    cordon_mux_free(rig->guest);
    cordon_loop_free(rig->loop);
    for (guint i = 0; i < rig->sockets->len; i++)
        close(g_array_index(rig->sockets, int, i));
    g_array_unref(rig->sockets);
    g_free(rig->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

/* Everything is in this thread, so a few turns of the loop finish whatever can be done. */
static void turn(const Rig *rig)
{
    for (int i = 0; i < 16; i++)
        cordon_loop_iterate(rig->loop, 0);
}

/* Opens a stream: ends[0] is the host's and ends[1] the guest's. */
static void open_stream(Rig *rig, int ends[2])
{
    cordon_frames_open(rig->host, CORDON_SERVICE_DIAL, 1, (int[]){ make_pair(rig, &ends[0]) });
    turn(rig);
    ends[1] = rig->guest_side;
}

static void assert_passes(const Rig *rig, int from, int to)
{
    guint8 byte = 0;

    g_assert_cmpint(write(from, "k", 1), ==, 1);
    turn(rig);
    g_assert_cmpint(read(to, &byte, 1), ==, 1);
    g_assert_cmpint(byte, ==, 'k');
}

typedef struct {
    int from, to;
    gsize size, sent, received;
    gboolean ended;
} Flow;

static guint8 byte_at(const Flow *flow, gsize offset)
{
    return (guint8)(offset * 31 + (offset >> 11) + flow->size);
}

static void flow_step(Flow *flow, GRand *random)
{
    guint8 bytes[70000];
    gsize count = (gsize)g_rand_int_range(random, 1, sizeof bytes);
    ssize_t n;

    if (g_rand_boolean(random)) {
        count = MIN(count, flow->size - flow->sent);
        for (gsize i = 0; i < count; i++)
            bytes[i] = byte_at(flow, flow->sent + i);
        n = write(flow->from, bytes, count);
        flow->sent += (gsize)MAX(n, 0);
        if (flow->sent == flow->size)
            shutdown(flow->from, SHUT_WR);
        return;
    }
    n = read(flow->to, bytes, count);
    for (ssize_t i = 0; i < n; i++)
        g_assert_true(bytes[i] == byte_at(flow, flow->received++));
    flow->ended = n == 0;
}

static void test_streams_are_exact_across_pauses(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(Rig) rig;
    Flow flows[12];

    rig_start(&rig, FALSE);
    for (gsize i = 0; i < G_N_ELEMENTS(flows); i += 2) {
        int ends[2];

        open_stream(&rig, ends);
        flows[i] = (Flow){ ends[0], ends[1], (gsize)g_rand_int_range(random, 0, 3000000) };
        flows[i + 1] = (Flow){ ends[1], ends[0], i * 300000 };
    }
    for (gsize open = G_N_ELEMENTS(flows); open > 0;) {
        Flow *flow = &flows[g_rand_int_range(random, 0, G_N_ELEMENTS(flows))];
        gboolean toggle = g_rand_int_range(random, 0, 40) == 0;

        if (!flow->ended) {
            flow_step(flow, random);
            open -= flow->ended ? 1 : 0;
        }
        if (toggle && rig.phase == CORDON_PHASE_RUNNING)
            quiesce(&rig);
        else if (toggle && rig.phase == CORDON_PHASE_QUIESCED)
            run(&rig, CORDON_MSG_RESUME);
        cordon_loop_iterate(rig.loop, 0);
        g_assert_cmpstr(rig.failure, ==, NULL);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(flows); i++)
        g_assert_cmpuint(flows[i].received, ==, flows[i].size);
    g_assert_cmpuint(cordon_mux_count(rig.guest, CORDON_PEER_HOST), ==, 0);
}

static void test_stalled_stream_holds_up_only_its_writer(void)
{
    static const char block[16384];
    g_auto(Rig) rig;
    int download[2], keys[2];

    rig_start(&rig, FALSE);
    open_stream(&rig, download);
    open_stream(&rig, keys);
    for (gsize total = 0; write(download[0], block, sizeof block) > 0; total += sizeof block) {
        g_assert_cmpuint(total, <, 64 << 20);
        turn(&rig);
    }
    assert_passes(&rig, keys[0], keys[1]);
    assert_passes(&rig, download[1], download[0]);
}

static void test_a_reader_that_leaves_stops_the_writer(void)
{
    g_auto(Rig) rig;
    int ends[2];

    rig_start(&rig, FALSE);
    open_stream(&rig, ends);
    shutdown(ends[0], SHUT_RD);
    g_assert_cmpint(write(ends[1], "x", 1), ==, 1);
    turn(&rig);
    g_assert_cmpint(write(ends[1], "x", 1), ==, -1);
    assert_passes(&rig, ends[0], ends[1]);
}

static void test_finish_delivers_what_was_written(void)
{
    g_auto(Rig) rig;
    char text[8];
    int ends[2];

    rig_start(&rig, FALSE);
    open_stream(&rig, ends);
    g_assert_cmpint(write(ends[1], "last", 4), ==, 4);
    cordon_mux_finish(rig.guest, 1);
    turn(&rig);
    g_assert_cmpint(read(ends[0], text, sizeof text), ==, 4);
    g_assert_cmpint(read(ends[0], text, sizeof text), ==, 0);
}

#define BYTES(literal) literal, sizeof(literal) - 1
#define CONNECT(stream, name, port) "\x0b\x0f\0\0" stream "\0\0\0\7\0\0\0" name "\0" port "\0\0\0"

static void test_only_listed_messages_are_taken(void)
{
    static const struct {
        const char *what, *bytes;
        gsize size;
        gboolean allowed;
    } cases[] = {
        { "a connection", BYTES(CONNECT("\2", "a.test", "\x50")), TRUE },
        { "data", BYTES("\1\1\0\0\1\0\0\0x"), TRUE },
        { "a number out of turn", BYTES(CONNECT("\4", "a.test", "\x50")), FALSE },
        { "one of the host's numbers", BYTES(CONNECT("\3", "a.test", "\x50")), FALSE },
        { "a control code in a name", BYTES(CONNECT("\2", "a\033test", "\x50")), FALSE },
        { "port 0", BYTES(CONNECT("\2", "a.test", "\0")), FALSE },
        { "data on no stream", BYTES("\1\1\0\0\7\0\0\0x"), FALSE },
        { "data after the end", BYTES("\3\0\0\0\1\0\0\0\1\1\0\0\1\0\0\0x"), FALSE },
        { "credit never spent", BYTES("\2\4\0\0\1\0\0\0\1\0\0\0"), FALSE },
        { "a second READY", BYTES("\x09\4\0\0\0\0\0\0\1\0\0\0"), FALSE },
        { "QUIESCED unasked", BYTES("\x0a\0\0\0\0\0\0\0"), FALSE },
        { "one of the host's messages", BYTES("\7\0\0\0\0\0\0\0"), FALSE },
        { "an oversized frame", BYTES("\1\1\0\1\1\0\0\0"), FALSE },
        { "text", BYTES("garbage on the channel\n"), FALSE },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Rig) rig;
        int ends[2];

        g_test_message("%s", cases[i].what);
        rig_start(&rig, TRUE);
        open_stream(&rig, ends);
        g_assert_cmpint(write(rig.raw, cases[i].bytes, cases[i].size), ==, cases[i].size);
        turn(&rig);
        g_assert_cmpint(rig.failure == NULL, ==, cases[i].allowed);
        g_assert_cmpuint(rig.connections, ==, i == 0);
    }
}

static void test_data_beyond_the_window_ends_the_channel(void)
{
    static const char frame[CORDON_FRAME_HEADER + 4096] = "\1\0\x10\0\1";
    g_auto(Rig) rig;
    gsize total = 0;
    int ends[2];

    rig_start(&rig, TRUE);
    open_stream(&rig, ends);
    for (; rig.failure == NULL; total += 4096) {
        g_assert_cmpuint(total, <, 64 << 20);
        g_assert_cmpint(write(rig.raw, frame, sizeof frame), ==, sizeof frame);
        turn(&rig);
    }
    g_assert_cmpuint(total, >, CORDON_STREAM_WINDOW);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    signal(SIGPIPE, SIG_IGN);
    g_test_add_func("/mux/exact-across-pauses", test_streams_are_exact_across_pauses);
    g_test_add_func("/mux/stall", test_stalled_stream_holds_up_only_its_writer);
    g_test_add_func("/mux/stop", test_a_reader_that_leaves_stops_the_writer);
    g_test_add_func("/mux/finish", test_finish_delivers_what_was_written);
    g_test_add_func("/mux/listed-messages", test_only_listed_messages_are_taken);
    g_test_add_func("/mux/window", test_data_beyond_the_window_ends_the_channel);
    return g_test_run();
}
