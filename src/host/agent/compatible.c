/*
 * A URL comes from cordon's own settings, else from the agent's, else from the environment. Once
 * one is named, a fault in it ends the run: to go on would send its key to the usual provider.
 *
 * In a profile, "providers.*.url" is a field of a settings file, and the star a provider's name.
 */
#include "agent/compatible.h"

#include "agent/authorship.h"
#include "agent/user-file.h"
#include "base/error.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

#define UNNAMED_KEY "CORDON_API_KEY"
#define REFERENCE "^(?|\\{env:(\\w+)\\}|\\$\\{(\\w+)\\}|\\$(\\w+))$"

typedef struct {
    const char *name;
    const char *urls[3], *keys[3]; /* variables */
    const char *paths[4];
    const char *version; /* what the paths begin with, and so is not wanted at the URL's end */
} Api;

static const Api apis[] = {
    { "anthropic",
      { "ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE" },
      { "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY" },
      { "/v1/messages", "/v1/messages/count_tokens" },
      "/v1" },
    { "openai",
      { "OPENAI_BASE_URL", "OPENAI_API_BASE" },
      { "OPENAI_API_KEY" },
      { "/chat/completions", "/responses", "/responses/compact" },
      NULL },
    { "gemini",
      { "GOOGLE_GEMINI_BASE_URL" },
      { "GEMINI_API_KEY" },
      { "/v1beta/models/*" },
      "/v1beta" },
    { NULL },
};

/* What the agent's settings say of one provider. */
typedef struct {
    const CordonUrlSource *source;
    char *path; /* of the strongest file */
    json_t *settings;
    json_t *doubtful;    /* the part of those from files that a guest could have written */
    char *doubtful_path; /* of the strongest such file; or NULL */
    char *name;          /* for the star; or NULL */
} Entry;

static void entry_free(gpointer data)
{
    Entry *entry = data;

    g_free(entry->path);
    json_decref(entry->settings);
    json_decref(entry->doubtful);
    g_free(entry->doubtful_path);
    g_free(entry->name);
    g_free(entry);
}

static const Api *api_of(const CordonAccess *access)
{
    const Api *api = apis;

    while (api->name != NULL && g_strcmp0(api->name, access->api) != 0)
        api++;
    return api;
}

static const char *variable_value(const char *name)
{
    const char *value = g_getenv(name);

    return value != NULL && value[0] != '\0' ? value : NULL;
}

/* The items of a list go by their "id". */
static json_t *member(json_t *all, const char *name)
{
    json_t *item;
    gsize i;

    json_array_foreach (all, i, item) {
        if (g_strcmp0(cordon_json_string(item, "id"), name) == 0)
            return item;
    }
    return json_object_get(all, name);
}

/* Without a name, this stops at the star. */
static json_t *walk(const Entry *entry, const char *field)
{
    g_auto(GStrv) steps = g_strsplit(field, ".", -1);
    json_t *value = entry->settings;

    for (char **step = steps; *step != NULL; step++) {
        const char *key = g_str_equal(*step, "*") ? entry->name : *step;

        if (key == NULL)
            break;
        value = member(value, key);
    }
    return value;
}

static const char *last_name(const char *field)
{
    const char *dot = strrchr(field, '.');

    return dot != NULL ? dot + 1 : field;
}

/* In place of a field, a profile may name a $VARIABLE that the agent reads. */
static const char *text_at(const Entry *entry, const char *field)
{
    if (field != NULL && field[0] == '$')
        return field;

    const char *text = field != NULL ? json_string_value(walk(entry, field)) : NULL;

    return text != NULL && text[0] != '\0' ? text : NULL;
}

static gboolean is_doubtful(const Entry *entry, const char *field)
{
    return field != NULL &&
           walk(&(Entry){ .settings = entry->doubtful, .name = entry->name }, field) != NULL;
}

/* A guest's choice of key could be any file or variable, a command, or a stranger's account. */
static const char *own_text_at(const Entry *entry, const char *field)
{
    return is_doubtful(entry, field) ? NULL : text_at(entry, field);
}

