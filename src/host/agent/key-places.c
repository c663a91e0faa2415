#include "agent/key-places.h"

#include "os/os.h"

#include <string.h>

#define UNNAMED_KEY "CORDON_API_KEY"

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

static CordonKeyPlace *add_place(GPtrArray *places, const char *name)
{
    CordonKeyPlace *place = g_new0(CordonKeyPlace, 1);

    place->name = g_strdup(name);
    g_ptr_array_add(places, place);
    return place;
}

static void add_variable(GPtrArray *places, const char *name)
{
    add_place(places, name)->source.variable = g_strdup(name);
}

/* The agents hand these to a shell. */
static void add_command(GPtrArray *places, const char *command)
{
    g_autofree char *quoted = g_shell_quote(command);

    add_place(places, UNNAMED_KEY)->source.command = g_strconcat("sh -c ", quoted, NULL);
}

static char *referred_file(const CordonProviderEntry *entry, const char *text)
{
    const char *start = text + strlen("{file:");
    g_autofree char *path = g_strndup(start, strlen(start) - strlen("}"));
    g_autofree char *folder = g_path_get_dirname(entry->path);

    return g_str_has_prefix(path, "~/") ? g_canonicalize_filename(path + 2, g_get_home_dir())
                                        : g_canonicalize_filename(path, folder);
}

static void add_written_key(GPtrArray *places, const CordonApi *api,
                            const CordonProviderEntry *entry, const char *field)
{
    const char *text = cordon_provider_own_text(entry, field),
               *last = cordon_provider_last_name(field);
    /* Claude Code picks the header by the name. */
    const char *name = g_strv_contains(api->keys, last) ? last : UNNAMED_KEY;
    g_autofree char *variable = text != NULL ? cordon_provider_referred_variable(text) : NULL;

    if (text == NULL)
        return;
    if (variable != NULL)
        add_variable(places, variable);
    else if (g_str_has_prefix(text, "{file:") && g_str_has_suffix(text, "}"))
        add_place(places, name)->source.file = referred_file(entry, text);
    else if (text[0] == '!')
        add_command(places, text + 1);
    else
        add_place(places, name)->value = g_strdup(text);
}

static void add_named_keys(GPtrArray *places, const CordonApi *api,
                           const CordonProviderEntry *entry)
{
    const char *variable = cordon_provider_own_text(entry, entry->source->key_variable);
    const char *variables = entry->source->variables;
    const char *stored =
        variable != NULL && variables != NULL && !cordon_provider_is_doubtful(entry, variables)
            ? cordon_json_string(cordon_provider_walk(entry, variables), variable)
            : NULL;

    if (variable != NULL)
        add_variable(places, variable);
    if (stored != NULL && stored[0] != '\0')
        add_place(places, variable)->value = g_strdup(stored);
    for (char **field = entry->source->key; *field != NULL; field++)
        add_written_key(places, api, entry, *field);
}

static void add_key_command(GPtrArray *places, const CordonProviderEntry *entry)
{
    const char *command = cordon_provider_own_text(entry, entry->source->key_command);

    if (command != NULL)
        add_command(places, command);
}

GPtrArray *cordon_key_places_own(const CordonApi *api, const CordonProviderEntry *entry)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(place_free);

    add_named_keys(places, api, entry);
    add_key_command(places, entry);
    if (places->len > 0)
        return places;
    if (entry->source->key_suffix != NULL) {
        g_autofree char *upper = g_ascii_strup(entry->name, -1);
        g_autofree char *variable = g_strconcat(g_strcanon(upper, G_CSET_A_2_Z G_CSET_DIGITS, '_'),
                                                entry->source->key_suffix, NULL);

        if (!g_ascii_isdigit(variable[0]))
            add_variable(places, variable);
    }
    /* Even a server that needs no key is to be shown no credential of the guest's own. */
    add_variable(places, UNNAMED_KEY);
    add_place(places, UNNAMED_KEY)->value = g_strdup("none");
    return places;
}

static gboolean speaks_of(const CordonProviderEntry *entry, const char *url)
{
    return !cordon_provider_has_star(entry) &&
           (cordon_provider_url(entry) == NULL || g_str_equal(cordon_provider_url(entry), url));
}

GPtrArray *cordon_key_places_usual(const CordonApi *api, const CordonProfile *profile,
                                   const GPtrArray *entries, const char *text, const char *host)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(place_free);

    for (guint i = 0; i < entries->len; i++) {
        if (speaks_of(entries->pdata[i], text))
            add_named_keys(places, api, entries->pdata[i]);
    }
    for (guint i = 0; i < profile->keys->len; i++) {
        const CordonAccess *key = profile->keys->pdata[i];

        if (g_strv_contains((const char *const *)key->hosts, host))
            add_variable(places, key->variable);
    }
    for (const char *const *name = api->keys; *name != NULL; name++)
        add_variable(places, *name);
    for (guint i = 0; i < entries->len; i++) {
        if (speaks_of(entries->pdata[i], text))
            add_key_command(places, entries->pdata[i]);
    }
    if (places->len == 0)
        add_variable(places, UNNAMED_KEY);
    return places;
}
