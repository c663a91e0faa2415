/* The pure parts of HTTP/2 and gRPC: fields to a message, the limits on frames, message bounds. */
#include "gateway/grpc.h"
#include "gateway/http2/pace.h"
#include "http/fields.h"

#include <nghttp2/nghttp2.h>

#define SEED 17
#define ROUNDS 20000

static char *scramble(GRand *chance, const char *usual)
{
    static const char *const pieces[] = {
        "\r",
        "\n",
        "\r\n",
        " ",
        "\t",
        ":",
        "/",
        "#",
        "a",
        "A",
        "0",
        "\x7f",
        "\xff",
        "host",
        "cookie",
        "content-length",
        "transfer-encoding",
        "chunked",
        " HTTP/1.1",
    };
    GString *text = g_string_new(g_rand_int_range(chance, 0, 8) ? usual : "");

    while (g_rand_int_range(chance, 0, 6) == 0)
        g_string_append(text, pieces[g_rand_int_range(chance, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(text, FALSE);
}

static GPtrArray *scrambled_fields(GRand *chance)
{
    static const char *const usual[][2] = {
        { ":method", "POST" }, { ":path", "/a" }, { ":authority", "a.test" },
        { "a", "b" },          { "c", "1" },
    };
    GPtrArray *fields = cordon_headers_new();

    for (gsize i = 0; i < G_N_ELEMENTS(usual); i++) {
        g_autofree char *name = scramble(chance, usual[i][0]);
        g_autofree char *value = scramble(chance, usual[i][1]);

        cordon_headers_add(fields, usual[i][0][0] == ':' ? usual[i][0] : name, value);
    }
    return fields;
}

static GString *spell(const CordonHttp *request)
{
    GString *head = g_string_new(NULL);

    g_string_printf(head, "%s %s HTTP/1.1\r\nHost: a\r\n", request->method, request->text->str);
    cordon_http_write_headers(request, request->framing, head);
    return g_string_append(head, "\r\n");
}

/* nghttp2 is not in the way here, so this holds whatever a version of it lets through. */
static void test_accepted_fields_are_one_http1_request(void)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(SEED);
    guint accepted = 0;

    for (guint round = 0; round < ROUNDS; round++) {
        g_autoptr(GPtrArray) fields = scrambled_fields(chance);
        g_autoptr(CordonHttp) request = cordon_http_new_request();
        g_autoptr(CordonHttp) again = cordon_http_new_request();

        if (!cordon_fields_read_request(request, fields, g_rand_boolean(chance), NULL))
            continue;
        g_autoptr(GString) head = spell(request);
        g_assert_cmpint(cordon_http_feed(again, (guint8 *)head->str, head->len, NULL), ==,
                        head->len);
        g_assert_cmpint(again->stage, ==, request->stage);
        g_assert_cmpuint(again->length, ==, request->length);
        g_autoptr(GString) second = spell(again);
        g_assert_cmpstr(second->str, ==, head->str);
        accepted++;
    }
    g_assert_cmpuint(accepted, >, ROUNDS / 20);
}

/* Returns: how many such frames pass at that @second, fed a byte at a time; at most 5000. */
static guint count_passing(CordonPace *pace, guint8 type, gint64 second)
{
    const guint8 frame[CORDON_FRAME_HEAD_SIZE + 1] = { 0, 0, 1, type };
    guint passed = 0;

    for (gboolean ok = TRUE; ok && passed < 5000; passed += ok) {
        for (gsize i = 0; i < sizeof frame; i++)
            ok &= cordon_pace_feed(pace, frame + i, 1, second * G_USEC_PER_SEC, NULL);
    }
    return passed;
}

static void test_time_and_work_renew_the_allowances(void)
{
    CordonPace pace;

    cordon_pace_init(&pace, TRUE);
    g_assert_true(cordon_pace_feed(&pace, (const guint8 *)NGHTTP2_CLIENT_MAGIC,
                                   NGHTTP2_CLIENT_MAGIC_LEN, 0, NULL));
    g_assert_cmpuint(count_passing(&pace, NGHTTP2_DATA, 0), ==, 5000);
    g_assert_cmpuint(count_passing(&pace, NGHTTP2_CONTINUATION, 0), ==, 8);
    g_assert_cmpuint(count_passing(&pace, NGHTTP2_RST_STREAM, 0), ==, 1000);
    g_assert_cmpuint(count_passing(&pace, NGHTTP2_PING, 0), ==, 1000);
    /* The frame that did not pass is owed still. */
    g_assert_cmpuint(count_passing(&pace, NGHTTP2_RST_STREAM, 1), ==, 30 - 1);
    g_assert_cmpuint(count_passing(&pace, NGHTTP2_SETTINGS, 1), ==, 100 - 1);
    cordon_pace_count_work(&pace);
    g_assert_cmpuint(count_passing(&pace, NGHTTP2_PING, 1), ==, 4 - 1);
    g_assert_cmpuint(count_passing(&pace, NGHTTP2_PING, 1000000), ==, 1000);
}

static void test_messages_end_where_they_do_however_they_are_split(void)
{
    static const guint8 body[5 + 5 + 258 + 5] = { [8] = 1, 2, [10] = 1, [268] = 1 };

    for (gsize split = 0; split <= 268; split++) {
        CordonGrpcCursor cursor = { 0 };

        g_assert_true(cordon_grpc_advance(&cursor, body, split));
        g_assert_cmpint(cordon_grpc_is_between_messages(&cursor), ==,
                        split == 0 || split == 5 || split == 268);
        g_assert_true(cordon_grpc_advance(&cursor, body + split, 268 - split));
        g_assert_true(cordon_grpc_is_between_messages(&cursor));
        g_assert_false(cordon_grpc_advance(&cursor, body + 268, 5));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fields/one-request", test_accepted_fields_are_one_http1_request);
    g_test_add_func("/pace/renewal", test_time_and_work_renew_the_allowances);
    g_test_add_func("/grpc/bounds", test_messages_end_where_they_do_however_they_are_split);
    return g_test_run();
}
