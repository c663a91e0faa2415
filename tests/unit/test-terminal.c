#include "channel/terminal-filter.h"
#include "pump/reset.h"

#include <string.h>

static char *filtered(CordonFilter *filter, const char *input)
{
    GString *out = g_string_new(NULL);

    for (; *input != '\0'; input++)
        cordon_filter_feed(filter, (const guint8 *)input, 1, out);
    return g_string_free(out, FALSE);
}

static void check(const char *input, const char *expected)
{
    g_autofree char *out = filtered(&(CordonFilter){ 0 }, input);

    g_assert_cmpstr(out, ==, expected);
}

static void test_ordinary_output_is_untouched(void)
{
    static const char *const samples[] = {
        "caf\303\251 \360\237\231\202\t\r\n\a\b",
        "\033[1;38;2;1;2;3mred\033[0m\033[2J\033[?2004h\033[6n\033[>1u\033[2 q\033[22;0t",
        "\033]0;title\a\033]11;?\033\\\033]8;;https://example.test\033\\x\033]8;;\033\\",
        "\033(0lqk\033(B\0337\0338\033M\033]9;Done\a\033]9;4;1;50\a",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(samples); i++)
        check(samples[i], samples[i]);
}

static void test_reach_beyond_the_screen_is_dropped(void)
{
    static const char *const samples[] = {
        "\033]52;c;aGk=\a",
        "\033]052;c;?\033\\",
        "\033]1337;File=name=YQ==:aGk=\a",
        "\033]5113;ac=send\033\\",
        "\033]5522;type=write\033\\",
        "\033_Gt=f;L2V0Yw==\033\\",
        "\033Ptmux;\033\033]52;c;aGk=\a",
        "\033P$qm\033\\",
        "\033[21t",
        "\033[021;0t",
        "\033[5i",
        "\033]9;7;calc\a",
        "\033]8;;file:///bin/sh\a",
        "\033%@",
        "\033G",
        "\033[?2l",
        "\033[?9001h",
        "\033[4;2h",
        "\033[?1049;038h",
        "\005",
        "\302\235",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(samples); i++) {
        g_autofree char *input = g_strconcat("a", samples[i], "b", NULL);
        check(input, "ab");
    }
}

static void test_dropping_joins_nothing(void)
{
    check("\033\033]52;c;\a]52;c;aGk=", "]52;c;aGk=");
    check("\033[2\0051t", "");
    check("\302\033]52;\a\235", "\357\277\275\357\277\275");
}

static void test_endless_sequence_is_dropped(void)
{
    g_autofree char *title = g_strnfill((gsize)3 * CORDON_FILTER_SEQUENCE_MAX, 'x');
    g_autofree char *input = g_strconcat("\033]0;", title, "\aafter", NULL);

    check(input, "after");
}

static gboolean reset_holds(const char *input, const char *sequence)
{
    CordonFilter filter = { 0 };
    g_autoptr(GString) reset = g_string_new(NULL);

    g_free(filtered(&filter, input));
    cordon_reset_append(filter.marks, reset);
    return strstr(reset->str, sequence) != NULL;
}

static void test_reset_undoes_what_was_done(void)
{
    g_assert_false(reset_holds("plain", "\033"));
    g_assert_true(reset_holds("\033[?25;1049h", "\033[?1049l"));
    g_assert_false(reset_holds("\033[?1049h\033[?1049l", "\033[?1049l"));
    g_assert_true(reset_holds("\033]10;black\a", "\033]110"));
    g_assert_true(reset_holds("\033]10;black;black;?\a", "\033]110"));
    g_assert_true(reset_holds("\033]4;7;black;1;?\a", "\033]104"));
    g_assert_false(reset_holds("\033]4;7;?\a", "\033]104"));
    g_assert_false(reset_holds("\033]10;?\a", "\033]110"));
}

static void test_output_for_later_asks_nothing(void)
{
    g_autofree char *out =
        filtered(&(CordonFilter){ .unseen = TRUE },
                 "a\033[6n\033[c\033[>0q\033[?u\033[?2026$p\033]11;?\a\033[18t\033[1mb\033[2 q");

    g_assert_cmpstr(out, ==, "a\033[1mb\033[2 q");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/terminal/ordinary-output-is-untouched", test_ordinary_output_is_untouched);
    g_test_add_func("/terminal/reach-beyond-the-screen-is-dropped",
                    test_reach_beyond_the_screen_is_dropped);
    g_test_add_func("/terminal/dropping-joins-nothing", test_dropping_joins_nothing);
    g_test_add_func("/terminal/endless-sequence-is-dropped", test_endless_sequence_is_dropped);
    g_test_add_func("/terminal/reset-undoes-what-was-done", test_reset_undoes_what_was_done);
    g_test_add_func("/terminal/output-for-later-asks-nothing", test_output_for_later_asks_nothing);
    return g_test_run();
}
