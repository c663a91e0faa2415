#include "terminal/keys.h"

#include <string.h>

static CordonHotkey find(const char *input, gsize *before)
{
    CordonKeys keys = { .suspends = TRUE, .detaches = TRUE };
    gsize length;
    CordonHotkey hotkey = cordon_keys_find(&keys, input, strlen(input), before, &length);

    g_assert_cmpuint(*before + length, <=, strlen(input));
    cordon_keys_clear(&keys);
    return hotkey;
}

static void test_every_spelling_is_seen(void)
{
    static const struct {
        const char *input;
        CordonHotkey hotkey;
    } cases[] = {
        { "\035", CORDON_HOTKEY_MENU },
        { "\033[93;5u", CORDON_HOTKEY_MENU },
        { "\033[93:125;133:1u", CORDON_HOTKEY_MENU },
        { "\033[1098::93;5u", CORDON_HOTKEY_MENU },
        { "\033[27;5;93~", CORDON_HOTKEY_MENU },
        { "\032", CORDON_HOTKEY_SUSPEND },
        { "\033[122;5u", CORDON_HOTKEY_SUSPEND },
        { "\020\021", CORDON_HOTKEY_DETACH },
        { "\033[112;5u\033[112;5:3u\033[113;5u", CORDON_HOTKEY_DETACH },
        { "\020x\021", CORDON_HOTKEY_NONE },
        { "]\033[93u\033[93;3u\033[93;5:3u\033[122;6u", CORDON_HOTKEY_NONE },
        { "\033[200~\035\032\033[201~", CORDON_HOTKEY_NONE },
        { "\033[200~\033\033[201~\035", CORDON_HOTKEY_MENU },
    };
    gsize before;

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(find(cases[i].input, &before), ==, cases[i].hotkey);
}

/* The guest chooses the numbers in each of these. */
static void append_reply(GString *input, GRand *random)
{
    static const int numbers[] = { 93, 5, 27, 29, 122, 200, 201, 1, 65629 };
    static const char *const shapes[][2] = {
        { "\033[", "R" },  { "\033[?", "u" }, { "\033[?", "$y" },      { "\033[8;", "t" },
        { "\033[?", "c" }, { "\033[<", "M" }, { "\033]4;", "\033\\" }, { "\033[", "n" },
    };
    const char *const *shape = shapes[g_rand_int_range(random, 0, G_N_ELEMENTS(shapes))];

    g_string_append(input, shape[0]);
    for (int i = g_rand_int_range(random, 1, 4); i-- > 0;)
        g_string_append_printf(input, i > 0 ? "%d;" : "%d",
                               numbers[g_rand_int_range(random, 0, G_N_ELEMENTS(numbers))]);
    g_string_append(input, shape[1]);
}

static void test_replies_neither_are_the_key_nor_hide_it(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) input = g_string_new(NULL);
        gsize before;

        for (int i = g_rand_int_range(random, 1, 6); i > 0; i--)
            append_reply(input, random);
        g_assert_cmpint(find(input->str, &before), ==, CORDON_HOTKEY_NONE);
        g_assert_cmpint(find(g_string_append_c(input, '\035')->str, &before), ==,
                        CORDON_HOTKEY_MENU);
        g_assert_cmpuint(before, ==, input->len - 1);
    }
}

static void test_a_paste_is_kept_however_it_is_split(void)
{
    static const char input[] = "\033[200~/a/b c\033[201~";

    for (gsize cut = 1; cut < strlen(input); cut++) {
        CordonKeys keys = { 0 };
        gsize before, length;

        cordon_keys_find(&keys, input, cut, &before, &length);
        cordon_keys_find(&keys, input + cut, strlen(input) - cut, &before, &length);
        g_assert_cmpstr(g_queue_peek_head(&keys.pastes), ==, "/a/b c");
        g_assert_null(keys.pasting);
        cordon_keys_clear(&keys);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/keys/every-spelling-is-seen", test_every_spelling_is_seen);
    g_test_add_func("/keys/replies-neither-are-the-key-nor-hide-it",
                    test_replies_neither_are_the_key_nor_hide_it);
    g_test_add_func("/keys/a-paste-is-kept-however-it-is-split",
                    test_a_paste_is_kept_however_it_is_split);
    return g_test_run();
}
