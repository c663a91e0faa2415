#include "base/json.h"
#include "policy/policy.h"
#include "policy/units.h"

#include <netdb.h>
#include <string.h>

static CordonPolicy *policy_of(const char *const *pairs)
{
    CordonPolicy *policy = cordon_policy_new();

    for (; *pairs; pairs += 2) {
        g_autoptr(GError) error = NULL;

        cordon_policy_set(policy, pairs[0], pairs[1], &error);
        g_assert_no_error(error);
    }
    return policy;
}
#define POLICY(...) policy_of((const char *[]){ __VA_ARGS__, NULL })

static void test_rules_have_one_spelling(void)
{
    static const char *const cases[][2] = {
        { " API.Example.COM. ", "api.example.com" },
        { "HTTPS://api.test/", "api.test" },
        { "http://api.test:8080", "api.test:8080" },
        { "get, post https://api.test/V1/*", "GET,POST api.test/V1/*" },
        { "*.Example.com", "*.example.com" },
        { "TCP:db.test:5432", "tcp:db.test:5432" },
        { "b\xc3\xbc"
          "cher.test",
          "xn--bcher-kva.test" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(CordonRule) rule = cordon_rule_parse(cases[i][0], &error);

        g_assert_no_error(error);
        g_assert_cmpstr(rule->text, ==, cases[i][1]);
    }
}

static void test_bad_rules_name_the_cause(void)
{
    static const char *const cases[][2] = {
        { "", "not a host" },
        { "a..test", "not a host" },
        { "a\033[2J.test", "not a host" },
        { "*", "star" },
        { "api.*.test", "star" },
        { "10.0.0.1", "--resolve" },
        { "2130706433", "--resolve" },
        { "0x7f.0x1", "--resolve" },
        { "[::1]:80", "--resolve" },
        { "localhost:5432", "--host-port" },
        { "a.test:0", "port" },
        { "a.test:65536", "port" },
        { "tcp:a.test", "tcp:HOST:PORT" },
        { "GET tcp:a.test:22", "tcp:HOST:PORT" },
        { "ssh://git@a.test/x", "tcp:HOST:PORT" },
        { "a.test, b.test", "rule of its own" },
        { "GET", "needs a host" },
        { "get.", "needs a host" },
        { "https://a.test/page", "this is a URL" },
        { "GET a.test/x?y=1", "query" },
        { "GET a.test/x/../y", "'..'" },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        g_assert_null(cordon_rule_parse(cases[i][0], &error));
        if (!strstr(error->message, cases[i][1]) || strchr(error->message, '\033'))
            g_test_fail_printf("%s", error->message);
    }
}

static void test_names_and_ports_match_exactly(void)
{
    g_autoptr(CordonPolicy) policy = POLICY("allow", "*.example.com", "allow", "a.test:8443",
                                            "allow", "tcp:db.test:5432", "host-port", "6379");
    static const struct {
        const char *host;
        guint16 port;
        CordonRoute route;
        CordonGrant grant;
    } cases[] = {
        { "a.b.example.com", 443, CORDON_ROUTE_HTTP, CORDON_GRANT_WILDCARD },
        { "a.example.com", 80, CORDON_ROUTE_HTTP, CORDON_GRANT_WILDCARD },
        { "a.test", 8443, CORDON_ROUTE_HTTP, CORDON_GRANT_EXACT },
        { "db.test", 5432, CORDON_ROUTE_TCP, CORDON_GRANT_EXACT },
        { "localhost", 6379, CORDON_ROUTE_TCP, CORDON_GRANT_PINNED },
        { "a.example.com", 22 },
        { "example.com", 443 },
        { "notexample.com", 443 },
        { "a.example.com.evil.test", 443 },
        { "a.test", 443 },
        { "db.test", 443 },
        { "localhost", 5432 },
        { "db.test", 6379 },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        CordonGrant grant;

        g_assert_cmpint(cordon_policy_route(policy, cases[i].host, cases[i].port, &grant), ==,
                        cases[i].route);
        g_assert_cmpint(grant, ==, cases[i].grant);
    }
}

static void test_paths_cannot_be_left(void)
{
    g_autoptr(CordonPolicy) policy =
        POLICY("allow", "POST a.test/mine/*", "allow", "GET a.test/models/*:run");
    static const char *const outside[] = {
        "/other/",
        "/mine",
        "/mine2/",
        "/mine/../other/",
        "/mine/%2e%2e/other/",
        "/mine/.%2E/x",
        "/mine/%252e%252e/x",
        "/mine/..%2fx",
        "/mine/..;a/x",
        "/mine/..\\x",
        "/mine/%5c..%5cx",
        "/mine/%c0%ae%c0%ae/x",
        "/mine/%00",
        "/mine/%u002e",
        "/mine/..",
        "/mine/..%20/x",
        "/mine/%ef%bc%8e%ef%bc%8e/x",
        "//mine/",
        "/x?/mine/",
        "/Mine/",
        "",
    };
    static const char *const inside[] = { "/mine/", "/mine/a/b.c?x=../..", "/mine/@a%2fb",
                                          "/mine/..a", "/mine/100%25" };

    for (gsize i = 0; i < G_N_ELEMENTS(outside); i++) {
        if (cordon_policy_allows_request(policy, "a.test", 443, "POST", outside[i]))
            g_test_fail_printf("%s is granted", outside[i]);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(inside); i++)
        g_assert_true(cordon_policy_allows_request(policy, "a.test", 443, "POST", inside[i]));
    g_assert_false(cordon_policy_allows_request(policy, "a.test", 443, "PUT", "/mine/"));
    g_assert_true(cordon_policy_allows_request(policy, "a.test", 443, "HEAD", "/models/m:run"));
    g_assert_false(cordon_policy_allows_request(policy, "a.test", 443, "GET", "/models/m/n:run"));
    g_assert_false(cordon_policy_allows_request(policy, "a.test", 443, "GET", "/models/m%2Fn:run"));
    g_assert_false(
        cordon_policy_allows_request(policy, "a.test", 443, "WEBSOCKET", "/models/m:run"));
}

static void test_github_fetches_but_does_not_push(void)
{
    g_autoptr(CordonPolicy) policy = POLICY("allow", "@github");

    g_assert_true(cordon_policy_allows_request(policy, "github.com", 443, "POST",
                                               "/o/r.git/git-upload-pack"));
    g_assert_false(cordon_policy_allows_request(policy, "github.com", 443, "POST",
                                                "/o/r.git/git-receive-pack"));
    g_assert_false(cordon_policy_allows_request(policy, "github.com", 443, "POST",
                                                "/o/r/create/main/git-upload-pack"));
}

static void test_secret_grants_its_host_unless_a_rule_names_it(void)
{
    g_autoptr(CordonPolicy) policy =
        POLICY("allow", "GET b.test/v1/*", "allow", "tcp:a.test:443", "allow", "tcp:a.test:22",
               "secret", "A@a.test", "secret", "B@b.test");

    g_assert_true(cordon_policy_allows_request(policy, "a.test", 443, "POST", "/x"));
    g_assert_true(cordon_policy_allows_request(policy, "b.test", 443, "GET", "/v1/x"));
    g_assert_false(cordon_policy_allows_request(policy, "b.test", 443, "POST", "/v1/x"));
    g_assert_cmpint(cordon_policy_route(policy, "a.test", 443, NULL), ==, CORDON_ROUTE_HTTP);
    g_assert_cmpint(cordon_policy_route(policy, "a.test", 22, NULL), ==, CORDON_ROUTE_TCP);
    g_assert_false(cordon_policy_set(policy, "secret", "C@*.test", NULL));
    g_assert_false(cordon_policy_set(policy, "env", "A=copy", NULL));
}

static void test_a_denial_beats_every_grant(void)
{
    g_autoptr(CordonPolicy) given =
        POLICY("allow", "*.a.test", "allow", "tcp:x.a.test:22", "secret", "K@x.a.test:8443",
               "allow", "tcp:*.a.test:443", "deny", "X.a.test", "deny", "*.y.a.test", "deny",
               "z.a.test:80", "deny", "DELETE api.a.test");
    g_autoptr(json_t) stored = cordon_policy_to_json(given);
    g_autoptr(CordonPolicy) policy = cordon_policy_from_json(stored, NULL);
    static const struct {
        const char *host;
        guint16 port;
        CordonRoute route;
    } cases[] = {
        { "x.a.test", 443 },
        { "x.a.test", 22 },
        { "x.a.test", 8443 },
        { "b.y.a.test", 80 },
        { "z.a.test", 80 },
        { "y.a.test", 80, CORDON_ROUTE_HTTP },
        { "z.a.test", 443, CORDON_ROUTE_TCP },
        { "api.a.test", 443, CORDON_ROUTE_HTTP },
    };

    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(cordon_policy_route(policy, cases[i].host, cases[i].port, NULL), ==,
                        cases[i].route);
    g_assert_false(cordon_policy_allows_name(policy, "x.a.test"));
    g_assert_true(cordon_policy_allows_name(policy, "z.a.test"));
    g_assert_false(cordon_policy_allows_request(policy, "x.a.test", 443, "GET", "/"));
    g_assert_false(cordon_policy_allows_request(policy, "api.a.test", 443, "DELETE", "/"));
    g_assert_true(cordon_policy_allows_request(policy, "api.a.test", 443, "POST", "/"));
    g_assert_false(cordon_policy_set(policy, "allow", "GET x.a.test", NULL));
    g_assert_true(cordon_policy_set(policy, "allow", "b.test", NULL));

    g_ptr_array_add(policy->prepare.allow, g_strdup("x.a.test"));
    g_ptr_array_add(policy->prepare.allow, g_strdup("w.a.test"));
    g_autoptr(CordonPolicy) steps = cordon_policy_for_steps(policy, &policy->prepare, NULL);
    g_assert_false(cordon_policy_allows_name(steps, "x.a.test"));
    g_assert_true(cordon_policy_allows_name(steps, "w.a.test"));
}

static void test_a_denied_path_has_no_other_spelling(void)
{
    g_autoptr(CordonPolicy) policy =
        POLICY("allow", "a.test", "deny", "GET a.test/admin", "deny", "a.test/users/*/keys/*");
    static const char *const denied[] = {
        "/admin",   "/admin/",     "/admin/x",      "/admin?x",        "/ADMIN",
        "//admin",  "/%61dmin",    "/%2561dmin",    "/admin;x",        "/admin.",
        "/./admin", "/x/../admin", "/users/u/keys", "/users/u/keys/1", "/users//u/Keys/1",
    };
    static const char *const granted[] = { "/", "/administer", "/x/admin", "/x?/admin",
                                           "/users/u" };

    for (gsize i = 0; i < G_N_ELEMENTS(denied); i++) {
        if (cordon_policy_allows_request(policy, "a.test", 443, "GET", denied[i]))
            g_test_fail_printf("%s is granted", denied[i]);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(granted); i++)
        g_assert_true(cordon_policy_allows_request(policy, "a.test", 443, "GET", granted[i]));
    g_assert_false(cordon_policy_allows_request(policy, "a.test", 443, "HEAD", "/admin"));
    g_assert_false(cordon_policy_allows_request(policy, "a.test", 443, "WEBSOCKET", "/admin"));
    g_assert_true(cordon_policy_allows_request(policy, "a.test", 443, "POST", "/admin"));
}

static struct sockaddr_storage address_of(const char *text)
{
    struct sockaddr_storage address = { 0 };
    struct addrinfo *found;

    g_assert_cmpint(
        getaddrinfo(text, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found), ==, 0);
    memcpy(&address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return address;
}

static gboolean may_dial(const char *text, CordonGrant grant)
{
    const struct sockaddr_storage own[] = { address_of("203.0.113.9"), address_of("2001:db8::9"),
                                            address_of("192.168.1.9") };
    struct sockaddr_storage address = address_of(text);

    return cordon_address_check((struct sockaddr *)&address, grant, own, G_N_ELEMENTS(own), NULL);
}

static void test_addresses_need_the_right_grant(void)
{
    static const char *const needs[] = {
        [CORDON_GRANT_WILDCARD] = "203.0.113.8 172.15.255.255 172.32.0.0 100.128.0.0 2001:db8::8 "
                                  "::ffff:203.0.113.8 64:ff9b::203.0.113.8",
        [CORDON_GRANT_EXACT] = "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.8 100.64.0.1 fc00::1 "
                               "fdff::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::",
        [CORDON_GRANT_PINNED] =
            "127.0.0.1 127.255.0.1 0.0.0.0 169.254.7.7 224.0.0.1 255.255.255.255 "
            ":: ::1 fe80::1 febf::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 "
            "::ffff:169.254.7.7 64:ff9b::127.0.0.1 2002:7f00:1:: 203.0.113.9 "
            "::ffff:203.0.113.9 2001:db8::9 192.168.1.9",
    };

    for (CordonGrant needed = CORDON_GRANT_WILDCARD; needed <= CORDON_GRANT_PINNED; needed++) {
        g_auto(GStrv) addresses = g_strsplit(needs[needed], " ", -1);

        for (gsize i = 0; addresses[i]; i++) {
            if (!may_dial(addresses[i], needed) || may_dial(addresses[i], needed - 1))
                g_test_fail_printf("%s is misjudged", addresses[i]);
        }
    }
}

static void test_a_name_that_changes_its_answer_gains_nothing(void)
{
    g_autoptr(CordonPolicy) policy =
        POLICY("allow", "*.test", "resolve", "pinned.test:443=127.0.0.1:8443", "resolve",
               "other.example:443=127.0.0.1:8443");
    CordonGrant grant;

    cordon_policy_route(policy, "fickle.test", 443, &grant);
    g_assert_true(may_dial("203.0.113.8", grant));
    g_assert_false(may_dial("127.0.0.1", grant));
    g_assert_false(may_dial("10.0.0.1", grant));
    g_assert_true(may_dial("203.0.113.7", grant));
    cordon_policy_route(policy, "pinned.test", 443, &grant);
    g_assert_true(may_dial("127.0.0.1", grant));
    cordon_policy_route(policy, "pinned.test", 80, &grant);
    g_assert_false(may_dial("127.0.0.1", grant));
    g_assert_cmpint(cordon_policy_route(policy, "other.example", 443, NULL), ==,
                    CORDON_ROUTE_REFUSED);
}

static void test_units(void)
{
    static const char *const bad[] = { "",   "G",   "-1G",       "1,5G", "1.000",
                                       "4X", "1e3", "99999999T", "1h30" };
    guint64 value;

    g_assert_true(cordon_size_parse("1.5 GiB", &value, NULL) && value == 3u << 29);
    g_assert_true(cordon_size_parse("512m", &value, NULL) && value == 512u << 20);
    g_assert_true(cordon_duration_parse("1h30m", &value, NULL) && value == 5400);
    g_assert_true(cordon_duration_parse("90", &value, NULL) && value == 90);
    for (gsize i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(cordon_size_parse(bad[i], &value, NULL) ||
                       cordon_duration_parse(bad[i], &value, NULL));
}

static void test_json_keeps_everything_and_steps_keep_little(void)
{
    g_autoptr(CordonPolicy) policy =
        POLICY("memory", "3G", "env", "A=\xff\\x", "secret", "K@a.test:8443", "resolve",
               "a.test:8443=[::1]:9", "publish", "8080:80", "host-port", "5432", "continue", "",
               "local-model", "m", "model-key", "MK", "apply", "true", "hide", "*.key");
    g_autoptr(json_t) stored = cordon_policy_to_json(policy);
    g_autoptr(CordonPolicy) loaded = cordon_policy_from_json(stored, NULL);
    g_autoptr(json_t) again = cordon_policy_to_json(loaded);

    g_assert_true(json_equal(stored, again));
    g_assert_cmpstr(loaded->env->pdata[0], ==, "A=\xff\\x");
    g_assert_true(loaded->continue_run && loaded->apply && loaded->memory == 3u << 30);
    json_object_set_new(stored, "version", json_integer(2));
    g_assert_null(cordon_policy_from_json(stored, NULL));

    g_ptr_array_add(policy->prepare.allow, g_strdup("mirror.test"));
    g_autoptr(CordonPolicy) steps = cordon_policy_for_steps(policy, &policy->prepare, NULL);
    g_assert_true(cordon_policy_allows_name(steps, "mirror.test"));
    g_assert_false(cordon_policy_allows_name(steps, "a.test"));
    g_assert_cmpuint(steps->secrets->len + steps->env->len + steps->host_ports->len +
                         steps->local_models->len,
                     ==, 0);
    g_assert_cmpuint(steps->hide->len, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rule/spelling", test_rules_have_one_spelling);
    g_test_add_func("/rule/errors", test_bad_rules_name_the_cause);
    g_test_add_func("/rule/names", test_names_and_ports_match_exactly);
    g_test_add_func("/rule/paths", test_paths_cannot_be_left);
    g_test_add_func("/deny/hosts", test_a_denial_beats_every_grant);
    g_test_add_func("/deny/paths", test_a_denied_path_has_no_other_spelling);
    g_test_add_func("/preset/github", test_github_fetches_but_does_not_push);
    g_test_add_func("/secret/grant", test_secret_grants_its_host_unless_a_rule_names_it);
    g_test_add_func("/address/ranges", test_addresses_need_the_right_grant);
    g_test_add_func("/address/rebinding", test_a_name_that_changes_its_answer_gains_nothing);
    g_test_add_func("/policy/units", test_units);
    g_test_add_func("/policy/json", test_json_keeps_everything_and_steps_keep_little);
    return g_test_run();
}
