#include "base/file.h"
#include "base/wildcard.h"
#include "changes/path.h"
#include "changes/patterns.h"
#include "git/git.h"

#include <fnmatch.h>
#include <string.h>

enum {
    SEED = 20240607,
    ROUNDS = 300,
    PATHS = 150
};

#define PICK(random, list) (list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))]

/* No name is spelled like a pattern: that would match here, and not in git. */
static char *random_path(GRand *random)
{
    static const char *const names[] = { "a",  "b",  "ab", "ba", "a.c", "B",       "7",
                                         "a ", "#a", "!a", "]",  "-",   "\xc3\xa9" };
    GString *path = g_string_new(PICK(random, names));

    for (int depth = g_rand_int_range(random, 0, 4); depth > 0; depth--)
        g_string_append_printf(path, "/%s", PICK(random, names));
    return g_string_free(path, FALSE);
}

static void append_name(GRand *random, GString *pattern)
{
    static const char *const pieces[] = {
        "a",    "a",    "b",    "b",     ".c",    "*",     "*",     "*",           "?",
        "[ab]", "[!a]", "[^b]", "[a-c]", "[c-a]", "[]a]",  "[a-]",  "[[:upper:]]", "[![:alpha:]7]",
        "\\a",  "\\ ",  "\\#",  "\\!",   "\\*",   "[\\]]", "[.-9]", "\xc3\xa9",
    };

    if (g_rand_int_range(random, 0, 5) == 0) {
        g_string_append(pattern, "**");
        return;
    }
    g_string_append(pattern, PICK(random, pieces));
    if (g_rand_boolean(random))
        g_string_append(pattern, PICK(random, pieces));
}

static void append_pattern(GRand *random, GString *pattern)
{
    g_string_append(pattern, g_rand_int_range(random, 0, 4) == 0 ? "/" : "");
    append_name(random, pattern);
    for (int more = g_rand_int_range(random, -2, 4); more > 0; more--) {
        g_string_append_c(pattern, '/');
        append_name(random, pattern);
    }
    g_string_append(pattern, g_rand_int_range(random, 0, 4) == 0 ? "/" : "");
}

static char *random_rules(GRand *random)
{
    static const char *const starts[] = { "", "", "", "", "!", "!", "#" };
    static const char *const ends[] = { "\n", "\n", "\n", "  \n", "\r\n" };
    GString *rules = g_string_new(NULL);

    for (int lines = g_rand_int_range(random, 1, 6); lines > 0; lines--) {
        g_string_append(rules, PICK(random, starts));
        append_pattern(random, rules);
        g_string_append(rules, PICK(random, ends));
    }
    return g_string_free(rules, FALSE);
}

/* Returns: the set of those @paths, each ended by a NUL, that git ignores. */
static GHashTable *ask_git(const CordonGit *git, const GString *paths)
{
    GHashTable *ignored = cordon_change_path_table(NULL);
    CordonGit asking = *git;

    asking.input = paths;
    asking.worst_status = 1;

    g_autoptr(GBytes) output =
        cordon_git_run(&asking, CORDON_STRV("check-ignore", "--no-index", "--stdin", "-z"), NULL);
    g_assert_nonnull(output);

    g_autoptr(GPtrArray) answer = cordon_git_split(output);
    for (guint i = 0; i < answer->len; i++)
        g_hash_table_add(ignored, g_strdup(answer->pdata[i]));
    return ignored;
}

/* Returns: how many paths git ignores. */
static guint compare_once(GRand *random, const CordonGit *git)
{
    g_autofree char *file = g_build_filename(git->work_tree, ".gitignore", NULL);
    g_autofree char *rules = random_rules(random);
    g_autoptr(GString) paths = g_string_new(NULL);

    for (int i = 0; i < PATHS; i++) {
        g_autofree char *path = random_path(random);

        g_string_append_len(paths, path, (gssize)strlen(path) + 1);
    }
    g_assert_true(g_file_set_contents_full(file, rules, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));

    g_autoptr(GHashTable) ignored = ask_git(git, paths);
    g_autoptr(CordonGlobs) globs = cordon_globs_load(file, NULL);
    for (const char *path = paths->str; *path != '\0'; path += strlen(path) + 1) {
        gboolean expected = g_hash_table_contains(ignored, path);

        if (cordon_globs_cover(globs, path, FALSE) != expected)
            g_error("git %s \"%s\" under:\n%s", expected ? "ignores" : "keeps", path, rules);
    }
    return g_hash_table_size(ignored);
}

static void test_lists_agree_with_git(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *git_dir = g_build_filename(folder, ".git", NULL);
    const CordonGit git = { .view = &(CordonGitView){ .git_dir = git_dir }, .work_tree = folder };
    g_autoptr(GBytes) made = cordon_git_run(&git, CORDON_STRV("init", "-q"), NULL);
    guint ignored = 0;

    g_assert_nonnull(made);
    for (guint i = 0; i < ROUNDS; i++)
        ignored += compare_once(random, &git);
    g_assert_cmpuint(ignored, >, ROUNDS * PATHS / 20);
    g_assert_cmpuint(ignored, <, ROUNDS * PATHS / 2);
    g_assert_true(cordon_remove_tree(folder, NULL));
}

