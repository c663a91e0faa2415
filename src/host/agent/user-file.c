#include "agent/user-file.h"

#include "agent/toml-reader.h"
#include "base/error.h"
#include "base/file.h"
#include "base/jsonc.h"
#include "base/path.h"

#include <fcntl.h>
#include <string.h>

/* ~/.claude.json grows with use. */
#define SETTINGS_MAX (64u << 20)

char *cordon_user_path(const CordonProfile *profile, const char *path)
{
    for (char **moved = profile->moved; *moved != NULL; moved += 2) {
        const char *usual = moved[0], *place = moved[1] + strlen("$");
        g_autofree char *variable = g_strndup(place, strcspn(place, "/"));
        const char *value = g_getenv(variable);

        if (value == NULL || value[0] == '\0' || !cordon_path_is_within(path, usual))
            continue;

        /* A quoted ~ is left as it is by the shell. The current folder is the project's. */
        g_autofree char *whole = g_strconcat(value + (g_str_has_prefix(value, "~/") ? 2 : 0),
                                             place + strlen(variable), path + strlen(usual), NULL);
        return g_canonicalize_filename(whole, g_get_home_dir());
    }
    return g_build_filename(g_get_home_dir(), path, NULL);
}

static json_t *from_yaml(const CordonYaml *node)
{
    if (node->kind == CORDON_YAML_NULL)
        return json_null();
    if (node->kind == CORDON_YAML_TEXT) {
        json_t *typed = json_loads(node->text, JSON_DECODE_ANY, NULL);

        if (json_is_boolean(typed) || json_is_number(typed))
            return typed;
        json_decref(typed);
        return json_string(node->text);
    }

    json_t *all = node->kind == CORDON_YAML_MAP ? json_object() : json_array();
    for (guint i = 0; i < node->items->len; i++) {
        const CordonYaml *item = node->items->pdata[i];

        if (node->kind == CORDON_YAML_MAP)
            json_object_set_new(all, item->key->text, from_yaml(item));
        else
            json_array_append_new(all, from_yaml(item));
    }
    return all;
}

static json_t *parse_yaml(const char *path, GBytes *bytes, GError **error)
{
    g_autoptr(CordonYaml) root =
        cordon_yaml_parse(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);

    if (root != NULL && root->kind == CORDON_YAML_NULL)
        return json_object();
    if (root != NULL && root->kind != CORDON_YAML_MAP)
        cordon_yaml_fail(root, error, "expected names with their values");
    return root != NULL && root->kind == CORDON_YAML_MAP ? from_yaml(root) : NULL;
}

static json_t *parse_toml(const char *path, GBytes *bytes, GError **error)
{
    guint line = 1;
    g_autofree char *text =
        cordon_toml_to_json(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), &line);
    json_t *settings = text != NULL ? json_loads(text, 0, NULL) : NULL;

    if (settings == NULL)
        cordon_fail(error, "%s:%u: this is not TOML", path, line);
    return settings;
}

json_t *cordon_user_file_load(const char *path, GError **error)
{
    cordon_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GBytes) bytes = fd >= 0 ? cordon_read_all(fd, SETTINGS_MAX) : NULL;

    if (bytes == NULL) {
        cordon_fail_errno(error, "cannot read %s", path);
        return NULL;
    }

    if (g_str_has_suffix(path, ".toml"))
        return parse_toml(path, bytes, error);
    if (g_str_has_suffix(path, ".yaml") || g_str_has_suffix(path, ".yml"))
        return parse_yaml(path, bytes, error);
    return cordon_jsonc_parse(path, bytes, error);
}

json_t *cordon_user_settings(const CordonProfile *profile, const char *path, GError **error)
{
    g_autofree char *source = cordon_user_path(profile, path);

    return cordon_user_file_load(source, error);
}
