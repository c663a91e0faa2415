#include "agent/profile.h"

#include "agent/formats.h"
#include "base/dirs.h"
#include "base/error.h"
#include "messages/streams.h"
#include "policy/locate.h"
#include "policy/policy.h"

#include <string.h>

#define PROFILE_VERSION "1"
#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Reading goes on after an error, which keeps the callers straight; the first error is kept. */
typedef struct {
    const CordonYaml *own, *built_in;
    GError *error;
} Reader;

static GError **first(Reader *reader)
{
    return reader->error == NULL ? &reader->error : NULL;
}

/* The user's file replaces the built-in one key by key. */
static const CordonYaml *top(const Reader *reader, const char *key)
{
    const CordonYaml *node = cordon_yaml_get(reader->own, key);

    return node != NULL ? node : cordon_yaml_get(reader->built_in, key);
}

static gboolean is_set(const CordonYaml *node)
{
    return node != NULL && node->kind != CORDON_YAML_NULL;
}

static char *read_text(Reader *reader, const CordonYaml *node, const char *fallback)
{
    if (is_set(node) && node->kind != CORDON_YAML_TEXT)
        cordon_yaml_fail(node, first(reader), "expected text");
    return g_strdup(is_set(node) && node->text != NULL ? node->text : fallback);
}

static GStrv read_list(Reader *reader, const CordonYaml *node)
{
    GStrv list = cordon_yaml_to_strv(node, first(reader));

    return list != NULL ? list : g_new0(char *, 1);
}

static GStrv read_env(Reader *reader, const CordonYaml *node)
{
    GStrv env = read_list(reader, node);

    for (gsize i = 0; env[i] != NULL; i++) {
        if (strchr(env[i], '=') == NULL)
            cordon_yaml_fail(node, first(reader), "write \"%s\" as NAME=VALUE", env[i]);
    }
    return env;
}

/* Whether @path is relative and has no empty, "." or ".." component. */
static gboolean is_plain(const char *path)
{
    g_autofree char *framed = g_strconcat("/", path, "/", NULL);

    return !strstr(framed, "//") && !strstr(framed, "/./") && !strstr(framed, "/../");
}

static GStrv read_paths(Reader *reader, const CordonYaml *node)
{
    GStrv paths = read_list(reader, node);

    for (gsize i = 0; paths[i] != NULL; i++) {
        if (!is_plain(paths[i]) || paths[i][0] == '~')
            cordon_yaml_fail(node, first(reader),
                             "write \"%s\" relative to the home folder, as in .tool/skills",
                             paths[i]);
    }
    return paths;
}

static void check_keys(Reader *reader, const CordonYaml *map, const char *const *known)
{
    if (map != NULL)
        cordon_yaml_check_keys(map, known, first(reader));
}

static void access_free(gpointer data)
{
    CordonAccess *access = data;

    if (access == NULL)
        return;
    g_free(access->variable);
    g_strfreev(access->hosts);
    g_strfreev(access->model_prefixes);
    g_free(access->api);
    g_strfreev(access->paths);
    g_clear_pointer(&access->sources, g_ptr_array_unref);
    g_strfreev(access->allow);
    g_strfreev(access->env);
    g_free(access->setup);
    g_free(access);
}

static CordonAccess *read_access(Reader *reader, const CordonYaml *map, const char *const *known)
{
    CordonAccess *access = g_new0(CordonAccess, 1);

    check_keys(reader, map, known);
    access->variable = read_text(reader, cordon_yaml_get(map, "variable"), NULL);
    access->hosts = read_list(reader, cordon_yaml_get(map, "host"));
    access->model_prefixes = read_list(reader, cordon_yaml_get(map, "model-prefix"));
    access->allow = read_list(reader, cordon_yaml_get(map, "allow"));
    access->env = read_env(reader, cordon_yaml_get(map, "env"));
    access->setup = read_text(reader, cordon_yaml_get(map, "setup"), "");
    return access;
}

