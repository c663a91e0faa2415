#include "policy/projects.h"
#include "policy/locate.h"
#include "policy/settings.h"

#include "base/wildcard.h"

#include <stdlib.h>
#include <string.h>

/* A project's path has no link in it, so a key must lose its own. */
static char *resolve(const char *written)
{
    g_autofree char *path = cordon_setting_path(written, NULL);
    char *real = realpath(path, NULL);

    return real ? real : g_steal_pointer(&path);
}

/* Only the folders before the first wildcard can be resolved. */
static char *pattern_of(const char *key)
{
    gsize fixed = strcspn(key, CORDON_WILDCARD_SPECIALS);

    while (key[fixed] != '\0' && key[fixed - 1] != '/')
        fixed--;

    g_autofree char *start = g_strndup(key, fixed), *folder = resolve(start);
    g_autofree char *quoted = cordon_wildcard_quote(folder);
    g_autofree char *pattern = g_build_filename(quoted, key + fixed, NULL);
    return g_canonicalize_filename(pattern, "/");
}

static CordonKeyMatch relate(const char *key, const char *project)
{
    g_autofree char *path = resolve(key), *pattern = pattern_of(key);

    if (g_str_equal(path, project))
        return CORDON_KEY_EXACT;
    if (cordon_wildcard_match(pattern, project))
        return CORDON_KEY_PATTERN;
    return cordon_wildcard_cover(pattern, project) ? CORDON_KEY_ABOVE : CORDON_KEY_UNRELATED;
}

/* Refuses a key that was meant for this run and would be passed over. */
static gboolean check_unrelated(const CordonYaml *key, const char *project, GError **error)
{
    g_autofree char *path = resolve(key->text), *pattern = pattern_of(key->text);
    g_autofree char *below = cordon_settings_subfolder(project);
    g_autofree char *here = g_build_filename(project, below, NULL);
    g_autofree char *inside = g_strconcat(project, "/", NULL);
    g_autofree char *lower_pattern = g_ascii_strdown(pattern, -1);
    g_autofree char *lower_project = g_ascii_strdown(project, -1);

    if (g_str_has_prefix(path, inside) && cordon_wildcard_cover(pattern, here))
        return cordon_yaml_fail(key, error, "this names a folder inside the project; write %s",
                                project);
    if (cordon_wildcard_match(lower_pattern, lower_project) &&
        !g_file_test(path, G_FILE_TEST_EXISTS))
        return cordon_yaml_fail(key, error, "letter case matters, and the project is %s", project);
    return TRUE;
}

static gboolean add_entry(GArray *entries, const CordonYaml *settings, const char *project,
                          GError **error)
{
    const CordonYaml *key = settings->key;
    guint place = 0;

    if (key->text[0] != '/' && !g_str_has_prefix(key->text, "~/"))
        return cordon_yaml_fail(key, error, "a project's path starts with / or ~/");
    if (!project)
        return TRUE;

    CordonProjectEntry entry = { relate(key->text, project), settings };
    if (entry.kind == CORDON_KEY_UNRELATED)
        return check_unrelated(key, project, error);
    for (; place < entries->len; place++) {
        CordonKeyMatch other = g_array_index(entries, CordonProjectEntry, place).kind;

        if (other > entry.kind)
            break;
        if (other == CORDON_KEY_EXACT)
            return cordon_yaml_fail(key, error, "this project appears twice; merge the two");
    }
    g_array_insert_val(entries, place, entry);
    return TRUE;
}

GArray *cordon_project_entries(const CordonYaml *config, const char *project, GError **error)
{
    const CordonYaml *projects = cordon_yaml_get(config, "projects");
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(CordonProjectEntry));

    if (projects && projects->kind != CORDON_YAML_NULL && projects->kind != CORDON_YAML_MAP) {
        cordon_yaml_fail(projects, error, "expected \"PATH:\" lines, each with settings");
        return NULL;
    }
    for (guint i = 0; projects && i < projects->items->len; i++) {
        if (!add_entry(entries, projects->items->pdata[i], project, error))
            return NULL;
    }
    return g_steal_pointer(&entries);
}