/* Returns: the variable that @text stands for, in any agent's spelling, or NULL. */
static char *referred_variable(const char *text)
{
    g_autoptr(GRegex) reference = g_regex_new(REFERENCE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(reference, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static const char *url_in(const Entry *entry)
{
    const char *text = text_at(entry, entry->source->url);
    g_autofree char *variable = text != NULL ? referred_variable(text) : NULL;

    return variable != NULL ? variable_value(variable) : text;
}

static gboolean has_star(const Entry *entry)
{
    return strchr(entry->source->url, '*') != NULL;
}

static void choose_name(Entry *entry)
{
    const char *chosen = text_at(entry, entry->source->chosen);

    /* A model may be written PROVIDER/MODEL. A list is one of models, whose names are whole. */
    if (chosen != NULL)
        entry->name = g_strndup(
            chosen, strcspn(chosen, json_is_array(walk(entry, entry->source->url)) ? "" : "/"));
}

/* For a file that does not parse. */
static gboolean may_hold(const char *path, const char *field)
{
    g_autofree char *text = NULL;
    gsize size;

    return !g_file_get_contents(path, &text, &size, NULL) || strlen(text) != size ||
           strstr(text, last_name(field)) != NULL;
}

static gboolean is_own_file(const char *project, const char *path)
{
    g_autofree char *real = realpath(path, NULL);

    return real != NULL && !cordon_guest_could_write(project, real) &&
           !cordon_guest_could_redirect(project, path);
}

/* Each file lies over those before it. */
static gboolean read_files(Entry *entry, const CordonProfile *profile, const char *project,
                           GError **error)
{
    for (char **file = entry->source->files; *file != NULL; file++) {
        g_autoptr(GError) failure = NULL;
        g_autofree char *path = cordon_user_path(profile, *file);
        g_autoptr(json_t) settings = cordon_user_file_load(path, &failure);

        if (settings == NULL && (cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND ||
                                 !may_hold(path, entry->source->url)))
            continue;
        if (settings == NULL)
            return cordon_fail(error, "%s; mend it, since it may say where your key is to go",
                               failure->message);
        if (!is_own_file(project, path)) {
            g_autoptr(json_t) copy = json_deep_copy(settings);

            json_object_update_recursive(entry->doubtful, copy);
            g_free(entry->doubtful_path);
            entry->doubtful_path = g_strdup(path);
        }
        json_object_update_recursive(entry->settings, settings);
        g_free(entry->path);
        entry->path = g_steal_pointer(&path);
    }
    return TRUE;
}

static GPtrArray *read_entries(const CordonProfile *profile, const CordonAccess *access,
                               const char *project, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);

    for (guint i = 0; i < access->sources->len; i++) {
        Entry *entry = g_new(Entry, 1);

        *entry = (Entry){ .source = access->sources->pdata[i],
                          .settings = json_object(),
                          .doubtful = json_object() };
        g_ptr_array_add(entries, entry);
        if (!read_files(entry, profile, project, error))
            return NULL;
        choose_name(entry);
    }
    return g_steal_pointer(&entries);
}

static void place_free(gpointer data)
{
    CordonKeyPlace *place = data;

    g_free(place->name);
    g_free(place->source.variable);
    g_free(place->source.file);
    g_free(place->source.command);
    g_clear_pointer(&place->value, cordon_os_free_wiped);
    g_free(place);
}

static CordonKeyPlace *add_place(CordonCompatible *found, const char *name)
{
    CordonKeyPlace *place = g_new0(CordonKeyPlace, 1);

    place->name = g_strdup(name);
    g_ptr_array_add(found->places, place);
    return place;
}

static void add_variable(CordonCompatible *found, const char *name)
{
    add_place(found, name)->source.variable = g_strdup(name);
}

/* The agents hand these to a shell. */
static void add_command(CordonCompatible *found, const char *command)
{
    g_autofree char *quoted = g_shell_quote(command);

    add_place(found, UNNAMED_KEY)->source.command = g_strconcat("sh -c ", quoted, NULL);
}

static char *referred_file(const Entry *entry, const char *text)
{
    const char *start = text + strlen("{file:");
    g_autofree char *path = g_strndup(start, strlen(start) - strlen("}"));
    g_autofree char *folder = g_path_get_dirname(entry->path);

    return g_str_has_prefix(path, "~/") ? g_canonicalize_filename(path + 2, g_get_home_dir())
                                        : g_canonicalize_filename(path, folder);
}

static void add_written_key(CordonCompatible *found, const Entry *entry, const char *field)
{
    const char *text = own_text_at(entry, field), *last = last_name(field);
    /* Claude Code picks the header by the name. */
    const char *name = g_strv_contains(api_of(found->access)->keys, last) ? last : UNNAMED_KEY;
    g_autofree char *variable = text != NULL ? referred_variable(text) : NULL;

    if (text == NULL)
        return;
    if (variable != NULL)
        add_variable(found, variable);
    else if (g_str_has_prefix(text, "{file:") && g_str_has_suffix(text, "}"))
        add_place(found, name)->source.file = referred_file(entry, text);
    else if (text[0] == '!')
        add_command(found, text + 1);
    else
        add_place(found, name)->value = g_strdup(text);
}

static void add_named_keys(CordonCompatible *found, const Entry *entry)
{
    const char *variable = own_text_at(entry, entry->source->key_variable);
    const char *variables = entry->source->variables;
    const char *stored = variable != NULL && variables != NULL && !is_doubtful(entry, variables)
                             ? cordon_json_string(walk(entry, variables), variable)
                             : NULL;

    if (variable != NULL)
        add_variable(found, variable);
    if (stored != NULL && stored[0] != '\0')
        add_place(found, variable)->value = g_strdup(stored);
    for (char **field = entry->source->key; *field != NULL; field++)
        add_written_key(found, entry, *field);
}

static void add_key_command(CordonCompatible *found, const Entry *entry)
{
    const char *command = own_text_at(entry, entry->source->key_command);

    if (command != NULL)
        add_command(found, command);
}

/* A provider with a name of its own never gets a key that is meant for another. */
static void add_own_places(CordonCompatible *found, const Entry *entry)
{
    add_named_keys(found, entry);
    add_key_command(found, entry);
    if (found->places->len > 0)
        return;
    if (entry->source->key_suffix != NULL) {
        g_autofree char *upper = g_ascii_strup(entry->name, -1);
        g_autofree char *variable = g_strconcat(g_strcanon(upper, G_CSET_A_2_Z G_CSET_DIGITS, '_'),
                                                entry->source->key_suffix, NULL);

        if (!g_ascii_isdigit(variable[0]))
            add_variable(found, variable);
    }
    /* Even a server that needs no key is to be shown no credential of the guest's own. */
    add_variable(found, UNNAMED_KEY);
    add_place(found, UNNAMED_KEY)->value = g_strdup("none");
}

static gboolean speaks_of(const Entry *entry, const char *url)
{
    return !has_star(entry) && (url_in(entry) == NULL || g_str_equal(url_in(entry), url));
}

static void add_usual_places(CordonCompatible *found, const CordonProfile *profile,
                             const GPtrArray *entries, const char *url)
{
    for (guint i = 0; i < entries->len; i++) {
        if (speaks_of(entries->pdata[i], url))
            add_named_keys(found, entries->pdata[i]);
    }
    for (guint i = 0; i < profile->keys->len; i++) {
        const CordonAccess *key = profile->keys->pdata[i];

        if (g_strv_contains((const char *const *)key->hosts, found->url->host))
            add_variable(found, key->variable);
    }
    for (const char *const *name = api_of(found->access)->keys; *name != NULL; name++)
        add_variable(found, *name);
    for (guint i = 0; i < entries->len; i++) {
        if (speaks_of(entries->pdata[i], url))
            add_key_command(found, entries->pdata[i]);
    }
    if (found->places->len == 0)
        add_variable(found, UNNAMED_KEY);
}

static CordonBaseUrl *parse_url(const CordonAccess *access, const char *text, GError **error)
{
    const Api *api = api_of(access);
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

    CordonCompatible found = { access, g_strdup(origin), url,
                               g_ptr_array_new_with_free_func(place_free) };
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
        add_usual_places(search->found, search->profile, search->entries, url);
    return search->found != NULL;
}

static gboolean take_entry(Search *search, const Entry *entry, GError **error)
{
    search->doubtful = is_doubtful(entry, entry->source->url);

    const char *path = search->doubtful ? entry->doubtful_path : entry->path;
    if (!has_star(entry))
        return take_url(search, path != NULL ? path : entry->source->url, url_in(entry), error);
    search->found = begin(search->access, path, url_in(entry), error);
    if (search->found == NULL)
        return FALSE;
    search->found->url->name = g_strdup(entry->name);
    add_own_places(search->found, entry);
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
        if (url_in(search->entries->pdata[i]) != NULL)
            return take_entry(search, search->entries->pdata[i], error);
    }
    return TRUE;
}

static gboolean is_key_of_another(const Api *api, const char *key)
{
    for (const Api *other = apis; key != NULL && other->name != NULL; other++) {
        if (other != api && g_strv_contains(other->keys, key))
            return TRUE;
    }
    return FALSE;
}

/* These are often set for other programs, so they do not change which API the agent speaks. */
static gboolean look_in_environment(Search *search, GError **error)
{
    const Api *api = api_of(search->access);

    for (gsize i = 0; !is_key_of_another(api, search->key) && api->urls[i] != NULL; i++) {
        if (variable_value(api->urls[i]) != NULL)
            return take_url(search, api->urls[i], variable_value(api->urls[i]), error);
    }
    return TRUE;
}

static gboolean look_for_any(Search *search, GError **error)
{
    for (guint i = 0; i < search->entries->len; i++) {
        Entry *entry = search->entries->pdata[i];
        json_t *all = entry->name == NULL ? walk(entry, entry->source->url) : NULL, *provider;
        const char *name;

        json_object_foreach (all, name, provider) {
            g_free(entry->name);
            entry->name = g_strdup(name);
            if (url_in(entry) != NULL)
                return take_entry(search, entry, error);
        }
    }
    return TRUE;
}

static gboolean look(Search *search, LookFunc where, GError **error)
{
    const GPtrArray *all = search->profile->compatible;

    for (guint i = 0; search->found == NULL && i < all->len; i++) {
        g_autoptr(GPtrArray) entries =
            read_entries(search->profile, all->pdata[i], search->policy->project, error);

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
    const Api *api = api_of(found->access);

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