static void read_keys(Reader *reader, CordonProfile *profile)
{
    const CordonYaml *keys = top(reader, "keys");

    profile->keys = g_ptr_array_new_with_free_func(access_free);
    if (is_set(keys) && keys->kind != CORDON_YAML_LIST) {
        cordon_yaml_fail(keys, first(reader), "expected a list, each with a variable and a host");
        return;
    }
    for (guint i = 0; keys != NULL && i < keys->items->len; i++) {
        const CordonYaml *map = keys->items->pdata[i];
        CordonAccess *key = read_access(
            reader, map,
            KEYS("variable", "host", "allow", "env", "setup", "after-login", "model-prefix"));

        key->after_login = g_strcmp0(cordon_yaml_get_text(map, "after-login"), "true") == 0;
        g_ptr_array_add(profile->keys, key);
        if (key->variable == NULL || key->hosts[0] == NULL)
            cordon_yaml_fail(map, first(reader), "a key needs a variable and a host");
    }
}

static void url_source_free(gpointer data)
{
    CordonUrlSource *source = data;

    g_strfreev(source->files);
    g_free(source->url);
    g_free(source->chosen);
    g_strfreev(source->key);
    g_free(source->key_variable);
    g_free(source->key_command);
    g_free(source->key_suffix);
    g_free(source->variables);
    g_free(source);
}

static CordonUrlSource *read_url_source(Reader *reader, const CordonYaml *map)
{
    CordonUrlSource *source = g_new0(CordonUrlSource, 1);

    check_keys(reader, map,
               KEYS("file", "url", "chosen", "key", "key-variable", "key-command", "key-suffix",
                    "variables"));
    source->files = read_paths(reader, cordon_yaml_get(map, "file"));
    source->url = read_text(reader, cordon_yaml_get(map, "url"), NULL);
    source->chosen = read_text(reader, cordon_yaml_get(map, "chosen"), NULL);
    source->key = read_list(reader, cordon_yaml_get(map, "key"));
    source->key_variable = read_text(reader, cordon_yaml_get(map, "key-variable"), NULL);
    source->key_command = read_text(reader, cordon_yaml_get(map, "key-command"), NULL);
    source->key_suffix = read_text(reader, cordon_yaml_get(map, "key-suffix"), NULL);
    source->variables = read_text(reader, cordon_yaml_get(map, "variables"), NULL);
    if (source->url == NULL || (source->files[0] == NULL && source->url[0] != '$'))
        cordon_yaml_fail(map, first(reader), "expected a file, and the field of its url");
    return source;
}

static CordonAccess *read_compatible_access(Reader *reader, const CordonYaml *map)
{
    CordonAccess *access = read_access(reader, map, KEYS("api", "paths", "from", "env", "setup"));
    const CordonYaml *from = cordon_yaml_get(map, "from");

    access->api = read_text(reader, cordon_yaml_get(map, "api"), NULL);
    access->paths = read_list(reader, cordon_yaml_get(map, "paths"));
    access->sources = g_ptr_array_new_with_free_func(url_source_free);
    if (access->api != NULL ? !g_strv_contains(KEYS("anthropic", "openai", "gemini"), access->api)
                            : access->paths[0] == NULL)
        cordon_yaml_fail(map, first(reader),
                         "expected paths, or an api: anthropic, openai or gemini");
    if (is_set(from) && from->kind != CORDON_YAML_LIST)
        cordon_yaml_fail(from, first(reader), "expected a list, each with a file and a url");
    for (guint i = 0; from != NULL && i < from->items->len; i++)
        g_ptr_array_add(access->sources, read_url_source(reader, from->items->pdata[i]));
    return access;
}

static void read_compatible(Reader *reader, CordonProfile *profile)
{
    const CordonYaml *list = top(reader, "compatible");

    profile->compatible = g_ptr_array_new_with_free_func(access_free);
    if (is_set(list) && list->kind != CORDON_YAML_LIST)
        cordon_yaml_fail(list, first(reader), "expected a list, each with an api");
    for (guint i = 0; list != NULL && i < list->items->len; i++)
        g_ptr_array_add(profile->compatible, read_compatible_access(reader, list->items->pdata[i]));
}

static void read_login(Reader *reader, CordonProfile *profile)
{
    const CordonYaml *map = top(reader, "login");

    profile->sign_in_allow = read_list(reader, cordon_yaml_get(map, "sign-in-allow"));
    profile->login_files = read_paths(reader, cordon_yaml_get(map, "files"));
    if (!is_set(map))
        return;
    profile->login = read_access(
        reader, map, KEYS("sign-in", "renew", "sign-in-allow", "files", "allow", "env", "setup"));
    profile->sign_in = read_text(reader, cordon_yaml_get(map, "sign-in"), NULL);
    profile->renew = read_text(reader, cordon_yaml_get(map, "renew"), NULL);
    if (profile->sign_in == NULL || profile->login_files[0] == NULL)
        cordon_yaml_fail(map, first(reader), "a login needs sign-in and files");
}

