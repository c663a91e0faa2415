/* What a client of `cordon serve` can make of its policy, and the limits on its machines. */
#include "serve/bounds.h"
#include "serve/fault.h"
#include "serve/narrow.h"
#include "serve/quota.h"

#include "base/json.h"
#include "base/process.h"

static const char *const rules[] = {
    "a.test",           "*.a.test",          "GET *.b.test/docs/*", "x.b.test:8080",
    "tcp:db.test:5432", "POST x.a.test/api", "*.x.a.test:8080",
};
static const char *const entries[] = {
    "a.test",   "*.a.test", "x.a.test", "*.x.a.test", "y.x.a.test", "x.b.test",
    "*.b.test", "db.test",  "key.test", "else.test",  "localhost",  "0.0.0.0/0",
};
static const char *const hosts[] = {
    "a.test",   "x.a.test", "y.a.test", "y.x.a.test", "x.b.test",
    "y.b.test", "db.test",  "key.test", "else.test",  "localhost",
};
static const guint16 ports[] = { 80, 443, 5432, 8080 };

static CordonPolicy *policy_of(const char *const *settings)
{
    CordonPolicy *policy = cordon_policy_new();

    for (; *settings != NULL; settings += 2)
        g_assert_true(cordon_policy_set(policy, settings[0], settings[1], NULL));
    return policy;
}

/* As a supervisor has it: stored, loaded, and settled again by a later rule. */
static CordonPolicy *narrowed(const CordonPolicy *server, const json_t *wishes)
{
    g_autoptr(CordonPolicy) policy = cordon_narrow(server, wishes, NULL);
    g_autoptr(json_t) stored = cordon_policy_to_json(policy);
    CordonPolicy *loaded = cordon_policy_from_json(stored, NULL);

    g_assert_true(cordon_policy_amend(loaded, "deny", "unrelated.test", NULL));
    return loaded;
}

static json_t *some_entries(GRand *random)
{
    json_t *list = json_array();

    for (int left = g_rand_int_range(random, 0, 4); left > 0; left--)
        json_array_append_new(
            list, json_string(entries[g_rand_int_range(random, 0, G_N_ELEMENTS(entries))]));
    return list;
}

static gboolean lists(const json_t *list, const char *host)
{
    for (gsize i = 0; i < json_array_size(list); i++) {
        if (g_pattern_match_simple(json_string_value(json_array_get(list, i)), host))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_wanted(const json_t *wishes, const char *host)
{
    const json_t *network = json_object_get(wishes, "network");
    const json_t *allow = json_object_get(network, "allowOut");
    const json_t *deny = json_object_get(network, "denyOut");
    gboolean closed = lists(deny, "0.0.0.0/0") ||
                      !cordon_json_bool(wishes, "allow_internet_access") ||
                      (json_array_size(allow) > 0 && !lists(allow, "0.0.0.0/0"));

    return !lists(deny, host) && (!closed || lists(allow, host));
}

static void compare(const CordonPolicy *server, const CordonPolicy *policy, const char *host,
                    guint16 port, gboolean wanted)
{
    CordonGrant had, has;
    CordonRoute route = cordon_policy_route(server, host, port, &had);

    g_assert_cmpint(cordon_policy_route(policy, host, port, &has), ==,
                    wanted ? route : CORDON_ROUTE_REFUSED);
    g_assert_cmpint(has, ==, wanted ? had : CORDON_GRANT_NONE);
    for (const char *const *method = CORDON_STRV("GET", "POST"); *method != NULL; method++) {
        for (const char *const *path = CORDON_STRV("/", "/docs/x", "/api"); *path != NULL; path++)
            g_assert_cmpint(cordon_policy_allows_request(policy, host, port, *method, *path), ==,
                            wanted &&
                                cordon_policy_allows_request(server, host, port, *method, *path));
    }
}

/* That includes the addresses: a name cut from a wildcard gains no private ones. */
static void test_exactly_what_both_allow(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int round = 0; round < 500; round++) {
        g_autoptr(CordonPolicy) server = policy_of(
            CORDON_STRV("secret", "KEY@key.test", "host-port", "8080", "deny", "y.a.test"));
        json_t *allow = some_entries(random), *deny = some_entries(random);
        g_autoptr(json_t) wishes =
            json_pack("{sb s{so so}}", "allow_internet_access", g_rand_int_range(random, 0, 4) > 0,
                      "network", "allowOut", allow, "denyOut", deny);

        for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
            if (g_rand_boolean(random))
                g_assert_true(cordon_policy_set(server, "allow", rules[i], NULL));
        }
        g_autoptr(CordonPolicy) policy = narrowed(server, wishes);
        for (gsize i = 0; i < G_N_ELEMENTS(hosts); i++) {
            for (gsize j = 0; j < G_N_ELEMENTS(ports); j++)
                compare(server, policy, hosts[i], ports[j], is_wanted(wishes, hosts[i]));
        }
    }
}

static CordonFault check(const char *entry)
{
    g_autoptr(CordonPolicy) server =
        policy_of(CORDON_STRV("allow", "*.a.test", "deny", "y.a.test"));
    g_autoptr(json_t) wishes = json_pack("{s{s[s]}}", "network", "allowOut", entry);
    g_autoptr(GError) error = NULL;

    return cordon_narrow_check(server, wishes, &error) ? 0 : cordon_fault_of(error);
}

static void test_what_cannot_be_had_is_refused(void)
{
    for (const char *const *each = CORDON_STRV("X.a.test", "*.x.a.test", "0.0.0.0/0"); *each;
         each++)
        g_assert_cmpint(check(*each), ==, 0);
    for (const char *const *each = CORDON_STRV("a.test", "y.a.test", "localhost"); *each; each++)
        g_assert_cmpint(check(*each), ==, CORDON_FAULT_FORBIDDEN);
    for (const char *const *each = CORDON_STRV("", "*", "@npm", "192.0.2.1", "192.0.2.0/24",
                                               "x.a.test:22", "tcp:x.a.test:22");
         *each; each++)
        g_assert_cmpint(check(*each), ==, CORDON_FAULT_UNSUPPORTED);
}

static void test_quota(void)
{
    g_autofree CordonQuota *quota = cordon_quota_new(1);
    int starts = 0;

    g_assert_true(cordon_quota_take(quota, 1, 1, NULL));
    g_assert_false(cordon_quota_take(quota, 1, 1, NULL));
    for (int i = 1; i < CORDON_SERVE_KEPT_PER_RUNNING; i++)
        g_assert_true(cordon_quota_take(quota, 0, 1, NULL));
    cordon_quota_count(quota, -1, 0);
    g_assert_false(cordon_quota_take(quota, 1, 1, NULL));
    g_assert_true(cordon_quota_take(quota, 1, 0, NULL));
    while (cordon_quota_take(quota, 0, 0, NULL))
        g_assert_cmpint(++starts, <, 10 * CORDON_SERVE_STARTS_A_MINUTE);
    g_assert_cmpint(starts, >=, CORDON_SERVE_STARTS_A_MINUTE - CORDON_SERVE_KEPT_PER_RUNNING - 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/serve/exactly-what-both-allow", test_exactly_what_both_allow);
    g_test_add_func("/serve/what-cannot-be-had", test_what_cannot_be_had_is_refused);
    g_test_add_func("/serve/quota", test_quota);
    return g_test_run();
}
