#include "agent/provider-entry.h"

#include "agent/authorship.h"
#include "agent/user-file.h"
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define REFERENCE "^(?|\\{env:(\\w+)\\}|\\$\\{(\\w+)\\}|\\$(\\w+))$"

static void entry_free(gpointer data)
{
    CordonProviderEntry *entry = data;

    g_free(entry->path);
    json_decref(entry->settings);
    json_decref(entry->doubtful);
    g_free(entry->doubtful_path);
    g_free(entry->name);
    g_free(entry);
}

const char *cordon_provider_variable(const char *name)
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

json_t *cordon_provider_walk(const CordonProviderEntry *entry, const char *field)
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

const char *cordon_provider_last_name(const char *field)
{
    const char *dot = strrchr(field, '.');

    return dot != NULL ? dot + 1 : field;
}

/* In place of a field, a profile may name a $VARIABLE that the agent reads. */
static const char *text_at(const CordonProviderEntry *entry, const char *field)
{
    if (field != NULL && field[0] == '$')
        return field;

    const char *text = field != NULL ? json_string_value(cordon_provider_walk(entry, field)) : NULL;

    return text != NULL && text[0] != '\0' ? text : NULL;
}

gboolean cordon_provider_is_doubtful(const CordonProviderEntry *entry, const char *field)
{
    return field != NULL &&
           cordon_provider_walk(
               &(CordonProviderEntry){ .settings = entry->doubtful, .name = entry->name }, field) !=
               NULL;
}

const char *cordon_provider_own_text(const CordonProviderEntry *entry, const char *field)
{
    return cordon_provider_is_doubtful(entry, field) ? NULL : text_at(entry, field);
}

char *cordon_provider_referred_variable(const char *text)
{
    g_autoptr(GRegex) reference = g_regex_new(REFERENCE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(reference, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

const char *cordon_provider_url(const CordonProviderEntry *entry)
{
    const char *text = text_at(entry, entry->source->url);
    g_autofree char *variable = text != NULL ? cordon_provider_referred_variable(text) : NULL;

    return variable != NULL ? cordon_provider_variable(variable) : text;
}

gboolean cordon_provider_has_star(const CordonProviderEntry *entry)
{
    return strchr(entry->source->url, '*') != NULL;
}

static void choose_name(CordonProviderEntry *entry)
{
    const char *chosen = text_at(entry, entry->source->chosen);

    /* A model may be written PROVIDER/MODEL. A list is one of models, whose names are whole. */
    if (chosen != NULL)
        entry->name = g_strndup(
            chosen,
            strcspn(chosen,
                    json_is_array(cordon_provider_walk(entry, entry->source->url)) ? "" : "/"));
}

/* For a file that does not parse. */
static gboolean may_hold(const char *path, const char *field)
{
    g_autofree char *text = NULL;
    gsize size;

    return !g_file_get_contents(path, &text, &size, NULL) || strlen(text) != size ||
           strstr(text, cordon_provider_last_name(field)) != NULL;
}

static gboolean is_own_file(const char *project, const char *path)
{
    g_autofree char *real = realpath(path, NULL);

    return real != NULL && !cordon_guest_could_write(project, real) &&
           !cordon_guest_could_redirect(project, path);
}

/* Each file lies over those before it. */
static gboolean read_files(CordonProviderEntry *entry, const CordonProfile *profile,
                           const char *project, GError **error)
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

GPtrArray *cordon_provider_read_entries(const CordonProfile *profile, const CordonAccess *access,
                                        const char *project, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);

    for (guint i = 0; i < access->sources->len; i++) {
        CordonProviderEntry *entry = g_new(CordonProviderEntry, 1);

        *entry = (CordonProviderEntry){ .source = access->sources->pdata[i],
                                        .settings = json_object(),
                                        .doubtful = json_object() };
        g_ptr_array_add(entries, entry);
        if (!read_files(entry, profile, project, error))
            return NULL;
        choose_name(entry);
    }
    return g_steal_pointer(&entries);
}
