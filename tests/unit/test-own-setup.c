#include "agent/formats.h"
#include "agent/keys.h"
#include "agent/telltale.h"

#include <string.h>

#define PICK(array) ((array)[g_test_rand_int_range(0, G_N_ELEMENTS(array))])

static const char *const texts[] = {
    "a",       "b",     "",   "a.b",    "é😀",     "\"",  "\\",
    "\\ud83d", "x = 1", "\n", "\x7f\t", "# // ,", "[t]", "2026-01-01",
};

static json_t *random_value(guint depth);

/* TOML has no null, and the writer passes over a table with nothing in it. */
static json_t *random_object(guint depth)
{
    json_t *object = json_object();

    for (int i = g_test_rand_int_range(1, 5); i > 0; i--)
        json_object_set_new(object, PICK(texts), random_value(depth + 1));
    return object;
}

static json_t *random_value(guint depth)
{
    switch (g_test_rand_int_range(0, depth < 4 ? 6 : 4)) {
    case 0:
        return json_string(PICK(texts));
    case 1:
        return json_integer(g_test_rand_int());
    case 2:
        return json_real(g_test_rand_int_range(-999, 999) / 4.0);
    case 3:
        return json_boolean(g_test_rand_bit());
    case 4:
        return json_pack("[o[]o]", random_value(depth + 1), random_value(depth + 1));
    default:
        return random_object(depth);
    }
}

static void test_round_trip(gconstpointer name)
{
    for (guint i = 0; i < 300; i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) settings = random_object(0);
        g_autoptr(GBytes) bytes = cordon_format_write(name, settings);
        g_autoptr(json_t) read = cordon_format_parse(name, bytes, &error);

        g_assert_no_error(error);
        g_assert_true(json_equal(read, settings));
    }
}

static gboolean has_all_of(json_t *whole, json_t *part)
{
    const char *name;
    json_t *value;

    json_object_foreach (part, name, value) {
        if (!has_all_of(json_object_get(whole, name), value))
            return FALSE;
    }
    return json_is_object(part) || json_equal(whole, part);
}

/* Whatever the user has, cordon's keys hold, and the user's other keys stay. */
static void test_overlay(void)
{
    for (guint i = 0; i < 1000; i++) {
        g_autoptr(json_t) before = random_object(0);
        g_autoptr(json_t) settings = json_deep_copy(before);
        g_autoptr(json_t) over = random_object(0);
        const char *name;
        json_t *value;

        cordon_keys_merge(settings, over, FALSE);
        g_assert_true(has_all_of(settings, over));
        json_object_foreach (before, name, value) {
            if (json_object_get(over, name) == NULL)
                g_assert_true(json_equal(json_object_get(settings, name), value));
        }
    }
}

static void test_telltale(void)
{
    static const char *const secret[] = {
        "DB_PASSWORD=abcd run",
        "tool --api-key abcd",
        "curl -H 'Authorization: Bearer abcd' x",
        "curl -H \"X-Api-Key: abcd\"",
        "https://me:abcd@a.test",
        "https://a.test/?page=1&token=abcd",
        "Server=a;Password=abcd;",
        "{\"Authorization\": \"Bearer abcd\"}",
        "https://a.test/hooks/a81Kd93jfQ02mZx7Lp4Rt6Wn",
        "--password !abcd",
        "Server=a;Pwd=abcd;",
    };
    static const char *const harmless[] = {
        "tool --api-key $KEY",
        "curl -H \"Authorization: Bearer $TOKEN\"",
        "https://me:${PASS}@a.test:8443/",
        "ssh://git@a.test/b",
        "--key-file /etc/key --max-tokens 8000",
        "--no-auth --verbose",
        "USE_AUTH=true",
        "echo 'Found a secret: please remove it'",
        "claude-sonnet-4-5-20250929",
        "/nix/store/a81kd93jfq02mzx7lp4rt6wn-tool/bin/tool",
        "docker run -u 1000:1000 image",
    };

    for (gsize i = 0; i < G_N_ELEMENTS(secret); i++)
        g_assert_cmpstr(cordon_telltale_in_value(secret[i]) ? secret[i] : NULL, ==, secret[i]);
    for (gsize i = 0; i < G_N_ELEMENTS(harmless); i++)
        g_assert_cmpstr(cordon_telltale_in_value(harmless[i]) ? harmless[i] : NULL, ==, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/own-setup/round-trip/toml", "a.toml", test_round_trip);
    g_test_add_data_func("/own-setup/round-trip/json", "a.json", test_round_trip);
    g_test_add_func("/own-setup/overlay", test_overlay);
    g_test_add_func("/own-setup/telltale", test_telltale);
    return g_test_run();
}
