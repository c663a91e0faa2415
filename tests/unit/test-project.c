#include "base/globs.h"
#include "project/history.h"

static void test_patterns(void)
{
    static const struct {
        const char *pattern, *path;
        gboolean covered;
    } cases[] = {
        { "*.db", "a/b/x.db", TRUE },     { "*.db", "x.dbx", FALSE },
        { "data", "a/data/x", TRUE },     { "data/", "a/data", FALSE },
        { "data/", "a/data/x", TRUE },    { "/data", "a/data", FALSE },
        { "./data", "data/x", TRUE },     { "a/*.c", "a/b/x.c", FALSE },
        { "a/**/x.c", "a/x.c", TRUE },    { "a/**/x.c", "a/b/c/x.c", TRUE },
        { "a/**", "a/b/c", TRUE },        { "a/**", "ab/c", FALSE },
        { "[id].js", "[id].js", TRUE },   { "x[0-9]", "x7", TRUE },
        { "*.pem", "caf\xe9.pem", TRUE }, { "/", "anything", FALSE },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(CordonGlobs) patterns = cordon_globs_new();

        cordon_globs_add(patterns, cases[i].pattern, FALSE);
        if (cordon_globs_cover(patterns, cases[i].path, FALSE) != cases[i].covered)
            g_test_fail_printf("%s against %s", cases[i].pattern, cases[i].path);
    }
}

static void test_remote_urls_lose_credentials(void)
{
    static const char *const cases[][2] = {
        { "https://user:pw@git.test/r.git", "https://git.test/r.git" },
        { "https://token@git.test/r.git", "https://git.test/r.git" },
        { "https://user:p@s/s@git.test/r", "https://git.test/r" },
        { "https://git.test/r?private_token=x", "https://git.test/r" },
        { "ssh://git@git.test:22/r", "ssh://git@git.test:22/r" },
        { "ssh://git:pw@git.test/r", "ssh://git.test/r" },
        { "git@git.test:r.git", "git@git.test:r.git" },
        { "http://[::1]/r", "http://[::1]/r" },
        { "../sibling", "../sibling" },
        { "ext::fetch --token x", NULL },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *clean = cordon_history_clean_url(cases[i][0]);

        g_assert_cmpstr(clean, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/project/patterns", test_patterns);
    g_test_add_func("/project/remote-urls-lose-credentials", test_remote_urls_lose_credentials);
    return g_test_run();
}
