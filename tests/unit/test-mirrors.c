/* Whatever a settings file holds, a mirror's URL is plain text without the login. */
#include "policy/ini.h"
#include "policy/mirror.h"
#include "policy/xml.h"

#include <string.h>

enum {
    ROUNDS = 1000
};

static char *jumble(GRand *random, const char *const *pieces, gsize n_pieces, int most)
{
    GString *text = g_string_new(NULL);

    for (int left = g_rand_int_range(random, 0, most); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(random, 0, (gint32)n_pieces)]);
    return g_string_free(text, FALSE);
}
#define JUMBLE(pieces, most) jumble(random, pieces, G_N_ELEMENTS(pieces), most)

static void test_url_is_plain_and_has_no_login(void)
{
    static const char *const signs[] = { "a", "@", ":", "#",  "?",  "%40", "%", "'",   "\"",
                                         "<", "&", "$", "\\", "\n", " ",   "é", "\001" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint added = 0;

    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(CordonMirrors) mirrors = cordon_mirrors_new("pip");
        g_autofree char *user = JUMBLE(signs, 4), *tail = JUMBLE(signs, 4);
        g_autofree char *path = JUMBLE(signs, 4);
        g_autofree char *url = g_strdup_printf("https://%s:hunter2%s@A.test/%s", user, tail, path);
        const CordonMirror *mirror =
            cordon_mirrors_add(mirrors, "pip", CORDON_MIRROR_MAIN, path, url);

        if (!mirror) {
            g_assert_null(strstr(mirrors->notes->pdata[0], "hunter2"));
            continue;
        }
        added++;
        g_assert_true(mirror->has_login);
        g_assert_true(g_str_has_prefix(mirror->url, "https://a.test/"));

        g_autofree char *all = g_strconcat(mirror->url, mirror->name, mirror->user, NULL);
        g_assert_null(strstr(all, "hunter2"));
        g_assert_null(strpbrk(all, "#?'\"<&$\\\n " CORDON_SECRET_MARK));
    }
    g_assert_cmpuint(added, >, ROUNDS / 4);
}

static void test_last_setting_survives_any_lines_before_it(void)
{
    static const char *const pieces[] = { "key", "=", ":", " ", "\t", "\n", "\r\n",
                                          "\"",  "'", "[", "]", "#",  ";",  "é" };
    static const char *const endings[] = { [CORDON_INI_NPM] = "key = 'a;b' ; c",
                                           [CORDON_INI_PYTHON] = "Key: a;b",
                                           [CORDON_INI_YARN] = "\"key\" \"a;b\"" };
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    for (guint round = 0; round < ROUNDS; round++) {
        CordonIniDialect dialect = round % G_N_ELEMENTS(endings);
        g_autofree char *noise = JUMBLE(pieces, 30);
        g_autofree char *text = g_strconcat(noise, "\n[last]\n", endings[dialect], NULL);
        g_autoptr(json_t) values = cordon_ini_parse(text, dialect);

        g_assert_cmpstr(cordon_json_string(values, "last.key"), ==, "a;b");
    }
}

static void test_xml_text_ignores_comments_and_layout(void)
{
    static const char *const pieces[] = { " ", "\r\n", "<!-- <url>no</url> -->", "<other/>" };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);

    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *gap = JUMBLE(pieces, 5);
        g_autofree char *text = g_strjoin(gap, "<a>", "<url>", "x&amp;y", "</url>", "</a>", NULL);
        guint line = 0;
        g_autoptr(json_t) document = cordon_xml_parse(text, &line);

        g_assert_cmpstr(cordon_xml_text(cordon_xml_child(document, "a"), "url"), ==, "x&y");
        text[strlen(text) - 1] = '\0';
        g_assert_null(cordon_xml_parse(text, &line));
        g_assert_cmpuint(line, >, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mirror/url", test_url_is_plain_and_has_no_login);
    g_test_add_func("/ini/last", test_last_setting_survives_any_lines_before_it);
    g_test_add_func("/xml/text", test_xml_text_ignores_comments_and_layout);
    return g_test_run();
}
