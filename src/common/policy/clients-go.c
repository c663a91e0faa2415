#include "policy/clients.h"
#include "policy/ini.h"

#include <string.h>

/* Without these, a private module would be looked up in the public checksum database, and fail. */
static const char *const passed_on[] = { "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB" };

static const char *setting(const json_t *file, const char *name)
{
    const char *value = cordon_mirrors_variable(name);

    value = value ? value : cordon_json_string(file, name);
    return value ? value : "";
}

/* Go takes a bare name with a dot for an https URL. */
static void add(CordonMirrors *mirrors, CordonMirrorRole role, const char *word)
{
    g_autofree char *url = g_strconcat(strstr(word, "://") ? "" : "https://", word, NULL);

    if (strpbrk(word, ".:"))
        cordon_mirrors_add(mirrors, "Go", role, NULL, url);
}

/* "NAME[+KEY] [URL]" */
static void add_checksum_database(CordonMirrors *mirrors, const char *value)
{
    g_autofree char *name = g_strndup(value, strcspn(value, "+ "));
    const char *url = strrchr(value, ' ');

    add(mirrors, CORDON_MIRROR_NAMED, url ? url + 1 : name);
}

static void find(CordonMirrors *mirrors)
{
    g_autofree char *path = cordon_mirrors_variable("GOENV")
                                ? cordon_mirrors_path("GOENV", "off")
                                : g_build_filename(g_get_user_config_dir(), "go/env", NULL);
    g_autofree char *text = cordon_mirrors_read(mirrors, path);
    g_autoptr(json_t) file = cordon_ini_parse(text, CORDON_INI_NPM);
    g_auto(GStrv) proxies = g_strsplit_set(setting(file, "GOPROXY"), ",|", -1);

    for (gsize i = 0; proxies[i]; i++)
        add(mirrors, mirrors->list->len == 0 ? CORDON_MIRROR_MAIN : CORDON_MIRROR_EXTRA,
            g_strstrip(proxies[i]));
    add_checksum_database(mirrors, setting(file, "GOSUMDB"));
    cordon_mirrors_read_netrc(mirrors);
    for (gsize i = 0; i < G_N_ELEMENTS(passed_on); i++) {
        const char *value = setting(file, passed_on[i]);

        /* An "@" would be a login's. */
        if (*value && g_str_is_ascii(value) && !strpbrk(value, "@\r\n" CORDON_SECRET_MARK))
            mirrors->settings = g_environ_setenv(mirrors->settings, passed_on[i], value, TRUE);
    }
}

static GStrv set_variables(const CordonMirrors *mirrors, GStrv environment)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (mirror->role != CORDON_MIRROR_NAMED)
            g_string_append_printf(list, "%s%s", list->len > 0 ? "," : "", mirror->url);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(passed_on); i++) {
        const char *value = g_environ_getenv(mirrors->settings, passed_on[i]);

        if (value)
            environment = g_environ_setenv(environment, passed_on[i], value, TRUE);
    }
    return list->len > 0 ? g_environ_setenv(environment, "GOPROXY", list->str, TRUE) : environment;
}

static void write_files(const CordonMirrors *mirrors, GPtrArray *files)
{
    g_auto(GStrv) lines = set_variables(mirrors, g_new0(char *, 1));

    for (gsize i = 0; lines[i]; i++)
        g_string_append_printf(cordon_guest_file(files, "~/.config/go/env"), "%s\n", lines[i]);
    for (guint i = 0; i < mirrors->list->len; i++)
        cordon_guest_files_add_netrc(files, mirrors->list->pdata[i]);
}

const CordonClients cordon_clients_go = { find, set_variables, write_files };
