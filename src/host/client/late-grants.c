#include "client/late-grants.h"

#include "base/dirs.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/process.h"
#include "control/trusted-cas.h"
#include "policy/presets.h"

#include <string.h>

enum {
    CONFIG_MAX = 64 * 1024,
    ANSWER_VERSION = 1,
    FRESH_SECONDS = 24 * 60 * 60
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
                            "--globoff", "--connect-timeout", "3", "--max-time", "10", "--cacert",
                            "/dev/fd/3", NULL);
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

    /* A marker within the host's name would leave the name of some other host. */
    if (place == NULL || g_regex_match_simple("^[^/]*//[^/]*\\{", template, G_REGEX_RAW, 0))
        return;

    const char *path = cordon_mirror_url_path(place);
    g_autofree char *rule = cordon_mirror_rule(place, TRUE);
    g_autoptr(GError) error = NULL;

    if (!cordon_policy_allows_request(policy, place->host, place->port, "GET", path) &&
        !cordon_policy_denies(policy, place->host, place->port, "GET", path) &&
        !cordon_policy_set(policy, "allow", rule, &error))
        cordon_tell("@cargo leaves out the downloads of %s: %s", mirror->host, error->message);
}

/*
 * Cargo's own cache will not do: it tells registries apart by host alone, and holds those that any
 * project has named.
 */
static char *answer_path(const CordonPolicy *policy, const CordonMirror *mirror)
{
    const CordonResolve *to = cordon_policy_find_resolve(policy, mirror->host, mirror->port);
    g_autofree char *server =
        to != NULL ? g_strdup_printf("%s %s %u", mirror->url, to->address, to->address_port)
                   : g_strdup(mirror->url);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, server, -1);

    return cordon_dir_path(CORDON_DIR_CACHE, "cargo", name, NULL);
}

static json_int_t now(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

static void keep_answer(const char *path, const char *template)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(json_t) answer = json_pack("{ss sI}", "dl", template, "asked", now());

    if (cordon_make_dir(folder, NULL))
        cordon_json_save(path, answer, ANSWER_VERSION, NULL);
}

/* Returns: (nullable): its `dl`. An old answer stands for another day if no new one comes. */
static char *find_downloads(const CordonPolicy *policy, const CordonMirror *mirror,
                            gboolean may_ask)
{
    g_autofree char *path = answer_path(policy, mirror);
    g_autoptr(json_t) kept = cordon_json_load(path, ANSWER_VERSION, NULL);
    const char *known = cordon_json_string(kept, "dl");
    json_int_t asked = json_integer_value(json_object_get(kept, "asked"));

    if (!may_ask || (known != NULL && asked > now() - FRESH_SECONDS))
        return g_strdup(known);

    g_autoptr(GError) error = NULL;
    char *template = ask_mirror(policy, mirror, &error);

    if (template == NULL)
        template = g_strdup(known);
    if (template != NULL)
        keep_answer(path, template);
    else
        cordon_tell("@cargo cannot tell where %s keeps its downloads, so they may be refused: %s",
                    mirror->host, error != NULL ? error->message : "its config.json has no `dl`");
    return template;
}

/* The host asks only what the guest could. Without TLS, anyone on the way could name a host. */
static gboolean is_followed(const CordonPolicy *policy, const CordonMirror *mirror)
{
    g_autofree char *path = g_build_path("/", cordon_mirror_url_path(mirror), "config.json", NULL);

    return mirror->tls &&
           cordon_policy_allows_request(policy, mirror->host, mirror->port, "GET", path);
}

static void follow_cargo(CordonPolicy *policy, const CordonMirror *mirror, gboolean may_ask)
{
    g_autofree char *template =
        is_followed(policy, mirror) ? find_downloads(policy, mirror, may_ask) : NULL;

    if (template != NULL)
        grant_downloads(policy, mirror, template);
}

static gboolean add(CordonPolicy *policy, const CordonPolicy *source, gboolean may_ask,
                    GError **error)
{
    for (guint i = 0; i < source->mirrors->len; i++) {
        const CordonMirrors *mirrors = source->mirrors->pdata[i];

        if (!cordon_presets_grant_again(policy, mirrors, error))
            return FALSE;
        for (guint j = 0; g_str_equal(mirrors->tool, "cargo") && j < mirrors->list->len; j++)
            follow_cargo(policy, mirrors->list->pdata[j], may_ask);
    }
    return TRUE;
}

gboolean cordon_late_grants_add(CordonPolicy *policy, const CordonPolicy *source, GError **error)
{
    return add(policy, source, TRUE, error);
}

gboolean cordon_late_grants_add_known(CordonPolicy *policy, const CordonPolicy *source)
{
    return add(policy, source, FALSE, NULL);
}
