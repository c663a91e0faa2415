#include "policy/presets.h"
#include "policy/mirrors.h"
#include "policy/policy-private.h"
#include "policy/recorded.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

typedef struct {
    const char *name;
    const char *fallback; /* the registry when the user has no mirror */
    const char *rules[8]; /* granted in either case */
    /* The same two, where the default image has noted them: names of tools. */
    const char *recorded_fallback, *recorded;
    const char *guesses[8]; /* what else people expect it to be called */
} Preset;

static const Preset presets[] = {
    { .name = "apt", .recorded = "apt" },
    { .name = "npm",
      .recorded_fallback = "npm",
      .recorded = "yarn",
      .guesses = { "pnpm", "yarn", "bun", "node" } },
    { .name = "maven", .recorded_fallback = "maven", .guesses = { "gradle", "mvn", "java" } },
    { .name = "pip",
      .guesses = { "uv", "pypi", "pipx", "poetry", "pdm", "pipenv", "python" },
      /* Lock files name the public files, whichever index is used. */
      .fallback = "GET pypi.org",
      .rules = { "GET files.pythonhosted.org" } },
    { .name = "cargo",
      .guesses = { "crates", "rust" },
      .rules = { "GET index.crates.io", "GET static.crates.io" } },
    { .name = "go",
      .guesses = { "golang" },
      .fallback = "GET proxy.golang.org",
      .rules = { "GET sum.golang.org", "GET storage.googleapis.com/proxy-golang-org-prod/*" } },
    { .name = "github",
      .rules = { "GET github.com", CORDON_RULE_GITHUB_FETCH, "GET codeload.github.com",
                 "GET raw.githubusercontent.com", "GET objects.githubusercontent.com",
                 "GET release-assets.githubusercontent.com" } },
};

/* A mirror at an address, or on this machine, has no rule. */
static void add_mirror_rules(GPtrArray *rules, const CordonMirrors *mirrors)
{
    for (guint i = 0; i < mirrors->list->len; i++) {
        g_autofree char *text = cordon_mirror_rule(mirrors->list->pdata[i], FALSE);
        g_autoptr(CordonRule) rule = cordon_rule_parse(text, NULL);

        if (rule)
            g_ptr_array_add(rules, g_steal_pointer(&text));
    }
}

static void add_recorded_rules(GPtrArray *rules, const char *tool)
{
    g_auto(GStrv) urls = tool ? cordon_recorded_registries(tool) : NULL;

    for (gsize i = 0; urls && urls[i]; i++) {
        g_autoptr(CordonMirrors) one = cordon_mirrors_new(tool);

        cordon_mirrors_add(one, tool, CORDON_MIRROR_MAIN, NULL, urls[i]);
        add_mirror_rules(rules, one);
    }
}

static void add_public_rules(GPtrArray *rules, const Preset *preset)
{
    if (preset->fallback)
        g_ptr_array_add(rules, g_strdup(preset->fallback));
    add_recorded_rules(rules, preset->recorded_fallback);
}

static GPtrArray *list_rules(const Preset *preset, const CordonMirrors *mirrors)
{
    GPtrArray *rules = g_ptr_array_new_null_terminated(1, g_free, TRUE);

    add_mirror_rules(rules, mirrors);
    if (!cordon_mirrors_main(mirrors, NULL))
        add_public_rules(rules, preset);
    add_recorded_rules(rules, preset->recorded);
    for (gsize i = 0; preset->rules[i]; i++)
        g_ptr_array_add(rules, g_strdup(preset->rules[i]));
    return rules;
}

static gboolean grant(CordonPolicy *policy, const Preset *preset, const CordonMirrors *mirrors,
                      GError **error)
{
    g_autoptr(GPtrArray) rules = list_rules(preset, mirrors);
    g_auto(GStrv) variables = cordon_mirrors_variables(mirrors);

    for (guint i = 0; i < rules->len; i++) {
        if (!cordon_policy_add_rule(policy, rules->pdata[i], error))
            return FALSE;
    }
    for (gsize i = 0; variables[i]; i++) {
        g_auto(GStrv) sides = g_strsplit(variables[i], "=", 2);

        cordon_policy_put_env(policy, sides[0], sides[1], FALSE);
    }
    return TRUE;
}

