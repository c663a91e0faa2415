/* cordon's end of the lines to cordon-channel, with the test in the place of one that has fallen.
 */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fdpass.h"
#include "base/file.h"
#include "os/os.h"
#include "vm/channel.h"
#include "vm/monitor.h"

typedef struct {
    CordonLoop *loop;
    CordonChannel *channel;
    int far;
    guint heard;
    char *failure;
} Rig;

static void on_phase(void *data)
{
    ((Rig *)data)->heard++;
}

static void on_lookup(void *data, const char *name, uint16_t type G_GNUC_UNUSED)
{
    g_assert_cmpstr(name, ==, "a.test");
    on_phase(data);
}

static int on_connect(void *data, const char *name, uint16_t port)
{
    on_lookup(data, name, port);
    return -1;
}

static void on_failed(void *data, const char *why)
{
    ((Rig *)data)->failure = g_strdup(why);
}

static int make_line(int *far)
{
    int pair[2];

    g_assert_no_errno(cordon_os_packet_pair(pair));
    *far = pair[1];
    return pair[0];
}

static void rig_start(Rig *rig, CordonPhase phase)
{
    static const CordonChannelEvents events = { on_phase, on_phase, on_connect, on_lookup,
                                                on_failed };

    *rig = (Rig){ .loop = cordon_loop_new() };
    rig->channel = cordon_channel_new(rig->loop, make_line(&rig->far), phase, &events, rig);
}

