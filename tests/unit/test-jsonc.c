#include "base/jsonc.h"

#include <string.h>

static json_t *parse(const char *text, gsize size, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text, size);

    return cordon_jsonc_parse("f", bytes, error);
}

static void check(const char *text, gsize size, const json_t *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) found = parse(text, size, &error);

    g_assert_no_error(error);
    g_assert_true(json_equal(found, expected));
}

/* Whatever stands between the tokens, and in whichever encoding, the value is the same. */
static void test_decoration(void)
{
    static const char *const tokens[] = {
        "{",      "\"a//b\"", ":", "[", "\"/* \\\" */\"", ",", "\"\\\\\"", ",",
        "\",]\"", NULL,       "]", ",", "\"é\"",          ":", "{",        "}",
        NULL,     "}",
    };
    static const char *const gaps[] = {
        "",          " ", "\r\n", "// \" ,] /*\n", "//\r\n", "/**/", "/***/", "/** \" // \n **/",
        "/*/ ,} */",
    };
    g_autoptr(json_t) expected =
        json_pack("{s:[s, s, s], s:{}}", "a//b", "/* \" */", "\\", ",]", "é");
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);

    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) text = g_string_new("\xef\xbb\xbf");
        gsize size;

        for (gsize i = 0; i < G_N_ELEMENTS(tokens); i++) {
            g_string_append(text, tokens[i] ? tokens[i] : g_rand_boolean(rand) ? "," : "");
            g_string_append(text, gaps[g_rand_int_range(rand, 0, G_N_ELEMENTS(gaps))]);
        }
        check(text->str, text->len, expected);
        check(text->str + 3, text->len - 3, expected);

        g_autofree char *wide = g_convert(text->str, -1, round % 2 ? "UTF-16LE" : "UTF-16BE",
                                          "UTF-8", NULL, &size, NULL);
        check(wide, size, expected);
    }
}

static void test_empty(void)
{
    static const char *const texts[] = { "", "\xef\xbb\xbf", "// caf\xe9", "/* */\r\n" };
    g_autoptr(json_t) empty = json_object();

    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        check(texts[i], strlen(texts[i]), empty);
}

static void test_errors(void)
{
    static const char *const cases[][2] = {
        { "/*\n*/{\n\"a\" 1}", "f:3:" }, { "{\"a\": [,]}", "f:1:" }, { "{\"a\": [1,,]}", "f:1:" },
        { "{} /* open", "f:1:" },        { "{} {}", "f:1:" },        { "[]", "f: expected an" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        g_assert_null(parse(cases[i][0], strlen(cases[i][0]), &error));
        g_assert_true(g_str_has_prefix(error->message, cases[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/jsonc/decoration", test_decoration);
    g_test_add_func("/jsonc/empty", test_empty);
    g_test_add_func("/jsonc/errors", test_errors);
    return g_test_run();
}
