/* pip, uv, PDM and Pipenv. Poetry takes its sources from the project alone. */
#include "policy/clients.h"
#include "policy/ini.h"

#include <string.h>

/* A list of URLs and folders. uv lets "NAME=" lead each. */
static void add_words(CordonMirrors *mirrors, const char *client, CordonMirrorRole role,
                      const char *text)
{
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", " \t\n", -1);

    for (gsize i = 0; words[i] && words[i][0] != '#'; i++) {
        const char *url = words[i] + strcspn(words[i], "=:");

        url = *url == '=' ? url + 1 : words[i];
        if (role == CORDON_MIRROR_MAIN || g_str_has_prefix(url, "http"))
            cordon_mirrors_add(mirrors, client, role, NULL, url);
    }
}

static void merge_pip_file(CordonMirrors *mirrors, json_t *all, const char *folder,
                           const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = cordon_mirrors_read(mirrors, path);

    json_object_update_new(all, cordon_ini_parse(text, CORDON_INI_PYTHON));
}

/* In pip's order, the weakest first. Naming the null device turns every file off. */
static json_t *read_pip_files(CordonMirrors *mirrors)
{
    g_autofree char *chosen = cordon_mirrors_path("PIP_CONFIG_FILE", "");
    json_t *all = json_object();

    if (g_str_equal(chosen, "/dev/null"))
        return all;
    for (const char *const *folder = g_get_system_config_dirs(); *folder; folder++)
        merge_pip_file(mirrors, all, *folder, "pip/pip.conf");
    merge_pip_file(mirrors, all, "/etc", "pip.conf");
    if (g_file_test(chosen, G_FILE_TEST_IS_REGULAR)) {
        merge_pip_file(mirrors, all, chosen, NULL);
    } else {
        merge_pip_file(mirrors, all, g_get_home_dir(), ".pip/pip.conf");
        merge_pip_file(mirrors, all, g_get_user_config_dir(), "pip/pip.conf");
    }
    return all;
}

static void add_pip_setting(CordonMirrors *mirrors, const json_t *all, CordonMirrorRole role,
                            const char *variable, const char *key)
{
    g_autofree char *install = g_strconcat("install.", key, NULL);
    g_autofree char *global = g_strconcat("global.", key, NULL);
    const char *value = cordon_mirrors_variable(variable);

    value = value ? value : cordon_json_string(all, install);
    add_words(mirrors, "pip", role, value && *value ? value : cordon_json_string(all, global));
}

static void find_pip(CordonMirrors *mirrors)
{
    g_autoptr(json_t) all = read_pip_files(mirrors);

    add_pip_setting(mirrors, all, CORDON_MIRROR_MAIN, "PIP_INDEX_URL", "index-url");
    add_pip_setting(mirrors, all, CORDON_MIRROR_EXTRA, "PIP_EXTRA_INDEX_URL", "extra-index-url");
}

static void take_uv_table(CordonMirrors *mirrors, const json_t *table)
{
    const json_t *item;
    gsize i;

    json_array_foreach (json_object_get(table, "index"), i, item) {
        CordonMirrorRole role = cordon_json_bool(item, "explicit")  ? CORDON_MIRROR_NAMED
                                : cordon_json_bool(item, "default") ? CORDON_MIRROR_MAIN
                                                                    : CORDON_MIRROR_EXTRA;

        add_words(mirrors, "uv", role, cordon_json_string(item, "url"));
    }
    add_words(mirrors, "uv", CORDON_MIRROR_MAIN, cordon_json_string(table, "index-url"));
    json_array_foreach (json_object_get(table, "extra-index-url"), i, item)
        add_words(mirrors, "uv", CORDON_MIRROR_EXTRA, json_string_value(item));
}

static void read_uv_file(CordonMirrors *mirrors, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(json_t) root = cordon_mirrors_read_toml(mirrors, path);

    take_uv_table(mirrors, root);
    take_uv_table(mirrors, json_object_get(root, "pip"));
}

