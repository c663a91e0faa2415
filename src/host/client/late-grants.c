#include "client/late-grants.h"

#include "base/file.h"
#include "base/notice.h"
#include "base/process.h"
#include "control/trusted-cas.h"
#include "policy/presets.h"

#include <string.h>

enum {
    CONFIG_MAX = 64 * 1024
};

static char *downloads_in(const char *text)
{
    g_autoptr(json_t) config = text != NULL ? json_loads(text, 0, NULL) : NULL;

    return g_strdup(cordon_json_string(config, "dl"));
}

static void add_route(GStrvBuilder *argv, const CordonPolicy *policy, const CordonMirror *mirror)
{
    const CordonResolve *to = cordon_policy_find_resolve(policy, mirror->host, mirror->port);

    if (to == NULL)
        return;

    g_autofree char *place = g_strdup_printf(strchr(to->address, ':') ? "::[%s]:%u" : "::%s:%u",
                                             to->address, to->address_port);
    g_strv_builder_add_many(argv, "--connect-to", place, "--noproxy", "*", NULL);
}

/* The request that the user's own Cargo would make, but with no login, and following nothing. */
static char *ask_mirror(const CordonPolicy *policy, const CordonMirror *mirror, GError **error)
{
    g_autoptr(json_t) trust = cordon_trusted_cas_settings();
    cordon_autofd int cas = cordon_trusted_cas_open(trust, policy->upstream_cas, error);
    g_autofree char *url = g_build_path("/", mirror->url, "config.json", NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    if (cas < 0)
        return NULL;
    g_strv_builder_add_many(words, "curl", "--disable", "--silent", "--show-error", "--fail",
                            "--globoff", "--max-time", "10", "--cacert", "/dev/fd/3", NULL);
    add_route(words, policy, mirror);
    g_strv_builder_add(words, url);

    g_auto(GStrv) argv = g_strv_builder_end(words);
    const CordonSpawn how = { .argv = (const char *const *)argv,
                              .dir = "/",
                              .fds = (const int[]){ -1, -1, -1, cas },
                              .n_fds = 4 };
    g_autoptr(GBytes) reply = cordon_run_checked(&how, CONFIG_MAX, error);
    return reply != NULL ? downloads_in(g_bytes_get_data(reply, NULL)) : NULL;
}

/* @template is a URL, in which Cargo fills in markers such as {crate}. */
static void grant_downloads(CordonPolicy *policy, const CordonMirror *mirror, const char *template)
{
    g_autofree char *start = g_strndup(template, strcspn(template, "{?"));
    g_autoptr(CordonMirrors) parsed = cordon_mirrors_new("cargo");
    /* With no "{" left, none of the host's variables is expanded. */
    const CordonMirror *place = cordon_mirrors_add(parsed, "Cargo", mirror->role, NULL, start);

    if (place == NULL)
        return;

    const char *path = cordon_mirror_url_path(place);
    g_autofree char *rule = cordon_mirror_rule(place, TRUE);
    g_autoptr(GError) error = NULL;

    if (!cordon_policy_allows_request(policy, place->host, place->port, "GET", path) &&
        !cordon_policy_denies(policy, place->host, place->port, "GET", path) &&
        !cordon_policy_set(policy, "allow", rule, &error))
        cordon_tell("@cargo leaves out the downloads of %s: %s", mirror->host, error->message);
}

/* Returns: whether the user's Cargo has kept the settings of a registry on that host. */
static gboolean follow_cached(CordonPolicy *policy, const CordonMirror *mirror)
{
    g_autofree char *home = cordon_mirrors_path("CARGO_HOME", ".cargo");
    g_autofree char *folder = g_build_filename(home, "registry/index", NULL);
    g_auto(GStrv) names = cordon_list_folder(folder, NULL);
    gboolean found = FALSE;

    /* Each is called HOST-HASH. */
    for (gsize i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *path = g_build_filename(folder, names[i], "config.json", NULL);
        g_autofree char *text = NULL, *template = NULL;

        if (g_str_has_prefix(names[i], mirror->host) &&
            strrchr(names[i], '-') == names[i] + strlen(mirror->host) &&
            g_file_get_contents(path, &text, NULL, NULL) && (template = downloads_in(text))) {
            grant_downloads(policy, mirror, template);
            found = TRUE;
        }
    }
    return found;
}

static void follow_cargo(CordonPolicy *policy, const CordonMirror *mirror)
{
    g_autoptr(GError) error = NULL;

    if (cordon_policy_route(policy, mirror->host, mirror->port, NULL) != CORDON_ROUTE_HTTP ||
        follow_cached(policy, mirror))
        return;

    g_autofree char *template = ask_mirror(policy, mirror, &error);
    if (template != NULL)
        grant_downloads(policy, mirror, template);
    else
        cordon_tell("@cargo cannot tell where %s keeps its downloads, so they may be refused: %s",
                    mirror->host, error != NULL ? error->message : "its config.json has no `dl`");
}

gboolean cordon_late_grants_add(CordonPolicy *policy, const CordonPolicy *source, GError **error)
{
    for (guint i = 0; i < source->mirrors->len; i++) {
        const CordonMirrors *mirrors = source->mirrors->pdata[i];

        if (!cordon_presets_grant_again(policy, mirrors, error))
            return FALSE;
        for (guint j = 0; g_str_equal(mirrors->tool, "cargo") && j < mirrors->list->len; j++)
            follow_cargo(policy, mirrors->list->pdata[j]);
    }
    return TRUE;
}