static void explain_public(CordonPolicy *policy, const Preset *preset)
{
    const char *tool = preset->recorded_fallback ? preset->recorded_fallback : preset->recorded;
    g_auto(GStrv) urls = tool ? cordon_recorded_registries(tool) : NULL;

    if (tool && !urls)
        cordon_policy_notice(policy, "@%s will name its registry once the default image is built",
                             preset->name);
    else if (preset->recorded_fallback && !urls[0])
        cordon_policy_notice(policy,
                             "@%s knows no registry: no mirror is configured here, and the default "
                             "image has not noted one; run `cordon image update`",
                             preset->name);
}

static const Preset *find(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (g_ascii_strcasecmp(presets[i].name, name) == 0)
            return &presets[i];
    }
    return NULL;
}

static gboolean fail_unknown(const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    g_autofree char *shown = cordon_text_escape(name);

    g_autofree char *lower = g_ascii_strdown(name, -1);

    for (gsize i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (g_strv_contains(presets[i].guesses, lower))
            return cordon_fail(error, "no preset is called @%s; write @%s, which serves it", shown,
                               presets[i].name);
        g_string_append_printf(known, " @%s", presets[i].name);
    }
    return cordon_fail(error, "no preset is called @%s; give one per rule, of:%s", shown,
                       known->str);
}

gboolean cordon_preset_check_spelling(const char *rule, GError **error)
{
    if (rule[0] == '@')
        return find(rule + 1) || fail_unknown(rule + 1, error);

    const Preset *preset = find(rule);
    return !preset ||
           cordon_fail(error, "write @%s for the preset, or https://%s for a host of that name",
                       preset->name, preset->name);
}

GStrv cordon_preset_names(void)
{
    GStrv names = g_new0(char *, G_N_ELEMENTS(presets) + 1);

    for (gsize i = 0; i < G_N_ELEMENTS(presets); i++)
        names[i] = g_strconcat("@", presets[i].name, NULL);
    return names;
}

gboolean cordon_policy_add_preset(CordonPolicy *policy, const char *name, GError **error)
{
    const Preset *preset = find(name);

    if (!preset)
        return fail_unknown(name, error);
    for (guint i = 0; i < policy->mirrors->len; i++) {
        if (g_str_equal(((CordonMirrors *)policy->mirrors->pdata[i])->tool, preset->name))
            return TRUE;
    }

    CordonMirrors *mirrors = cordon_mirrors_find(preset->name);
    g_ptr_array_add(policy->mirrors, mirrors);
    for (guint i = 0; i < mirrors->notes->len; i++)
        cordon_policy_notice(policy, "@%s leaves out %s", preset->name,
                             (const char *)mirrors->notes->pdata[i]);
    if (mirrors->list->len == 0)
        explain_public(policy, preset);
    return grant(policy, preset, mirrors, error);
}

gboolean cordon_presets_grant_again(CordonPolicy *policy, const CordonMirrors *mirrors,
                                    GError **error)
{
    return grant(policy, find(mirrors->tool), mirrors, error);
}

/* Returns: rules for just the paths of @mirrors, by which those that share a host are told apart.
 */
static json_t *list_places(const CordonMirrors *mirrors)
{
    json_t *places = json_array();

    for (guint i = 0; i < mirrors->list->len; i++) {
        g_autofree char *rule = cordon_mirror_rule(mirrors->list->pdata[i], TRUE);

        json_array_append_new(places, json_string(rule));
    }
    return places;
}

json_t *cordon_presets_describe(void)
{
    json_t *all = json_array();

    for (gsize i = 0; i < G_N_ELEMENTS(presets); i++) {
        const Preset *preset = &presets[i];
        /* Asking apt would slow every start, and a guest's apt has the image's sources. */
        g_autoptr(CordonMirrors) mirrors = g_str_equal(preset->name, "apt")
                                               ? cordon_mirrors_new(preset->name)
                                               : cordon_mirrors_find(preset->name);
        g_autoptr(GPtrArray) grants = list_rules(preset, mirrors);
        g_autoptr(GPtrArray) public = g_ptr_array_new_null_terminated(1, g_free, TRUE);

        add_public_rules(public, preset);
        json_array_append_new(
            all, json_pack("{ss so so so}", "name", preset->name, "grants",
                           cordon_json_from_strv((const char *const *)grants->pdata), "public",
                           cordon_json_from_strv((const char *const *)public->pdata), "places",
                           list_places(mirrors)));
    }
    return all;
}
