/* A file that is passed over hides nothing, so every likely name is either read or refused. */
#include "policy/locate.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static gboolean is_named(const char *name, const char *stem, const char *const *endings)
{
    return g_str_has_prefix(name, stem) && g_strv_contains(endings, name + strlen(stem));
}

/* Some editors add an ending of their own, and then do not show it. */
static gboolean is_stray(const char *name, const char *stem)
{
    return is_named(name + (name[0] == '.'), stem,
                    CORDON_STRV(".yaml", ".yml", ".yaml.txt", ".yml.txt", ".yaml.yaml", ".yaml.yml",
                                ".yml.yaml", ".yml.yml", ".yaml ", ".yml ", ".yaml.", ".yalm",
                                ".ymal", ".toml"));
}

static gboolean refuse(const char *path, const char *folder, const char *stem, GError **error)
{
    g_autofree char *shown = cordon_text_escape(path), *place = cordon_text_escape(folder);

    return cordon_fail(error, "%s would not be read; move its settings to %s/%s.yaml", shown, place,
                       stem);
}

static gboolean refuse_two(const char *one, const char *other, GError **error)
{
    gboolean ordered = strcmp(one, other) < 0;
    g_autofree char *first = cordon_text_escape(ordered ? one : other);
    g_autofree char *second = cordon_text_escape(ordered ? other : one);

    return cordon_fail(error, "both %s and %s exist; merge them into one", first, second);
}

static gboolean open_folder(const char *folder, GDir **dir, GError **error)
{
    g_autoptr(GError) failure = NULL;

    *dir = g_dir_open(folder, 0, &failure);
    if (*dir || g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return TRUE;

    g_autofree char *shown = cordon_text_escape(failure->message);
    return cordon_fail(error, "cannot look for settings: %s", shown);
}

gboolean cordon_settings_locate(const char *folder, const char *stem, const char *const *strays,
                                char **path, GError **error)
{
    g_autoptr(GDir) dir = NULL;
    g_autofree char *found = NULL;

    *path = NULL;
    if (!open_folder(folder, &dir, error))
        return FALSE;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *lower = g_ascii_strdown(name, -1);
        gboolean proper = is_named(lower, stem, CORDON_STRV(".yaml", ".yml"));

        if (!proper && !is_stray(lower, stem) && !(strays && g_strv_contains(strays, lower)))
            continue;

        g_autofree char *full = g_build_filename(folder, name, NULL);
        if (!proper)
            return refuse(full, folder, stem, error);
        if (found)
            return refuse_two(found, full, error);
        found = g_steal_pointer(&full);
    }
    *path = g_steal_pointer(&found);
    return TRUE;
}

/* Refuses @base with either ending, as a file that belongs in @folder. */
static gboolean check_absent(const char *base, const char *folder, const char *stem, GError **error)
{
    for (const char *const *ending = CORDON_STRV(".yaml", ".yml"); *ending; ending++) {
        g_autofree char *path = g_strconcat(base, *ending, NULL);

        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return refuse(path, folder, stem, error);
    }
    return TRUE;
}

static gboolean locate_user(char **path, GError **error)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_CONFIG, NULL);
    g_autofree char *dot_file = g_build_filename(g_get_home_dir(), ".cordon", NULL);
    g_autofree char *in_dot_folder = g_build_filename(dot_file, "config", NULL);

    if (!cordon_settings_locate(folder, "config",
                                CORDON_STRV("config", "config.json", "cordon.yaml", "cordon.yml",
                                            "settings.yaml", "settings.yml"),
                                path, error))
        return FALSE;
    return *path || (check_absent(folder, folder, "config", error) &&
                     check_absent(dot_file, folder, "config", error) &&
                     check_absent(in_dot_folder, folder, "config", error));
}

char *cordon_settings_subfolder(const char *project)
{
    g_autofree char *here = getcwd(NULL, 0);

    if (!here || !g_str_has_prefix(here, project) || here[strlen(project)] != '/')
        return NULL;
    return g_strdup(here + strlen(project) + 1);
}

/* Whoever works in one package of a larger repository takes that package for the project. */
static gboolean check_subfolders(const char *project, GError **error)
{
    g_autofree char *below = cordon_settings_subfolder(project);

    for (char *end = below ? strchr(below, '\0') : NULL; end; end = strrchr(below, '/')) {
        *end = '\0';

        g_autofree char *folder = g_build_filename(project, below, NULL), *path = NULL;
        if (!cordon_settings_locate(folder, "cordon", NULL, &path, error))
            return FALSE;
        if (path)
            return refuse(path, project, "cordon", error);
    }
    return TRUE;
}

gboolean cordon_settings_locate_project(const char *project, char **path, GError **error)
{
    g_autofree char *in_dot_folder = g_build_filename(project, ".cordon", "config", NULL);

    *path = NULL;
    return check_subfolders(project, error) &&
           check_absent(in_dot_folder, project, "cordon", error) &&
           cordon_settings_locate(project, "cordon", CORDON_STRV(".cordonignore", ".cordonrc"),
                                  path, error);
}

/* Another user's file in a shared folder such as /tmp has no say. */
static gboolean has_a_say(const char *path, const char *folder)
{
    struct stat file, place;

    return lstat(path, &file) == 0 &&
           (file.st_uid == geteuid() || (stat(folder, &place) == 0 && file.st_uid == place.st_uid));
}

gboolean cordon_settings_locate_outer(const char *top, const char *folder, char **path,
                                      GError **error)
{
    g_autofree char *found = NULL;

    *path = NULL;
    /* In a home folder, or someone else's, a near name is not a project's file. */
    if (g_str_equal(top, g_get_home_dir()) || !has_a_say(top, folder) || access(top, R_OK) != 0)
        found = g_build_filename(top, "cordon.yaml", NULL);
    else if (!cordon_settings_locate(top, "cordon", NULL, &found, error))
        return FALSE;
    if (found && has_a_say(found, folder))
        *path = g_steal_pointer(&found);
    return TRUE;
}

gboolean cordon_settings_load_user(CordonYaml **config, GError **error)
{
    g_autofree char *path = NULL;

    return locate_user(&path, error) &&
           (!path || (*config = cordon_yaml_load(path, error)) != NULL);
}
