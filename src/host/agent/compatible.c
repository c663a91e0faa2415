/*
 * A URL comes from cordon's own settings, else from the agent's, else from the environment. Once
 * one is named, a fault in it ends the run: to go on would send its key to the usual provider.
 */
#include "agent/compatible.h"

#include "base/error.h"

#include <string.h>

static CordonBaseUrl *parse_url(const CordonAccess *access, const char *text, GError **error)
{
    const CordonApi *api = cordon_api_of(access);
    const char *const *paths =
        access->paths[0] != NULL ? (const char *const *)access->paths : api->paths;
    g_autoptr(CordonBaseUrl) url = cordon_base_url_parse(text, error);

    if (url != NULL && api->version != NULL && g_str_has_suffix(url->prefix, api->version)) {
        url->prefix[strlen(url->prefix) - strlen(api->version)] = '\0';
        url->text[strlen(url->text) - strlen(api->version)] = '\0';
    }
    for (; url != NULL && *paths != NULL; paths++) {
        if (!cordon_base_url_add_call(url, *paths, error))
            return NULL;
    }
    return g_steal_pointer(&url);
}

static CordonCompatible *begin(const CordonAccess *access, const char *origin, const char *text,
                               GError **error)
{
    CordonBaseUrl *url = parse_url(access, text, error);

    if (url == NULL) {
        g_prefix_error(error, "%s: ", origin);
        return NULL;
    }

    CordonCompatible found = { access, g_strdup(origin), url };
    return g_memdup2(&found, sizeof found);
}

/* The state of a search through one of the profile's `compatible`. */
typedef struct {
    const CordonProfile *profile;
    const CordonPolicy *policy;
    const char *key;
    const CordonAccess *access;
    GPtrArray *entries;
    CordonCompatible *found;
    gboolean doubtful; /* a guest could have written its URL */
} Search;

typedef gboolean (*LookFunc)(Search *search, GError **error);

static gboolean take_url(Search *search, const char *origin, const char *url, GError **error)
{
    search->found = begin(search->access, origin, url, error);
    if (search->found != NULL)
        search->found->places =
            cordon_key_places_usual(cordon_api_of(search->access), search->profile, search->entries,
                                    url, search->found->url->host);
    return search->found != NULL;
}

static gboolean take_entry(Search *search, const CordonProviderEntry *entry, GError **error)
{
    search->doubtful = cordon_provider_is_doubtful(entry, entry->source->url);

    const char *path = search->doubtful ? entry->doubtful_path : entry->path;
    if (!cordon_provider_has_star(entry))
        return take_url(search, path != NULL ? path : entry->source->url,
                        cordon_provider_url(entry), error);
    search->found = begin(search->access, path, cordon_provider_url(entry), error);
    if (search->found == NULL)
        return FALSE;
    search->found->url->name = g_strdup(entry->name);
    search->found->places = cordon_key_places_own(cordon_api_of(search->access), entry);
    return TRUE;
}

static gboolean look_in_policy(Search *search, GError **error)
{
    const CordonPolicy *policy = search->policy;

    if (g_strcmp0(search->access->api, "anthropic") == 0 && policy->anthropic_base_url != NULL)
        return take_url(search, "anthropic-base-url", policy->anthropic_base_url, error);
    if (g_strcmp0(search->access->api, "openai") == 0 && policy->openai_base_url != NULL)
        return take_url(search, "openai-base-url", policy->openai_base_url, error);
    return TRUE;
}

static gboolean look_in_files(Search *search, GError **error)
{
    for (guint i = 0; i < search->entries->len; i++) {
        if (cordon_provider_url(search->entries->pdata[i]) != NULL)
            return take_entry(search, search->entries->pdata[i], error);
    }
    return TRUE;
}

/* These are often set for other programs, so they do not change which API the agent speaks. */
static gboolean look_in_environment(Search *search, GError **error)
{
    const CordonApi *api = cordon_api_of(search->access);

    for (gsize i = 0; !cordon_api_is_key_of_another(api, search->key) && api->urls[i] != NULL;
         i++) {
        if (cordon_provider_variable(api->urls[i]) != NULL)
            return take_url(search, api->urls[i], cordon_provider_variable(api->urls[i]), error);
    }
    return TRUE;
}

static gboolean look_for_any(Search *search, GError **error)
{
    for (guint i = 0; i < search->entries->len; i++) {
        CordonProviderEntry *entry = search->entries->pdata[i];
        json_t *all = entry->name == NULL ? cordon_provider_walk(entry, entry->source->url) : NULL,
               *provider;
        const char *name;

        json_object_foreach (all, name, provider) {
            g_free(entry->name);
            entry->name = g_strdup(name);
            if (cordon_provider_url(entry) != NULL)
                return take_entry(search, entry, error);
        }
    }
    return TRUE;
}

static gboolean look(Search *search, LookFunc where, GError **error)
{
    const GPtrArray *all = search->profile->compatible;

    for (guint i = 0; search->found == NULL && i < all->len; i++) {
        g_autoptr(GPtrArray) entries = cordon_provider_read_entries(search->profile, all->pdata[i],
                                                                    search->policy->project, error);

        search->access = all->pdata[i];
        search->entries = entries;
        if (entries == NULL || !where(search, error))
            return FALSE;
    }
    return TRUE;
}

/* Whether it only spells out where one of the profile's keys goes anyway. */
static gboolean is_usual(const CordonProfile *profile, const CordonCompatible *found)
{
    const CordonKeyPlace *best = found->places->pdata[0];
    const CordonApi *api = cordon_api_of(found->access);

    for (guint i = 0; found->url->tls && found->url->port == 443 && i < profile->keys->len; i++) {
        const CordonAccess *key = profile->keys->pdata[i];

        if (g_strv_contains((const char *const *)key->hosts, found->url->host) &&
            g_strv_contains(api->keys, key->variable) &&
            g_strcmp0(best->source.variable, key->variable) == 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean hand_over(Search *search, CordonCompatible **found, GError **error)
{
    g_autoptr(CordonCompatible) result = g_steal_pointer(&search->found);

    if (result != NULL && search->doubtful) {
        const char *api = result->access->api;

        return cordon_fail(error,
                           "%s names %s, but lies in a project, where a guest could have written "
                           "it; if your key is to go there, set %s-base-url in your config.yaml, "
                           "or keep the file outside your projects",
                           result->origin, result->url->text, api != NULL ? api : "openai");
    }
    *found = g_steal_pointer(&result);
    return TRUE;
}

gboolean cordon_compatible_find(const CordonProfile *profile, const CordonPolicy *policy,
                                const char *key, CordonCompatible **found, GError **error)
{
    Search search = { .profile = profile, .policy = policy, .key = key };

    if (!look(&search, look_in_policy, error) || !look(&search, look_in_files, error) ||
        !look(&search, look_in_environment, error))
        return FALSE;
    if (search.found != NULL && is_usual(profile, search.found))
        g_clear_pointer(&search.found, cordon_compatible_free);
    return hand_over(&search, found, error);
}

gboolean cordon_compatible_guess(const CordonProfile *profile, const CordonPolicy *policy,
                                 CordonCompatible **found, GError **error)
{
    Search search = { .profile = profile, .policy = policy };

    return look(&search, look_for_any, error) && hand_over(&search, found, error);
}

void cordon_compatible_free(CordonCompatible *found)
{
    g_free(found->origin);
    g_clear_pointer(&found->url, cordon_base_url_free);
    g_ptr_array_unref(found->places);
    g_free(found);
}