static void find_uv(CordonMirrors *mirrors)
{
    g_autofree char *chosen = cordon_mirrors_path("UV_CONFIG_FILE", "");

    add_words(mirrors, "uv", CORDON_MIRROR_MAIN, g_getenv("UV_DEFAULT_INDEX"));
    add_words(mirrors, "uv", CORDON_MIRROR_MAIN, g_getenv("UV_INDEX_URL"));
    add_words(mirrors, "uv", CORDON_MIRROR_EXTRA, g_getenv("UV_INDEX"));
    add_words(mirrors, "uv", CORDON_MIRROR_EXTRA, g_getenv("UV_EXTRA_INDEX_URL"));
    if (g_file_test(chosen, G_FILE_TEST_IS_REGULAR)) {
        read_uv_file(mirrors, chosen, NULL);
        return;
    }
    read_uv_file(mirrors, g_get_user_config_dir(), "uv/uv.toml");
    for (const char *const *folder = g_get_system_config_dirs(); *folder; folder++)
        read_uv_file(mirrors, *folder, "uv/uv.toml");
    read_uv_file(mirrors, "/etc", "uv/uv.toml");
}

static void find(CordonMirrors *mirrors)
{
    g_autofree char *path = g_build_filename(g_get_user_config_dir(), "pdm/config.toml", NULL);
    g_autoptr(json_t) pdm = cordon_mirrors_read_toml(mirrors, path);

    find_pip(mirrors);
    find_uv(mirrors);
    add_words(mirrors, "PDM", CORDON_MIRROR_MAIN, g_getenv("PDM_PYPI_URL"));
    add_words(mirrors, "PDM", CORDON_MIRROR_MAIN,
              cordon_json_string(json_object_get(pdm, "pypi"), "url"));
    add_words(mirrors, "Pipenv", CORDON_MIRROR_MAIN, g_getenv("PIPENV_PYPI_MIRROR"));
    cordon_mirrors_read_netrc(mirrors);
}

static char *list_extras(const CordonMirrors *mirrors)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (mirror->role == CORDON_MIRROR_EXTRA)
            g_string_append_printf(list, "%s%s", list->len > 0 ? " " : "", mirror->url);
    }
    return g_string_free(list, FALSE);
}

static GStrv set_variables(const CordonMirrors *mirrors, GStrv environment)
{
    static const struct {
        const char *client, *variable;
    } mains[] = {
        { "pip", "PIP_INDEX_URL" },
        { "PDM", "PDM_PYPI_URL" },
        { "Pipenv", "PIPENV_PYPI_MIRROR" },
    };
    g_autofree char *extras = list_extras(mirrors);

    for (gsize i = 0; i < G_N_ELEMENTS(mains); i++) {
        const CordonMirror *main = cordon_mirrors_main(mirrors, mains[i].client);

        if (main)
            environment = g_environ_setenv(environment, mains[i].variable, main->url, TRUE);
    }
    if (*extras)
        environment = g_environ_setenv(environment, "PIP_EXTRA_INDEX_URL", extras, TRUE);
    /* Its cache and the project are on different file systems, so each link would fail, loudly. */
    return g_environ_setenv(environment, "UV_LINK_MODE", "copy", TRUE);
}

static void write_pip(const CordonMirrors *mirrors, GString *text)
{
    const CordonMirror *main = cordon_mirrors_main(mirrors, "pip");
    g_autofree char *extras = list_extras(mirrors);

    g_string_append_printf(text, "[global]\nindex-url = %s\nextra-index-url = %s\ntrusted-host =",
                           main ? main->url : "", extras);
    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (!mirror->tls)
            g_string_append_printf(text, " %s", mirror->host);
    }
    g_string_append_c(text, '\n');
}

static void write_files(const CordonMirrors *mirrors, GPtrArray *files)
{
    const CordonMirror *main = cordon_mirrors_main(mirrors, "uv");
    GString *uv = cordon_guest_file(files, "~/.config/uv/uv.toml");

    write_pip(mirrors, cordon_guest_file(files, "/etc/xdg/pip/pip.conf"));
    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (mirror == main || mirror->role == CORDON_MIRROR_EXTRA)
            g_string_append_printf(uv, "[[index]]\nurl = \"%s\"\ndefault = %s\n", mirror->url,
                                   mirror == main ? "true" : "false");
        cordon_guest_files_add_netrc(files, mirror);
    }
}

const CordonClients cordon_clients_pip = { find, set_variables, write_files };