static void read_install(Reader *reader, CordonProfile *profile)
{
    const CordonYaml *map = top(reader, "install");

    check_keys(reader, map, KEYS("npm", "native", "run", "allow", "check"));
    profile->release = read_text(reader, top(reader, "release"), "latest");
    profile->npm = read_text(reader, cordon_yaml_get(map, "npm"), NULL);
    profile->native = read_text(reader, cordon_yaml_get(map, "native"), NULL);
    profile->check = read_text(reader, cordon_yaml_get(map, "check"), NULL);
    profile->install = read_list(reader, cordon_yaml_get(map, "run"));
    profile->install_allow = read_list(reader, cordon_yaml_get(map, "allow"));
}

static void read_settings(Reader *reader, CordonProfile *profile)
{
    const CordonYaml *map = top(reader, "settings");
    g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(1, NULL, TRUE);

    for (const CordonOption *option = cordon_policy_options; option->name != NULL; option++) {
        if (option->argument != NULL)
            g_ptr_array_add(known, (char *)option->name);
    }
    check_keys(reader, map, (const char *const *)known->pdata);
    profile->settings = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; reader->error == NULL && map != NULL && i < map->items->len; i++) {
        const CordonYaml *node = map->items->pdata[i];

        if (!g_ptr_array_find_with_equal_func(known, node->key->text, g_str_equal, NULL))
            continue;

        g_auto(GStrv) values = read_list(reader, node);
        for (gsize j = 0; values[j] != NULL; j++) {
            g_ptr_array_add(profile->settings, g_strdup(node->key->text));
            g_ptr_array_add(profile->settings, g_strdup(values[j]));
        }
    }
}

static GStrv read_moved(Reader *reader, const CordonYaml *map)
{
    g_autoptr(GStrvBuilder) moved = g_strv_builder_new();

    for (guint i = 0; map != NULL && i < map->items->len; i++) {
        const CordonYaml *node = map->items->pdata[i];
        g_auto(GStrv) places = read_list(reader, node);

        for (gsize j = 0; places[j] != NULL; j++) {
            if (node->key != NULL && places[j][0] == '$')
                g_strv_builder_add_many(moved, node->key->text, places[j], NULL);
            else
                cordon_yaml_fail(node, first(reader), "write it as in .tool: $TOOL_HOME");
        }
    }
    return g_strv_builder_end(moved);
}

static gboolean is_map(Reader *reader, const CordonYaml *node)
{
    if (is_set(node) && node->kind != CORDON_YAML_MAP)
        cordon_yaml_fail(node, first(reader), "expected names with their values");
    return is_set(node) && node->kind == CORDON_YAML_MAP;
}

static json_t *read_advice(Reader *reader, const CordonYaml *map)
{
    json_t *advice = json_object();

    for (guint i = 0; is_map(reader, map) && i < map->items->len; i++) {
        const CordonYaml *node = map->items->pdata[i];
        g_autofree char *text = read_text(reader, node, "it cannot come");

        json_object_set_new(advice, node->key->text, json_string(text));
    }
    return advice;
}

#define FILE_LISTS "from", "only", "drop", "models", "rules", "commands", "paths", "mcp"

static json_t *read_file(Reader *reader, const CordonYaml *map)
{
    json_t *file = json_pack("{s[s] so}", "from", map->key->text, "leave",
                             read_advice(reader, cordon_yaml_get(map, "leave")));
    const CordonYaml *set = cordon_yaml_get(map, "set");

    check_keys(reader, map, KEYS(FILE_LISTS, "leave", "mcp-headers", "mcp-logins", "set"));
    if (!is_plain(map->key->text) || map->key->text[0] == '~')
        cordon_yaml_fail(map->key, first(reader), "write it relative to the home folder");
    for (const char *const *key = KEYS(FILE_LISTS); *key != NULL; key++) {
        g_auto(GStrv) list = read_list(reader, cordon_yaml_get(map, *key));

        if (cordon_yaml_get(map, *key) != NULL)
            json_object_set_new(file, *key, cordon_json_from_strv((const char *const *)list));
    }
    for (const char *const *key = KEYS("mcp-headers", "mcp-logins"); *key != NULL; key++) {
        g_autofree char *text = read_text(reader, cordon_yaml_get(map, *key), NULL);

        json_object_set_new(file, *key, cordon_json_from_bytes(text));
    }
    if (is_map(reader, set))
        json_object_set_new(file, "set", cordon_format_from_yaml(set));
    return file;
}

