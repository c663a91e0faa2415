/* Each input is tried as a settings file, and as a rule or pattern followed by a path. */
#include "policy/settings.h"

#include "base/json.h"
#include "base/wildcard.h"
#include "project/hide-slips.h"

#include <stdint.h>
#include <string.h>

static void check_round_trip(const CordonPolicy *policy)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) stored = cordon_policy_to_json(policy);
    g_autoptr(CordonPolicy) loaded = cordon_policy_from_json(stored, &error);

    g_assert_no_error(error);
    g_autoptr(json_t) again = cordon_policy_to_json(loaded);
    g_assert_true(json_equal(stored, again));
    g_free(cordon_policy_plan_text(policy, TRUE));
}

static void check_only_narrows(const CordonPolicy *policy)
{
    static const char *const harmless[] = {
        "version",    "hide",       "no-history",      "timeout", "max-requests",
        "max-upload", "max-tokens", "max-connections", "deny",    NULL,
    };
    g_autoptr(json_t) stored = cordon_policy_to_json(policy);
    const char *key;
    json_t *value;

    json_object_foreach (stored, key, value)
        g_assert_true(g_strv_contains(harmless, key));
    g_assert_true(policy->max_tokens > 0 && policy->max_tokens <= 1000);
}

static void try_file(const CordonYaml *settings, CordonAuthor author)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();

    policy->max_tokens = 1000;
    if (!cordon_policy_apply_file(policy, settings, author, FALSE, NULL))
        return;
    if (author == CORDON_AUTHOR_STRANGER)
        check_only_narrows(policy);
    if (author != CORDON_AUTHOR_USER)
        g_assert_cmpuint(policy->secrets->len + policy->host_ports->len, ==, 0);
    if (cordon_policy_settle(policy, NULL))
        check_round_trip(policy);
}

static void try_rule(const char *text, const char *target)
{
    g_autoptr(CordonRule) rule = cordon_rule_parse(text, NULL);

    if (!rule)
        return;

    g_autoptr(CordonRule) again = cordon_rule_parse(rule->text, NULL);
    g_assert_nonnull(again);
    g_assert_cmpstr(again->text, ==, rule->text);

    g_autofree char *path = g_strndup(target, strcspn(target, "?"));
    if (rule->path && cordon_rule_matches_request(rule, "GET", target))
        g_assert_true(!strstr(path, "/../") && !g_str_has_suffix(path, "/.."));

    /* What a rule would grant, it would deny. */
    if (cordon_rule_matches_request(rule, "GET", target))
        g_assert_true(cordon_rule_may_match_request(rule, "GET", target));

    g_autofree char *advice = cordon_rule_suggest("example.test", 443, FALSE, "POST", target);
    g_autoptr(CordonRule) advised = cordon_rule_parse(advice, NULL);
    g_assert_true(advised && cordon_rule_matches_request(advised, "POST", target));
}

static void try_pattern(const char *pattern, const char *path)
{
    g_autofree char *quoted = cordon_wildcard_quote(path);

    g_assert_true(cordon_wildcard_match(quoted, path));
    if (cordon_wildcard_match(pattern, path)) {
        g_assert_true(cordon_wildcard_cover(pattern, path));
        g_assert_cmpuint(cordon_wildcard_needs(pattern) & ~cordon_wildcard_has(path), ==, 0);
    }
    cordon_slip_find(pattern);
    cordon_slip_is_typo(pattern, path);
    g_strfreev(cordon_slip_split(pattern, ", "));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(CordonYaml) settings =
        cordon_yaml_parse("/cordon.yaml", (const char *)data, size, NULL);
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 3);

    /* With no program to find, the presets ask none. */
    g_setenv("PATH", "/nonexistent", TRUE);
    if (settings) {
        try_file(settings, CORDON_AUTHOR_STRANGER);
        try_file(settings, CORDON_AUTHOR_PROJECT);
        try_file(settings, CORDON_AUTHOR_USER);
    }
    if (lines[0]) {
        try_rule(lines[0], lines[1] ? lines[1] : "/");
        try_pattern(lines[0], lines[1] ? lines[1] : "a");
    }
    return 0;
}
