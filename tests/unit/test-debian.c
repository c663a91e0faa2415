/* Debian's versions, and the choice of packages. */
#include "base/dirs.h"
#include "base/process.h"
#include "unpack/catalog.h"

static char *random_version(GRand *random)
{
    static const char *const pieces[] = { "0", "1", "2", "10", "007", "99999999999999999999",
                                          "~", "+", ".", "a",  "B",   "-1" };
    GString *version = g_string_new(g_rand_int_range(random, 0, 8) == 0 ? "1:1" : "1");

    for (int left = g_rand_int_range(random, 0, 4); left > 0; left--)
        g_string_append(version, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(version, FALSE);
}

static int by_version(gconstpointer a, gconstpointer b)
{
    return cordon_version_compare(*(char *const *)a, *(char *const *)b);
}

static void test_versions_are_ordered_as_by_dpkg(void)
{
    g_autofree char *dpkg = cordon_find_program("dpkg", "dpkg", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GPtrArray) versions = g_ptr_array_new_with_free_func(g_free);

    if (dpkg == NULL) {
        g_test_skip("dpkg is not installed");
        return;
    }
    for (int i = 0; i < 100; i++)
        g_ptr_array_add(versions, random_version(random));
    g_ptr_array_sort(versions, by_version);
    for (guint i = 1; i < versions->len; i++) {
        const char *a = versions->pdata[i - 1], *b = versions->pdata[i];
        const CordonSpawn how = { .argv =
                                      CORDON_STRV(dpkg, "--compare-versions", a,
                                                  cordon_version_compare(a, b) ? "lt" : "eq", b) };
        g_autoptr(GBytes) agreed = cordon_run_checked(&how, 1024, NULL);

        g_test_message("%s, then %s", a, b);
        g_assert_nonnull(agreed);
    }
}

static const char main_index[] =
    "Package: base\nVersion: 1\nEssential: yes\nPre-Depends: awk\n\n"
    "Package: gawk\nVersion: 1\nProvides: awk\n\n"
    "Package: mawk\nVersion: 1\nPriority: required\nProvides: awk\n\n\n"
    "Package: tool\nVersion: 1\nDepends: missing\n\n"
    "Package: old\nVersion: 2~rc\n\n"
    "Package: vague\nVersion: 9\nProvides: api\n\n"
    "Package: exact\nVersion: 1\nProvides: other, api (= 3)\nDepends: tool\n\n"
    "Package: new\nVersion: 2\nDescription: the field below is text\n Depends: missing\n\n"
    "Package: broken\nVersion: 1\nDepends: old (>> 3)\n";
static const char security_index[] =
    "Package: tool\nVersion: 1+fix\nDepends: old (>= 2) | new:any (<= 2),\n api (>= 3) | base";

static void test_the_newest_of_each_and_all_it_needs_is_chosen(void)
{
    g_autoptr(CordonPackages) packages = cordon_packages_new();
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    cordon_packages_add(packages, g_strdup(main_index), CORDON_DEBIAN_MAIN);
    cordon_packages_add(packages, g_strdup(security_index), CORDON_DEBIAN_SECURITY);
    g_assert_true(cordon_packages_choose(packages, "tool", chosen, NULL));
    for (guint i = 0; i < chosen->len; i++) {
        const CordonPackage *package = chosen->pdata[i];

        g_string_append_printf(names, "%s/%u ", package->name, package->archive);
    }
    g_assert_cmpstr(names->str, ==, "base/0 tool/1 mawk/0 new/0 exact/0 ");

    g_assert_false(cordon_packages_choose(packages, "broken", chosen, &error));
    g_assert_nonnull(strstr(error->message, "\"old (>> 3)\""));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/debian/versions", test_versions_are_ordered_as_by_dpkg);
    g_test_add_func("/debian/choice", test_the_newest_of_each_and_all_it_needs_is_chosen);
    return g_test_run();
}
