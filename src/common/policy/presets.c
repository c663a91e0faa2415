#include "policy/presets.h"
#include "policy/mirrors.h"
#include "policy/policy-private.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

typedef struct {
    const char *name;
    const char *variable; /* tells the guest's tool about the user's mirror */
    const char *fallback; /* the registry when the user has no mirror */
    const char *rules[8]; /* granted in either case */
} Preset;

static const Preset presets[] = {
    { .name = "apt" },
    { .name = "npm", .variable = "npm_config_registry" },
    { .name = "pip",
      .variable = "PIP_INDEX_URL",
      .fallback = "GET pypi.org",
      .rules = { "GET files.pythonhosted.org" } },
    /* No variable replaces crates.io, so a guest may use either it or the mirror. */
    { .name = "cargo", .rules = { "GET index.crates.io", "GET static.crates.io" } },
    { .name = "go",
      .variable = "GOPROXY",
      .fallback = "GET proxy.golang.org",
      .rules = { "GET sum.golang.org", "GET storage.googleapis.com/proxy-golang-org-prod/*" } },
    { .name = "github",
      .rules = { "GET github.com", CORDON_RULE_GITHUB_FETCH, "GET codeload.github.com",
                 "GET raw.githubusercontent.com", "GET objects.githubusercontent.com",
                 "GET release-assets.githubusercontent.com" } },
};

/* Returns: the URL for the guest, or NULL if the mirror cannot be granted. */
static char *grant_mirror(CordonPolicy *policy, const Preset *preset, const char *url)
{
    g_autoptr(GUri) uri =
        g_uri_parse(url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_SCHEME_NORMALIZE, NULL);

    if (!uri || !g_uri_get_host(uri) || !g_str_has_prefix(g_uri_get_scheme(uri), "http"))
        return NULL;

    const char *host = g_uri_get_host(uri);
    int port = g_uri_get_port(uri);
    gboolean usual = port == 80 || port == 443 || port < 0;
    g_autofree char *rule =
        usual ? g_strdup_printf("GET %s", host) : g_strdup_printf("GET %s:%d", host, port);
    if (!cordon_policy_add_rule(policy, rule, NULL)) {
        cordon_policy_notice(policy,
                             "@%s leaves out the mirror at %s; give it a name with "
                             "--allow and --resolve, or use --host-port",
                             preset->name, host);
        return NULL;
    }
    if (g_uri_get_userinfo(uri))
        cordon_policy_notice(policy,
                             "@%s keeps the password for %s on the host; to use it, pass "
                             "--secret VAR@%s",
                             preset->name, host, host);
    return g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO | G_URI_HIDE_QUERY);
}

static void tell_guest(CordonPolicy *policy, const Preset *preset, char **urls)
{
    gboolean go = g_str_equal(preset->name, "go");
    g_autofree char *list = g_strjoinv(go ? "," : " ", go ? urls : urls + 1);

    cordon_policy_put_env(policy, preset->variable, go ? list : urls[0], FALSE);
    if (g_str_equal(preset->name, "pip") && *list)
        cordon_policy_put_env(policy, "PIP_EXTRA_INDEX_URL", list, FALSE);
    /* An audit is a POST, which would be refused on every install. */
    if (g_str_equal(preset->name, "npm"))
        cordon_policy_put_env(policy, "npm_config_audit", "false", FALSE);
}

static gboolean expand(CordonPolicy *policy, const Preset *preset, GError **error)
{
    g_auto(GStrv) mirrors = cordon_mirrors_find(preset->name);
    g_autoptr(GPtrArray) urls = g_ptr_array_new_null_terminated(1, g_free, TRUE);

    for (gsize i = 0; mirrors[i]; i++) {
        char *url = grant_mirror(policy, preset, mirrors[i]);

        if (url)
            g_ptr_array_add(urls, url);
    }
    if (urls->len > 0 && preset->variable)
        tell_guest(policy, preset, (char **)urls->pdata);
    if (!mirrors[0] && preset->fallback && !cordon_policy_add_rule(policy, preset->fallback, error))
        return FALSE;
    if (!mirrors[0] && !preset->rules[0])
        cordon_policy_notice(policy,
                             "@%s grants nothing: no %s registry is configured here, and "
                             "the default image is not built yet (cordon image build)",
                             preset->name, preset->name);
    for (gsize i = 0; preset->rules[i]; i++) {
        if (!cordon_policy_add_rule(policy, preset->rules[i], error))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_policy_add_preset(CordonPolicy *policy, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(presets); i++) {
        if (g_ascii_strcasecmp(presets[i].name, name) == 0)
            return expand(policy, &presets[i], error);
        g_string_append_printf(known, " @%s", presets[i].name);
    }

    g_autofree char *shown = cordon_text_escape(name);
    return cordon_fail(error, "no preset is called @%s; give one per rule, of:%s", shown,
                       known->str);
}

GStrv cordon_preset_names(void)
{
    GStrv names = g_new0(char *, G_N_ELEMENTS(presets) + 1);

    for (gsize i = 0; i < G_N_ELEMENTS(presets); i++)
        names[i] = g_strconcat("@", presets[i].name, NULL);
    return names;
}
