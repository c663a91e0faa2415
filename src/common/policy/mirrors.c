/*
 * Each tool's settings are read where the tool keeps them for the user. Where a tool is asked
 * instead, it runs in "/", so that no project's settings file is in its reach.
 */
#include "policy/mirrors.h"

#include "base/dirs.h"
#include "base/json.h"
#include "base/process.h"

#include <string.h>

enum {
    REGISTRIES_VERSION = 1,
    OUTPUT_MAX = 1 << 20
};

/* Frees @words. */
static void add_words(GPtrArray *urls, char *words, const char *separators)
{
    g_auto(GStrv) list = g_strsplit_set(words ? words : "", separators, -1);

    for (gsize i = 0; list[i]; i++) {
        const char *url = list[i] + (g_str_has_prefix(list[i], "sparse+") ? strlen("sparse+") : 0);

        if (strstr(url, "://") && !g_ptr_array_find_with_equal_func(urls, url, g_str_equal, NULL))
            g_ptr_array_add(urls, g_strdup(url));
    }
    g_free(words);
}

static char *output_of(const char *const *argv)
{
    CordonSpawn how = { .argv = argv, .dir = "/" };
    g_autoptr(GBytes) output = cordon_run_checked(&how, OUTPUT_MAX, NULL);

    return output ? g_strdup(g_bytes_get_data(output, NULL)) : NULL;
}

static char *variable(const char *name)
{
    const char *value = g_getenv(name);

    return value && *value ? g_strdup(value) : NULL;
}

static char *unquote(char *value)
{
    g_strstrip(value);
    if (*value == '"' || *value == '\'')
        return g_strndup(value + 1, strcspn(value + 1, "\"'"));
    return g_strdup(value);
}

/* The last "key = value" under "[section]" (NULL: under none), with its indented continuation. */
static char *setting_in(const char *path, const char *section, const char *key)
{
    g_autofree char *text = NULL, *value = NULL;
    g_autofree char *header = g_strdup_printf("[%s]", section ? section : "");
    gboolean inside = !section, continues = FALSE;

    if (!g_file_get_contents(path, &text, NULL, NULL))
        return NULL;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (gsize i = 0; lines[i]; i++) {
        continues = continues && g_ascii_isspace(lines[i][0]) && strstr(lines[i], "://");

        char *line = g_strstrip(lines[i]), *equals = strchr(line, '=');
        if (line[0] == '[') {
            inside = g_str_has_prefix(line, header);
        } else if (continues && !equals && line[0] != '#') {
            g_autofree char *before = value;
            value = g_strconcat(before, " ", line, NULL);
        } else if (inside && equals) {
            *equals = '\0';
            continues = g_str_equal(g_strdelimit(g_strchomp(line), "_", '-'), key);
            if (continues) {
                g_free(value);
                value = unquote(equals + 1);
            }
        }
    }
    return g_steal_pointer(&value);
}

static char *in_home(const char *override, const char *name)
{
    char *path = variable(override);

    return path ? path : g_build_filename(g_get_home_dir(), name, NULL);
}

/* What the tools in the default image use, noted when it was built. */
static void find_recorded(GPtrArray *urls, const char *tool)
{
    g_autofree char *path = cordon_dir_path(CORDON_DIR_DATA, "registries.json", NULL);
    g_autoptr(json_t) facts = cordon_json_load(path, REGISTRIES_VERSION, NULL);
    const json_t *list = json_object_get(facts, tool);

    for (gsize i = 0; i < json_array_size(list); i++)
        add_words(urls, g_strdup(json_string_value(json_array_get(list, i))), " ");
}

static void find_apt(GPtrArray *urls)
{
    const char *argv[] = { "apt-get",  "indextargets", "--no-release-info",
                           "--format", "$(REPO_URI)",  NULL };

    add_words(urls, output_of(argv), "\n");
    find_recorded(urls, "apt");
}

static void find_npm(GPtrArray *urls)
{
    g_autofree char *npmrc = in_home("NPM_CONFIG_USERCONFIG", ".npmrc");
    const char *argv[] = { "npm", "config", "get", "registry", "--no-update-notifier", NULL };
    char *url = variable("npm_config_registry");

    url = url ? url : variable("NPM_CONFIG_REGISTRY");
    url = url ? url : setting_in(npmrc, NULL, "registry");
    /* Starting npm costs more than starting a workspace, so it is asked last. */
    add_words(urls, url && !strchr(url, '$') ? g_strdup(url) : output_of(argv), "\n");
    g_free(url);
    if (urls->len == 0)
        find_recorded(urls, "npm");
}

static char *pip_setting(const char *name, const char *key)
{
    g_autofree char *chosen = variable("PIP_CONFIG_FILE");
    g_autofree char *user = g_build_filename(g_get_user_config_dir(), "pip", "pip.conf", NULL);
    g_autofree char *legacy = g_build_filename(g_get_home_dir(), ".pip", "pip.conf", NULL);
    const char *files[] = { chosen ? chosen : user, legacy, "/etc/pip.conf" };
    char *value = variable(name);

    /* As in pip, naming the null device turns every file off. */
    for (gsize i = 0; !value && i < G_N_ELEMENTS(files) && g_strcmp0(chosen, "/dev/null"); i++) {
        value = setting_in(files[i], "install", key);
        value = value ? value : setting_in(files[i], "global", key);
    }
    return value;
}

static void find_pip(GPtrArray *urls)
{
    char *extra = pip_setting("PIP_EXTRA_INDEX_URL", "extra-index-url");

    add_words(urls, pip_setting("PIP_INDEX_URL", "index-url"), " ");
    if (urls->len == 0 && extra)
        g_ptr_array_add(urls, g_strdup("https://pypi.org/simple"));
    add_words(urls, extra, " \n");
}

static void find_cargo(GPtrArray *urls)
{
    g_autofree char *home = in_home("CARGO_HOME", ".cargo");
    g_autofree char *path = g_build_filename(home, "config.toml", NULL);
    g_autofree char *name = setting_in(path, "source.crates-io", "replace-with");

    if (name) {
        g_autofree char *source = g_strconcat("source.", name, NULL);
        g_autofree char *registry = g_strconcat("registries.", name, NULL);

        add_words(urls, setting_in(path, source, "registry"), " ");
        add_words(urls, setting_in(path, registry, "index"), " ");
    }
}

static void find_go(GPtrArray *urls)
{
    g_autofree char *path = g_build_filename(g_get_user_config_dir(), "go", "env", NULL);
    char *list = variable("GOPROXY");

    add_words(urls, list ? list : setting_in(path, NULL, "GOPROXY"), ",|");
}

char **cordon_mirrors_find(const char *tool)
{
    static const struct {
        const char *tool;
        void (*find)(GPtrArray *urls);
    } finders[] = {
        { "apt", find_apt },     { "npm", find_npm }, { "pip", find_pip },
        { "cargo", find_cargo }, { "go", find_go },
    };
    GPtrArray *urls = g_ptr_array_new_null_terminated(1, g_free, TRUE);

    for (gsize i = 0; i < G_N_ELEMENTS(finders); i++) {
        if (g_str_equal(finders[i].tool, tool))
            finders[i].find(urls);
    }
    return (char **)g_ptr_array_free(urls, FALSE);
}
