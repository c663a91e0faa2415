/* The text of the profiles. Only a Mac can tell whether it accepts them. */
#include "base/process.h"
#include "base/seatbelt.h"

#include <string.h>

/* A Mac on which /tmp is a link, /gone is missing, and /closed may not be entered. */
static char *resolve(const char *path, char *unused G_GNUC_UNUSED)
{
    errno = g_str_equal(path, "/gone") ? ENOENT : EACCES;
    if (g_str_equal(path, "/gone") || g_str_has_prefix(path, "/closed/"))
        return NULL;
    return g_strconcat(g_str_has_prefix(path, "/tmp/") ? "/private" : "", path, NULL);
}

static CordonSeatbelt written(const CordonConfinement *confinement)
{
    CordonSeatbelt seatbelt = { 0 };

    g_assert_true(cordon_seatbelt_write(&seatbelt, confinement, resolve, NULL));
    return seatbelt;
}

static gboolean allows(const CordonSeatbelt *seatbelt, const char *operation)
{
    g_autofree char *rule = g_strdup_printf("\\(allow [^()]*%s", operation);

    return g_regex_match_simple(rule, seatbelt->profile, 0, 0);
}

static void assert_balanced(const char *text)
{
    gboolean quoted = FALSE;
    int depth = 0;

    for (; *text != '\0'; text++) {
        quoted ^= *text == '"';
        depth += quoted ? 0 : (*text == '(') - (*text == ')');
        g_assert_cmpint(depth, >=, 0);
    }
    g_assert_false(quoted);
    g_assert_cmpint(depth, ==, 0);
}

static void test_each_role_gets_only_its_own(void)
{
    for (CordonConfineRole role = 0; role <= CORDON_CONFINE_PUMP; role++) {
        g_auto(CordonSeatbelt) seatbelt =
            written(&(CordonConfinement){ .role = role, .read = CORDON_STRV("/a") });
        gboolean runs = role == CORDON_CONFINE_FILES || role == CORDON_CONFINE_VMM;

        assert_balanced(seatbelt.profile);
        g_assert_true(g_str_has_prefix(seatbelt.profile, "(version 1)\n(deny default)\n"));
        g_assert_false(allows(&seatbelt, "(default|network|mach|ipc|iokit|file-write|system)"));
        g_assert_null(strstr(seatbelt.profile, "(allow sysctl-read)"));
        g_assert_null(strstr(seatbelt.profile, "(subpath \"/System\")"));
        g_assert_cmpint(allows(&seatbelt, "process-exec"), ==, runs);
        g_assert_cmpint(allows(&seatbelt, "process-fork"), ==, role == CORDON_CONFINE_FILES);
        g_assert_cmpint(allows(&seatbelt, "file-ioctl"), ==, role == CORDON_CONFINE_VMM);
        g_assert_nonnull(strstr(seatbelt.profile, "SYS_setsid SYS_setpgid SYS_posix_spawn"));
        g_assert_true(g_regex_match_simple("deny system-fcntl.* 80 110", seatbelt.profile, 0, 0));
        g_assert_cmpint(strstr(seatbelt.profile, "SYS_sendmsg") != NULL, ==,
                        role == CORDON_CONFINE_PUMP);
    }
}

static void test_a_worker_opens_nothing(void)
{
    g_auto(CordonSeatbelt) seatbelt = written(&(CordonConfinement){ CORDON_CONFINE_WORKER });

    g_assert_false(allows(&seatbelt, "file-(?!read-metadata)"));
    g_assert_null(seatbelt.parameters[0]);
}

