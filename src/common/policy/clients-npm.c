/* npm, pnpm, Yarn 1 and its successors, Bun and corepack. */
#include "policy/clients.h"
#include "policy/ini.h"
#include "policy/recorded.h"
#include "policy/yaml.h"

#include "base/dirs.h"

#include <stdlib.h>
#include <string.h>

/* Logins are kept under keys such as "//HOST/PATH/:_authToken". */
static void mark_logins(CordonMirrors *mirrors, const char *key)
{
    for (guint i = 0; i < mirrors->list->len; i++) {
        CordonMirror *mirror = mirrors->list->pdata[i];
        g_autofree char *start = g_strconcat("//", mirror->host, NULL);

        mirror->has_login |= g_str_has_prefix(key, start) && strstr(key, ":_");
    }
}

static void take_values(CordonMirrors *mirrors, const char *client, json_t *values)
{
    const char *key;
    json_t *value;

    cordon_mirrors_add(mirrors, client, CORDON_MIRROR_MAIN, NULL,
                       cordon_json_string(values, "registry"));
    json_object_foreach (values, key, value) {
        if (key[0] == '@' && g_str_has_suffix(key, ":registry")) {
            g_autofree char *scope = g_strndup(key + 1, strcspn(key + 1, ":"));

            cordon_mirrors_add(mirrors, client, CORDON_MIRROR_NAMED, scope,
                               json_string_value(value));
        }
    }
    json_object_foreach (values, key, value)
        mark_logins(mirrors, key);
}

/* Frees @path. */
static void read_rc(CordonMirrors *mirrors, const char *client, char *path,
                    CordonIniDialect dialect)
{
    g_autofree char *text = cordon_mirrors_read(mirrors, path);
    g_autoptr(json_t) values = cordon_ini_parse(text, dialect);

    take_values(mirrors, client, values);
    g_free(path);
}

/* npm takes its variables in any case, and prefers lower. Returns: its name on this host. */
static const char *npm_variable(const char *lower, const char *upper)
{
    return cordon_mirrors_variable(lower) ? lower : upper;
}

/* Asking npm would cost more than starting a workspace. */
static char *global_npmrc(void)
{
    const char *chosen = npm_variable("npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG");
    const char *prefix = npm_variable("npm_config_prefix", "NPM_CONFIG_PREFIX");

    if (cordon_mirrors_variable(chosen))
        return cordon_mirrors_path(chosen, ".npmrc");
    if (cordon_mirrors_variable(prefix)) {
        g_autofree char *folder = cordon_mirrors_path(prefix, "");

        return g_build_filename(folder, "etc/npmrc", NULL);
    }

    g_autofree char *link = cordon_find_program("node", "nodejs", NULL);
    g_autofree char *node = link ? realpath(link, NULL) : NULL;
    return g_canonicalize_filename("../../etc/npmrc", node ? node : "/usr/local/bin/node");
}

static void find_npm(CordonMirrors *mirrors)
{
    const char *user = npm_variable("npm_config_userconfig", "NPM_CONFIG_USERCONFIG");

    cordon_mirrors_add(mirrors, "npm", CORDON_MIRROR_MAIN, NULL,
                       g_getenv(npm_variable("npm_config_registry", "NPM_CONFIG_REGISTRY")));
    read_rc(mirrors, "npm", cordon_mirrors_path(user, ".npmrc"), CORDON_INI_NPM);
    read_rc(mirrors, "npm", global_npmrc(), CORDON_INI_NPM);
    read_rc(mirrors, "npm", g_strdup("/etc/npmrc"), CORDON_INI_NPM);
}

static void add_yarn_server(CordonMirrors *mirrors, const char *scope, const CordonYaml *map)
{
    CordonMirror *mirror =
        cordon_mirrors_add(mirrors, "Yarn", scope ? CORDON_MIRROR_NAMED : CORDON_MIRROR_MAIN, scope,
                           cordon_yaml_get_text(map, "npmRegistryServer"));

    if (mirror)
        mirror->has_login |=
            cordon_yaml_get(map, "npmAuthToken") || cordon_yaml_get(map, "npmAuthIdent");
}

static void read_yarn_yaml(CordonMirrors *mirrors)
{
    g_autofree char *path = g_build_filename(g_get_home_dir(), ".yarnrc.yml", NULL);
    g_autofree char *text = cordon_mirrors_read(mirrors, path);
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonYaml) root = text ? cordon_yaml_parse(path, text, strlen(text), &error) : NULL;
    const CordonYaml *scopes = cordon_yaml_get(root, "npmScopes");

    if (error)
        cordon_mirrors_note(mirrors, "%s", error->message);
    add_yarn_server(mirrors, NULL, root);
    for (guint i = 0; scopes && scopes->kind == CORDON_YAML_MAP && i < scopes->items->len; i++) {
        const CordonYaml *scope = scopes->items->pdata[i];

        add_yarn_server(mirrors, scope->key->text, scope);
    }
}

static const char *bun_url(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : cordon_json_string(value, "url");
}