static void rig_clear(Rig *rig)
{
    cordon_channel_free(rig->channel);
    cordon_loop_free(rig->loop);
    close(rig->far);
    g_free(rig->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

static void say(int far, const CordonChannelReport *report, int fd)
{
    g_assert_true(
        cordon_fdpass_send(far, report, cordon_channel_report_size(report), &fd, fd >= 0));
}

static void tell(Rig *rig, const CordonChannelReport *report, int fd)
{
    say(rig->far, report, fd);
    cordon_loop_iterate(rig->loop, 0);
}

#define GUEST(phase, kind, ...) \
    CORDON_PHASE_##phase, \
    { \
        CORDON_FROM_GUEST_##kind, __VA_ARGS__ \
    }

static void test_only_sound_reports_are_heard(void)
{
    static const struct {
        gboolean sound;
        CordonPhase phase;
        CordonChannelReport report;
    } cases[] = {
        { TRUE, GUEST(BOOTING, READY, 0) },
        { FALSE, GUEST(RUNNING, READY, 0) },
        { FALSE, GUEST(BOOTING, READY, 2) },
        { TRUE, GUEST(QUIESCING, QUIESCED, 0) },
        { FALSE, GUEST(RUNNING, QUIESCED, 0) },
        { TRUE, GUEST(RUNNING, CONNECT, 2, 80, "a.test") },
        { FALSE, GUEST(READY, CONNECT, 2, 80, "a.test") },
        { FALSE, GUEST(QUIESCED, CONNECT, 2, 80, "a.test") },
        { FALSE, GUEST(RUNNING, CONNECT, 3, 80, "a.test") },
        { FALSE, GUEST(RUNNING, CONNECT, 2, 0, "a.test") },
        { FALSE, GUEST(RUNNING, CONNECT, 2, 65536 + 80, "a.test") },
        { FALSE, GUEST(RUNNING, CONNECT, 2, 80, "a\033test") },
        { TRUE, GUEST(RUNNING, LOOKUP, 0, 1, "a.test") },
        { FALSE, GUEST(RUNNING, LOOKUP, 0, 1, "") },
        { FALSE, CORDON_PHASE_RUNNING, { CORDON_FROM_QEMU_RETURN } },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Rig) rig;

        g_test_message("case %zu", i);
        rig_start(&rig, cases[i].phase);
        tell(&rig, &cases[i].report, -1);
        g_assert_cmpuint(rig.heard, ==, cases[i].sound);
        g_assert_cmpstr(rig.failure, ==,
                        cases[i].sound ? NULL : "cordon-channel sent a malformed message");
    }
}

static void test_a_descriptor_never_arrives(void)
{
    g_auto(Rig) rig;
    int ends[2];

    rig_start(&rig, CORDON_PHASE_BOOTING);
    g_assert_no_errno(pipe(ends));
    tell(&rig, &(CordonChannelReport){ CORDON_FROM_GUEST_READY }, ends[1]);
    close(ends[1]);
    g_assert_cmpuint(rig.heard, ==, 1);
    /* A pipe hangs up only when nobody holds its other end. */
    g_assert_cmpint(poll(&(struct pollfd){ .fd = ends[0] }, 1, 0), ==, 1);
    close(ends[0]);
}

static void test_a_slow_reader_gets_every_answer_in_order(void)
{
    g_auto(Rig) rig;
    CordonChannelOrder order;

    rig_start(&rig, CORDON_PHASE_RUNNING);
    for (guint i = 1; i <= CORDON_MAX_CONNECTIONS; i++)
        tell(&rig, &(CordonChannelReport){ CORDON_FROM_GUEST_CONNECT, 2 * i, 80, "a.test" }, -1);
    for (guint i = 0; i <= CORDON_MAX_CONNECTIONS; i++) {
        g_assert_cmpint(cordon_fdpass_receive_bytes(rig.far, &order, sizeof order, MSG_DONTWAIT),
                        ==, sizeof order);
        g_assert_cmpuint(order.kind, ==, i == 0 ? CORDON_ORDER_BEGIN : CORDON_ORDER_ATTACH);
        g_assert_true(i == 0 || order.number == 2 * i);
        cordon_loop_iterate(rig.loop, 0);
    }
    g_assert_null(rig.failure);
}

static void test_one_that_never_reads_is_given_up(void)
{
    const CordonChannelReport report = { CORDON_FROM_GUEST_CONNECT, 2, 80, "a.test" };
    g_auto(Rig) rig;

    rig_start(&rig, CORDON_PHASE_RUNNING);
    while (rig.failure == NULL) {
        g_assert_cmpuint(rig.heard, <, 100000);
        cordon_fdpass_send(rig.far, &report, cordon_channel_report_size(&report), NULL, 0);
        cordon_loop_iterate(rig.loop, 0);
    }
    g_assert_cmpstr(rig.failure, ==, "cordon-channel does not take its orders");
}

static void test_the_monitor_says_only_safe_words(void)
{
    static const struct {
        CordonChannelReport report;
        const char *error;
    } cases[] = {
        { { CORDON_FROM_QEMU_RETURN }, NULL },
        { { CORDON_FROM_QEMU_REFUSAL, 0, 0, "\033[2J\n" },
          "QEMU refused a command: \\x1b[2J\\x0a" },
        { { CORDON_FROM_QEMU_ENDING, 0, CORDON_ENDING_POWER_OFF }, "the guest powered off" },
        { { CORDON_FROM_QEMU_ENDING, 0, CORDON_N_ENDINGS },
          "cordon-channel sent a malformed message" },
        { { CORDON_FROM_GUEST_READY }, "cordon-channel sent a malformed message" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        cordon_autofd int far = -1;
        CordonMonitor monitor = { .qemu = -1, .line = make_line(&far), .unanswered = 1 };

        say(far, &cases[i].report, -1);
        cordon_monitor_wait(&monitor, NULL, &error);
        g_assert_cmpstr(error != NULL ? error->message : NULL, ==, cases[i].error);
        cordon_monitor_clear(&monitor);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/channel/sound-reports", test_only_sound_reports_are_heard);
    g_test_add_func("/channel/no-descriptor", test_a_descriptor_never_arrives);
    g_test_add_func("/channel/slow-reader", test_a_slow_reader_gets_every_answer_in_order);
    g_test_add_func("/channel/never-reads", test_one_that_never_reads_is_given_up);
    g_test_add_func("/channel/monitor", test_the_monitor_says_only_safe_words);
    return g_test_run();
}
