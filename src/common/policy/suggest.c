#include "policy/suggest.h"

#include "base/json.h"

typedef struct {
    const char *host;
    guint16 port;
    const char *method, *target;
} Refused;

typedef enum {
    FIT_NONE,
    FIT_HOST,
    FIT_PATH
} Fit;

static gboolean covers(const json_t *rules, const Refused *refused)
{
    const json_t *text;
    gsize i;

    json_array_foreach (rules, i, text) {
        g_autoptr(CordonRule) rule = cordon_rule_parse(json_string_value(text), NULL);

        if (rule && cordon_rule_matches_endpoint(rule, refused->host, refused->port) &&
            (refused->method ? cordon_rule_matches_request(rule, refused->method, refused->target)
                             : !rule->path))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_rule(gconstpointer rule, gconstpointer text)
{
    return g_str_equal(((const CordonRule *)rule)->text, text);
}

static gboolean would_add_to(const CordonPolicy *policy, const json_t *rules)
{
    const json_t *text;
    gsize i;

    json_array_foreach (rules, i, text) {
        if (!g_ptr_array_find_with_equal_func(policy->rules, json_string_value(text), is_rule,
                                              NULL))
            return TRUE;
    }
    return FALSE;
}

static Fit judge_fit(const CordonPolicy *policy, const json_t *preset, const Refused *refused)
{
    const json_t *grants = json_object_get(preset, "grants");

    /* A tool that still asks the public registry after that has no setting for a mirror. */
    if (!would_add_to(policy, grants))
        return FIT_NONE;
    if (covers(json_object_get(preset, "places"), refused))
        return FIT_PATH;
    return covers(grants, refused) || covers(json_object_get(preset, "public"), refused) ? FIT_HOST
                                                                                         : FIT_NONE;
}

char *cordon_suggest_grant(const CordonPolicy *policy, const json_t *presets, const char *host,
                           guint16 port, const char *method, const char *target)
{
    const Refused refused = { host, port, method, target };
    const json_t *preset, *best = NULL;
    Fit best_fit = FIT_NONE;
    gsize i;

    json_array_foreach (presets, i, preset) {
        Fit fit = judge_fit(policy, preset, &refused);

        if (fit > best_fit) {
            best = preset;
            best_fit = fit;
        }
    }
    if (best)
        return g_strconcat("@", cordon_json_string(best, "name"), NULL);
    if (cordon_policy_route(policy, host, port, NULL) == CORDON_ROUTE_REFUSED)
        return cordon_rule_suggest(host, port, FALSE, NULL, NULL);
    return cordon_rule_suggest(host, port, FALSE, method, target);
}