/* Memory is kept with a conversation, but does not make one; see client/parcel.h. */
static void keep_memory(CordonProfile *profile)
{
    g_autoptr(GRegex) name = g_regex_new("\\{[a-z-]+\\}", 0, 0, NULL);
    g_autoptr(GStrvBuilder) globs = g_strv_builder_new();

    g_strv_builder_addv(globs, (const char **)profile->history);
    for (char **path = profile->memory; *path != NULL; path++) {
        g_autofree char *glob = g_regex_replace_literal(name, *path, -1, 0, "*", 0, NULL);
        g_autofree char *extra = g_strconcat(CORDON_PARCEL_EXTRA, glob, NULL);

        g_strv_builder_add(globs, extra);
    }
    g_strfreev(profile->history);
    profile->history = g_strv_builder_end(globs);
}

static void read_set_up(Reader *reader, CordonProfile *profile)
{
    const CordonYaml *files = top(reader, "files");

    profile->comfort = read_paths(reader, top(reader, "comfort"));
    profile->bare = cordon_yaml_get(reader->own, "comfort") != NULL &&
                    profile->comfort[0] == NULL && cordon_yaml_get(reader->own, "files") == NULL &&
                    cordon_yaml_get(reader->own, "bring") == NULL;
    profile->history = read_paths(reader, top(reader, "history"));
    profile->moved = read_moved(reader, top(reader, "moved"));
    profile->imports = read_paths(reader, top(reader, "imports"));
    /* Memory lies among the history, where a `start` may take it for a conversation. */
    profile->memory = read_paths(reader, cordon_yaml_get(reader->own, "history") != NULL
                                             ? cordon_yaml_get(reader->own, "memory")
                                             : top(reader, "memory"));
    profile->bring = read_list(reader, top(reader, "bring"));
    profile->project_files = read_paths(reader, top(reader, "project-files"));
    profile->model_variables = read_list(reader, top(reader, "model-variables"));
    profile->leave = read_advice(reader, top(reader, "leave"));
    profile->files = json_object();
    for (guint i = 0; is_map(reader, files) && i < files->items->len; i++) {
        const CordonYaml *file = files->items->pdata[i];

        json_object_set_new(profile->files, file->key->text, read_file(reader, file));
    }
    keep_memory(profile);
}

static void read_profile(Reader *reader, CordonProfile *profile)
{
    const CordonYaml *version = cordon_yaml_get(reader->own, "version");
    const CordonYaml *local = top(reader, "local");

    if (version != NULL && g_strcmp0(version->text, PROFILE_VERSION) != 0)
        cordon_yaml_fail(version, first(reader),
                         "this cordon reads profiles of version " PROFILE_VERSION "; upgrade it");
    check_keys(reader, reader->own,
               KEYS("version", "title", "release", "install", "settings", "env", "start", "keys",
                    "compatible", "local", "login", "comfort", "history", "continue", "resume",
                    "moved", "imports", "memory", "bring", "project-files", "model-variables",
                    "leave", "files", "host-commands"));
    profile->title = read_text(reader, top(reader, "title"), profile->name);
    profile->env = read_env(reader, top(reader, "env"));
    profile->start = read_text(reader, top(reader, "start"), NULL);
    profile->continue_words = read_list(reader, top(reader, "continue"));
    profile->resume_words = read_list(reader, top(reader, "resume"));
    profile->host_commands = read_list(reader, top(reader, "host-commands"));
    if (is_set(local))
        profile->local = read_access(reader, local, KEYS("env", "setup"));
    read_install(reader, profile);
    read_settings(reader, profile);
    read_keys(reader, profile);
    read_compatible(reader, profile);
    read_login(reader, profile);
    read_set_up(reader, profile);
    if (profile->start == NULL)
        cordon_yaml_fail(reader->own != NULL ? reader->own : reader->built_in, first(reader),
                         "a profile needs start:, the shell text that runs the agent");
}

