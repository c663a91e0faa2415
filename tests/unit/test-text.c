#include "base/hash.h"
#include "base/json.h"
#include "base/process.h"
#include "base/text.h"

static char *random_bytes(GRand *rand)
{
    static const char *const pieces[] = { "\\",   "x",  "ff",   "\xff", "\xc3",
                                          "\xa9", "\n", "\033", "a",    "\xe2\x80\xae" };
    GString *bytes = g_string_new(NULL);

    for (int left = g_rand_int_range(rand, 0, 12); left > 0; left--)
        g_string_append(bytes, pieces[g_rand_int_range(rand, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(bytes, FALSE);
}

static void test_any_name_survives_json_and_prints_safely(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);

    for (int i = 0; i < 5000; i++) {
        g_autofree char *name = random_bytes(rand);
        g_autoptr(json_t) stored = cordon_json_from_bytes(name);
        g_autofree char *back = cordon_json_to_bytes(stored);
        g_autofree char *shown = cordon_text_escape(name);
        g_autofree char *again = cordon_text_escape(shown);

        g_assert_cmpstr(back, ==, name);
        g_assert_true(g_utf8_validate(shown, -1, NULL));
        g_assert_null(strpbrk(shown, "\n\033"));
        g_assert_null(strstr(shown, "\xe2\x80\xae"));
        g_assert_cmpstr(again, ==, shown);
    }
}

static void test_nearest_word(void)
{
    const char *const *words = CORDON_STRV("apply", "allow", "run");

    g_assert_cmpstr(cordon_text_nearest("aplpy", words), ==, "apply");
    g_assert_null(cordon_text_nearest("zebra", words));
}

static void test_names_made_to_collide_do_not(void)
{
    g_autoptr(GHashTable) plain = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ours = g_hash_table_new(NULL, NULL);

    for (guint number = 0; number < 1024; number++) {
        g_autoptr(GString) name = g_string_new(NULL);

        for (guint bit = 0; bit < 10; bit++)
            g_string_append(name, number >> bit & 1 ? "az" : "bY");
        g_hash_table_add(plain, GUINT_TO_POINTER(g_str_hash(name->str)));
        g_hash_table_add(ours, GUINT_TO_POINTER(cordon_hash_string(name->str)));
    }
    g_assert_cmpuint(g_hash_table_size(plain), ==, 1);
    g_assert_cmpuint(g_hash_table_size(ours), >, 1000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text/any-name", test_any_name_survives_json_and_prints_safely);
    g_test_add_func("/text/nearest", test_nearest_word);
    g_test_add_func("/text/collisions", test_names_made_to_collide_do_not);
    return g_test_run();
}