static void find_bun(CordonMirrors *mirrors)
{
    g_autofree char *folder = cordon_mirrors_path("XDG_CONFIG_HOME", "");
    g_autofree char *path = g_build_filename(folder, ".bunfig.toml", NULL);
    g_autoptr(json_t) root = cordon_mirrors_read_toml(mirrors, path);
    const json_t *install = json_object_get(root, "install");
    const char *scope;
    json_t *value;

    cordon_mirrors_add(mirrors, "Bun", CORDON_MIRROR_MAIN, NULL,
                       bun_url(json_object_get(install, "registry")));
    json_object_foreach (json_object_get(install, "scopes"), scope, value)
        cordon_mirrors_add(mirrors, "Bun", CORDON_MIRROR_NAMED, scope + (scope[0] == '@'),
                           bun_url(value));
}

static void add_variable(CordonMirrors *mirrors, const char *client, const char *name)
{
    cordon_mirrors_add(mirrors, client, CORDON_MIRROR_MAIN, NULL, g_getenv(name));
}

static void find(CordonMirrors *mirrors)
{
    find_npm(mirrors);
    add_variable(mirrors, "pnpm", "pnpm_config_registry");
    read_rc(mirrors, "pnpm", g_build_filename(g_get_user_config_dir(), "pnpm/rc", NULL),
            CORDON_INI_NPM);
    read_rc(mirrors, "pnpm", g_build_filename(g_get_user_config_dir(), "pnpm/auth.ini", NULL),
            CORDON_INI_NPM);
    add_variable(mirrors, "Yarn", "YARN_NPM_REGISTRY_SERVER");
    read_yarn_yaml(mirrors);
    add_variable(mirrors, "Yarn 1", "YARN_REGISTRY");
    read_rc(mirrors, "Yarn 1", g_build_filename(g_get_home_dir(), ".yarnrc", NULL),
            CORDON_INI_YARN);
    find_bun(mirrors);
    add_variable(mirrors, "corepack", "COREPACK_NPM_REGISTRY");
}

static GStrv set_variables(const CordonMirrors *mirrors, GStrv environment)
{
    g_auto(GStrv) usual = cordon_recorded_registries("npm");
    g_auto(GStrv) yarn = cordon_recorded_registries("yarn");
    const CordonMirror *npm = cordon_mirrors_main(mirrors, "npm");
    const CordonMirror *corepack = cordon_mirrors_main(mirrors, "corepack");
    const char *registry = npm ? npm->url : usual ? usual[0] : NULL;

    /* An audit is a POST, which would be refused on every install. */
    environment = g_environ_setenv(environment, "npm_config_audit", "false", TRUE);
    if (!registry)
        return environment;
    environment = g_environ_setenv(environment, "npm_config_registry", registry, TRUE);
    if (!npm && yarn[0])
        return environment;

    /* There is a mirror, or the default image is too old to have noted Yarn's own hosts. */
    g_autofree char *base = cordon_mirror_base(corepack ? corepack->url : registry);
    if (!npm)
        environment = g_environ_setenv(environment, "YARN_NPM_REGISTRY_SERVER", base, TRUE);
    return g_environ_setenv(environment, "COREPACK_NPM_REGISTRY", base, TRUE);
}

/* Without always-auth, Yarn 1 logs in only for scoped packages. */
static void write_token(GString *text, const CordonMirror *mirror)
{
    g_autofree char *place = cordon_mirror_base(strstr(mirror->url, "//"));

    g_string_append_printf(text, "%s/:_authToken=" CORDON_SECRET_FORMAT "\n%s/:always-auth=true\n",
                           place, mirror->secret, place);
}

static void write_npmrc(const CordonMirrors *mirrors, GString *text)
{
    const CordonMirror *main = cordon_mirrors_main(mirrors, "npm");

    g_string_append(text, "audit=false\n");
    if (main)
        g_string_append_printf(text, "registry=%s\n", main->url);
    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (mirror->name)
            g_string_append_printf(text, "@%s:registry=%s\n", mirror->name, mirror->url);
        if (mirror->secret)
            write_token(text, mirror);
    }
}

static void write_yarn_server(GString *text, const char *indent, const CordonMirror *mirror)
{
    g_string_append_printf(text, "%snpmRegistryServer: \"%s\"\n", indent, mirror->url);
    if (mirror->secret)
        g_string_append_printf(text,
                               "%snpmAlwaysAuth: true\n%snpmAuthToken: " CORDON_SECRET_FORMAT "\n",
                               indent, indent, mirror->secret);
}

static void write_yarn_yaml(const CordonMirrors *mirrors, GString *text)
{
    const CordonMirror *main = cordon_mirrors_main(mirrors, "Yarn");
    g_autoptr(GString) plain = g_string_new(NULL), scopes = g_string_new(NULL);

    if (main)
        write_yarn_server(text, "", main);
    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (!mirror->tls)
            g_string_append_printf(plain, "  - \"%s\"\n", mirror->host);
        if (mirror->name) {
            g_string_append_printf(scopes, "  \"%s\":\n", mirror->name);
            write_yarn_server(scopes, "    ", mirror);
        }
    }
    if (plain->len > 0)
        g_string_append_printf(text, "unsafeHttpWhitelist:\n%s", plain->str);
    if (scopes->len > 0)
        g_string_append_printf(text, "npmScopes:\n%s", scopes->str);
}

static void write_files(const CordonMirrors *mirrors, GPtrArray *files)
{
    write_npmrc(mirrors, cordon_guest_file(files, "~/.npmrc"));
    write_yarn_yaml(mirrors, cordon_guest_file(files, "~/.yarnrc.yml"));
}

const CordonClients cordon_clients_npm = { find, set_variables, write_files };