/* Sets @path to the user's file or to the built-in one, or to NULL if it does not exist. */
static gboolean find_file(const char *name, gboolean own, char **path, GError **error)
{
    if (!g_ascii_isalnum(name[0]) || name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-_")] != '\0')
        return TRUE;

    g_autofree char *folder =
        own ? cordon_dir_path(CORDON_DIR_CONFIG, "agents", NULL) : cordon_data_path("agents");
    return cordon_settings_locate(folder, name, NULL, path, error);
}

/* A misnamed file counts, so that loading it can say what is wrong. */
gboolean cordon_profile_exists(const char *name)
{
    g_autofree char *own = NULL, *built_in = NULL;

    return !find_file(name, TRUE, &own, NULL) || !find_file(name, FALSE, &built_in, NULL) ||
           own != NULL || built_in != NULL;
}

static gboolean load_file(const char *name, gboolean own, CordonYaml **node, GError **error)
{
    g_autofree char *path = NULL;

    return find_file(name, own, &path, error) &&
           (path == NULL || (*node = cordon_yaml_load(path, error)) != NULL);
}

CordonProfile *cordon_profile_load(const char *name, GError **error)
{
    g_autoptr(CordonProfile) profile = g_new0(CordonProfile, 1);
    g_autoptr(CordonYaml) own = NULL;
    g_autoptr(CordonYaml) built_in = NULL;

    if (!load_file(name, TRUE, &own, error) || !load_file(name, FALSE, &built_in, error))
        return NULL;
    if (own == NULL && built_in == NULL) {
        g_autofree char *folder = cordon_dir_path(CORDON_DIR_CONFIG, "agents", NULL);

        g_set_error(error, CORDON_ERROR, CORDON_ERROR_NOT_FOUND,
                    "no agent is called \"%s\"; `cordon help` lists them, and your own go in %s",
                    name, folder);
        return NULL;
    }

    Reader reader = { own, built_in, NULL };
    profile->name = g_strdup(name);
    read_profile(&reader, profile);
    if (reader.error == NULL)
        return g_steal_pointer(&profile);
    g_propagate_error(error, reader.error);
    return NULL;
}

gboolean cordon_access_serves(const CordonAccess *key, const char *model)
{
    for (char **prefix = key->model_prefixes; *prefix != NULL; prefix++) {
        if (g_str_has_prefix(model, *prefix))
            return TRUE;
    }
    return FALSE;
}

void cordon_profile_free(CordonProfile *profile)
{
    g_free(profile->name);
    g_free(profile->title);
    g_free(profile->release);
    g_free(profile->npm);
    g_free(profile->native);
    g_free(profile->check);
    g_strfreev(profile->install);
    g_strfreev(profile->install_allow);
    g_clear_pointer(&profile->settings, g_ptr_array_unref);
    g_strfreev(profile->env);
    g_free(profile->start);
    g_strfreev(profile->continue_words);
    g_strfreev(profile->resume_words);
    g_strfreev(profile->host_commands);
    g_clear_pointer(&profile->keys, g_ptr_array_unref);
    g_clear_pointer(&profile->compatible, g_ptr_array_unref);
    access_free(profile->local);
    access_free(profile->login);
    g_free(profile->sign_in);
    g_free(profile->renew);
    g_strfreev(profile->sign_in_allow);
    g_strfreev(profile->login_files);
    g_strfreev(profile->comfort);
    g_strfreev(profile->history);
    g_strfreev(profile->moved);
    g_strfreev(profile->imports);
    g_strfreev(profile->memory);
    g_strfreev(profile->bring);
    g_strfreev(profile->project_files);
    g_strfreev(profile->model_variables);
    json_decref(profile->leave);
    json_decref(profile->files);
    g_free(profile);
}

char *cordon_profile_login_path(const CordonProfile *profile)
{
    return cordon_dir_path(CORDON_DIR_DATA, "logins", profile->name, NULL);
}

gboolean cordon_profile_has_login(const CordonProfile *profile)
{
    g_autofree char *path = cordon_profile_login_path(profile);

    return profile->login != NULL && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}