static gboolean approves(const char *glob, const char *path)
{
    g_autoptr(CordonGlobs) globs = cordon_change_globs_new(CORDON_STRV(glob));

    return cordon_globs_cover(globs, path, FALSE);
}

static void test_approvals_start_at_the_root(void)
{
    static const struct {
        const char *glob, *path;
        gboolean covered;
    } cases[] = {
        { "*", "a/b/.envrc", TRUE },
        { "docs/*", "docs/a/b.md", TRUE },
        { "docs/*", "a/docs/b.md", FALSE },
        { ".envrc", ".envrc", TRUE },
        { ".envrc", "a/.envrc", FALSE },
        { ".env*", "a/.envrc", FALSE },
        { "/.envrc", ".envrc", TRUE },
        { "**/.envrc", "a/b/.envrc", TRUE },
        { "*.yml", "a/b/c.yml", TRUE },
        { "./.cursor/", ".cursor/mcp.json", TRUE },
        { ".cursor/", "a/.cursor/mcp.json", FALSE },
        { "a/*.md", "a/b/c.md", FALSE },
        { "a/**/*.md", "a/b/c.md", TRUE },
        { "app/[id]/.env", "app/[id]/.env", TRUE },
        { "a\\b ", "a\\b ", TRUE },
        { "!a", "!a", TRUE },
        { "", "a", FALSE },
        { ".", "a", FALSE },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (approves(cases[i].glob, cases[i].path) != cases[i].covered)
            g_test_fail_printf("%s against %s", cases[i].glob, cases[i].path);
    }
}

/* The reference is the plain reading of a glob: from the root, with "*" matching anything. */
static void test_an_approval_covers_only_what_it_spells(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    guint covered = 0;

    for (int i = 0; i < ROUNDS * PATHS; i++) {
        g_autoptr(GString) glob = g_string_new(NULL);
        g_autofree char *path = random_path(random);

        append_pattern(random, glob);
        /* The reference has no notion of these three. */
        if (glob->str[0] == '/' || strstr(glob->str, "**/") || strstr(glob->str, "[c-a]") ||
            !approves(glob->str, path))
            continue;
        covered++;
        if (g_str_has_suffix(glob->str, "/"))
            g_string_truncate(glob, glob->len - 1);
        if (fnmatch(glob->str, path, FNM_LEADING_DIR) != 0)
            g_error("\"%s\" approves \"%s\"", glob->str, path);
    }
    g_assert_cmpuint(covered, >, ROUNDS);
}

static void test_a_match_covers_what_is_beneath(void)
{
    g_assert_true(cordon_wildcard_cover("a/*.d", "a/x.d/y"));
    g_assert_false(cordon_wildcard_match("a/*.d", "a/x.d/y"));
    g_assert_false(cordon_wildcard_cover("a/*.d", "a/x.dy"));
    g_assert_true(cordon_wildcard_cover("a/", "a/x"));
    g_assert_false(cordon_wildcard_cover("a/", "a"));
    g_assert_false(cordon_wildcard_cover("", "a"));
}

static void test_held_patterns_apply_in_every_folder(void)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(NULL);

    g_assert_nonnull(cordon_patterns_match(patterns, "a/.github/workflows/ci.yml"));
    g_assert_nonnull(cordon_patterns_match(patterns, "a/b.code-workspace"));
    g_assert_null(cordon_patterns_match(patterns, "a/b.code-workspace.txt"));
    g_assert_null(cordon_patterns_match(patterns, ".github/a/workflows/ci.txt"));
}

/* With every star retried, this would not end. */
static void test_hostile_patterns_end(void)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    g_autoptr(GString) path = g_string_new(NULL);

    for (int i = 0; i < 100; i++) {
        g_string_append(pattern, "**/*a*a*a*a/");
        g_string_append(path, "aaaaaaaaaaaaaaa/aaaaaaaaaaaaaaa/");
    }
    g_string_append(pattern, "b");
    g_string_append(path, "a");
    g_assert_false(cordon_wildcard_match(pattern->str, path->str));
    path->str[path->len - 1] = 'b';
    g_assert_true(cordon_wildcard_match(pattern->str, path->str));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/glob/git", test_lists_agree_with_git);
    g_test_add_func("/glob/beneath", test_a_match_covers_what_is_beneath);
    g_test_add_func("/glob/hostile", test_hostile_patterns_end);
    g_test_add_func("/glob/approve/root", test_approvals_start_at_the_root);
    g_test_add_func("/glob/approve/no-more", test_an_approval_covers_only_what_it_spells);
    g_test_add_func("/glob/held", test_held_patterns_apply_in_every_folder);
    return g_test_run();
}