static void test_paths_are_real_and_get_their_rights(void)
{
    g_auto(CordonSeatbelt) seatbelt = written(&(CordonConfinement){
        .role = CORDON_CONFINE_FILES,
        .read = CORDON_STRV("/gone", "/tmp/project"),
        .devices = CORDON_STRV("/dev/null"),
        .write = "/draft",
        .temporary = "/tmp/job",
    });
    g_autofree char *parameters = g_strjoinv(" ", seatbelt.parameters);
    g_auto(GStrv) rules = g_strsplit(seatbelt.profile, "\n", -1);

    g_assert_cmpstr(parameters, ==,
                    "PATH_0 /private/tmp/project PATH_1 /dev/null PATH_2 /draft PATH_3 /draft "
                    "PATH_4 /private/tmp/job PATH_5 /private/tmp/job");
    for (char **rule = rules; *rule != NULL; rule++) {
        g_assert_cmpint(strstr(*rule, "file-write-data") != NULL, ==,
                        g_regex_match_simple("PATH_[124]", *rule, 0, 0));
        g_assert_cmpint(g_regex_match_simple("allow.*file-write-create", *rule, 0, 0), ==,
                        g_regex_match_simple("subpath.*PATH_[24]", *rule, 0, 0));
        /* The folders themselves cannot be replaced. */
        g_assert_cmpint(g_str_has_prefix(*rule, "(deny file-write-create file-write-unlink"), ==,
                        g_regex_match_simple("literal.*PATH_[35]", *rule, 0, 0));
        g_assert_cmpint(strstr(*rule, "process-exec") != NULL, ==, strstr(*rule, "PATH_0") != NULL);
    }
}

static void test_no_path_changes_the_text(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_auto(CordonSeatbelt) plain =
        written(&(CordonConfinement){ CORDON_CONFINE_FILES, CORDON_STRV("/a"), .write = "/a" });

    for (int i = 0; i < 200; i++) {
        char path[40] = "/\")) (allow default) ;";

        for (gsize at = i == 0 ? sizeof path : 1; at < sizeof path - 1; at++)
            path[at] = (char)g_rand_int_range(dice, 1, 256);
        g_auto(CordonSeatbelt) odd =
            written(&(CordonConfinement){ CORDON_CONFINE_FILES, CORDON_STRV(path), .write = path });

        g_assert_cmpstr(odd.profile, ==, plain.profile);
        g_assert_cmpstrv(odd.parameters,
                         CORDON_STRV("PATH_0", path, "PATH_1", path, "PATH_2", path));
    }
}

static void test_a_path_that_cannot_be_resolved_is_named(void)
{
    g_auto(CordonSeatbelt) seatbelt = { 0 };
    g_autoptr(GError) error = NULL;

    g_assert_false(cordon_seatbelt_write(&seatbelt, &(CordonConfinement){ .write = "/closed/x" },
                                         resolve, &error));
    g_assert_nonnull(strstr(error->message, "/closed/x"));
}

static void test_installations(void)
{
    static const char *const cases[][2] = {
        { "/opt/homebrew/Cellar/qemu/10.1.0/bin/q", "/opt/homebrew/Cellar" },
        { "/opt/local/bin/q",
          "/opt/local/bin/q /opt/local/lib /opt/local/libexec/qemu /opt/local/share/qemu" },
        /* Not the home folder itself. */
        { "/Users/a/bin/q",
          "/Users/a/bin/q /Users/a/lib /Users/a/libexec/qemu /Users/a/share/qemu" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

        cordon_seatbelt_add_installation(builder, cases[i][0], "qemu");
        g_auto(GStrv) paths = g_strv_builder_end(builder);
        g_autofree char *joined = g_strjoinv(" ", paths);
        g_assert_cmpstr(joined, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/seatbelt/roles", test_each_role_gets_only_its_own);
    g_test_add_func("/seatbelt/worker", test_a_worker_opens_nothing);
    g_test_add_func("/seatbelt/paths", test_paths_are_real_and_get_their_rights);
    g_test_add_func("/seatbelt/odd-paths", test_no_path_changes_the_text);
    g_test_add_func("/seatbelt/unresolved", test_a_path_that_cannot_be_resolved_is_named);
    g_test_add_func("/seatbelt/installations", test_installations);
    return g_test_run();
}
