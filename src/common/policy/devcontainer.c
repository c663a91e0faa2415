/* Keys are obeyed by a list, so that one which the specification gains later is named instead. */
#include "policy/devcontainer.h"
#include "policy/devcontainer-values.h"
#include "policy/features.h"

#include "base/error.h"
#include "base/file.h"
#include "base/jsonc.h"
#include "base/process.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

#define FOLDER ".devcontainer"
#define NAME "devcontainer.json"

static const struct {
    const char *key;
    json_type type;
} typed_keys[] = {
    { "image", JSON_STRING },        { "build", JSON_OBJECT },
    { "dockerFile", JSON_STRING },   { "context", JSON_STRING },
    { "remoteUser", JSON_STRING },   { "containerUser", JSON_STRING },
    { "forwardPorts", JSON_ARRAY },  { "workspaceFolder", JSON_STRING },
    { "features", JSON_OBJECT },     { "overrideFeatureInstallOrder", JSON_ARRAY },
    { "containerEnv", JSON_OBJECT }, { "remoteEnv", JSON_OBJECT },
};

/* These speak to an editor, or ask for what a guest has anyway. */
static const char *const idle_keys[] = {
    "$schema",
    "name",
    "customizations",
    "settings",
    "extensions",
    "portsAttributes",
    "otherPortsAttributes",
    "init",
    "overrideCommand",
    "shutdownAction",
    "updateRemoteUserUID",
    "waitFor",
    NULL,
};

static void add_if_present(GStrvBuilder *paths, const char *project, const char *path)
{
    g_autofree char *full = g_build_filename(project, path, NULL);
    struct stat info;

    if (lstat(full, &info) == 0)
        g_strv_builder_add(paths, path);
}

GStrv cordon_devcontainer_list(const char *project)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autofree char *folder = g_build_filename(project, FOLDER, NULL);
    g_auto(GStrv) names =
        g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ? NULL : cordon_list_folder(folder, NULL);

    add_if_present(paths, project, FOLDER "/" NAME);
    add_if_present(paths, project, "." NAME);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(FOLDER, *name, NAME, NULL);
        add_if_present(paths, project, path);
    }
    return g_strv_builder_end(paths);
}

const char *cordon_devcontainer_usual(char **paths)
{
    return paths[0] &&
                   (!paths[1] || g_strv_contains(CORDON_STRV(FOLDER "/" NAME, "." NAME), *paths))
               ? paths[0]
               : NULL;
}

static GStrv list_obeyed(void)
{
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();

    for (gsize i = 0; i < G_N_ELEMENTS(typed_keys); i++)
        g_strv_builder_add(keys, typed_keys[i].key);
    g_strv_builder_addv(keys, (const char **)cordon_create_commands);
    g_strv_builder_add(keys, CORDON_START_COMMAND);
    return g_strv_builder_end(keys);
}

/* Only a slip is pointed out: the specification has real keys that are little further apart. */
static void ignore_key(CordonDevcontainer *file, const char *prefix, const char *key,
                       const char *const *known)
{
    for (; *known; known++) {
        g_autofree char *lower = g_ascii_strdown(*known, -1);

        if (cordon_text_distance(key, lower) <= 1)
            break;
    }
    g_ptr_array_add(file->ignored,
                    *known ? g_strdup_printf("%s%s (did you mean %s?)", prefix, key, *known)
                           : g_strconcat(prefix, key, NULL));
}

static gboolean take_settings(CordonDevcontainer *file, json_t *all, const char *project,
                              GError **error)
{
    g_autoptr(json_t) obeyed = json_object();
    g_auto(GStrv) known = list_obeyed();
    const char *key;
    json_t *value;

    json_object_foreach (all, key, value) {
        if (g_strv_contains((const char *const *)known, key))
            json_object_set(obeyed, key, value);
        else if (!g_strv_contains(idle_keys, key))
            ignore_key(file, "", key, (const char *const *)known);
    }
    file->settings = cordon_devcontainer_substitute(
        obeyed, &(CordonVariables){ .project = project, .ignored = file->ignored });
    for (gsize i = 0; i < G_N_ELEMENTS(typed_keys); i++) {
        if (!cordon_devcontainer_check_type(obeyed, typed_keys[i].key, typed_keys[i].type, error))
            return FALSE;
    }
    return cordon_devcontainer_check_values(obeyed, error);
}

/* Returns: the text under the first of two keys that has any, or NULL. */
static const char *either(const json_t *one, const char *key, const json_t *other,
                          const char *other_key)
{
    const char *first = cordon_json_string(one, key),
               *second = cordon_json_string(other, other_key);

    return first && *first ? first : second && *second ? second : NULL;
}

static char *resolve(const char *project, const char *folder, const char *path, GError **error)
{
    g_autofree char *written = g_build_filename(g_path_is_absolute(path) ? "" : folder, path, NULL);

    return cordon_build_path(project, written, error);
}

static gboolean check_build(CordonDevcontainer *file, json_t *build, GError **error)
{
    const char *key;
    json_t *value;

    json_object_foreach (build, key, value) {
        if (g_strv_contains(CORDON_STRV("dockerfile", "context", "target"), key)) {
            if (!cordon_devcontainer_check_type(build, key, JSON_STRING, error))
                return FALSE;
        } else if (!g_str_equal(key, "args")) {
            ignore_key(file, "build.", key, CORDON_STRV("dockerfile", "context", "target", "args"));
        }
    }
    return cordon_devcontainer_check_map(build, "args", error);
}

static gboolean take_build(CordonDevcontainer *file, const char *project, const char *folder,
                           GError **error)
{
    json_t *given = json_object_get(file->settings, "build"), *value;
    const char *dockerfile = either(given, "dockerfile", file->settings, "dockerFile"), *name;
    const char *context = either(given, "context", file->settings, "context");
    CordonBuild *build = &file->build;

    if (!check_build(file, given, error))
        return FALSE;
    if (!dockerfile) {
        file->image = cordon_json_string(file->settings, "image");
        return !file->image || *file->image || cordon_fail(error, "image: it is empty; name one");
    }
    json_object_foreach (json_object_get(given, "args"), name, value) {
        g_autofree char *text = cordon_devcontainer_text(value);

        if (text)
            g_ptr_array_add(build->args, g_strconcat(name, "=", text, NULL));
    }
    build->target = g_strdup(either(given, "target", NULL, "target"));
    if (!(build->dockerfile = resolve(project, folder, dockerfile, error)))
        return FALSE;
    build->context =
        context ? resolve(project, folder, context, error) : g_path_get_dirname(build->dockerfile);
    return build->context && (build->text = cordon_build_read(project, build->dockerfile, error));
}

static gboolean take_ports(CordonDevcontainer *file, GError **error)
{
    const json_t *ports = json_object_get(file->settings, "forwardPorts");

    for (gsize i = 0; i < json_array_size(ports); i++) {
        g_autofree char *text = cordon_devcontainer_text(json_array_get(ports, i));
        const char *colon = text ? strrchr(text, ':') : NULL;
        guint64 port;

        if (!text ||
            !g_ascii_string_to_unsigned(colon ? colon + 1 : text, 10, 0, G_MAXUINT16, &port, NULL))
            return cordon_fail(error, "forwardPorts: expected ports, each at most 65535");
        if (port == 0 || (colon && !g_str_has_prefix(text, "localhost:") &&
                          !g_str_has_prefix(text, "127.0.0.1:")))
            g_ptr_array_add(file->ignored, g_strconcat("the port ", text, NULL));
        else
            g_array_append_vals(file->ports, &(guint16){ (guint16)port }, 1);
    }
    return TRUE;
}

static gboolean take_features(CordonDevcontainer *file, const char *project, const char *folder,
                              GError **error)
{
    const char *id;
    json_t *value;

    json_object_foreach (json_object_get(file->settings, "features"), id, value) {
        if (json_is_false(value))
            continue;
        if (!cordon_feature_is_known(id))
            g_ptr_array_add(file->ignored, g_strconcat("the feature ", id, NULL));
        else if (!cordon_features_add(file->features, id, value, error))
            return FALSE;
    }
    return cordon_features_read_local(file->features, project, folder, error);
}

static char *digest_of(const CordonDevcontainer *file, GBytes *bytes)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    GBytes *parts[] = { bytes, file->build.text };

    /* The same text means other files in another folder. */
    g_checksum_update(sum, (const guchar *)file->path, (gssize)strlen(file->path) + 1);

    for (gsize i = 0; i < G_N_ELEMENTS(parts) && parts[i]; i++) {
        g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, parts[i]);
        g_checksum_update(sum, (const guchar *)digest, -1);
    }
    for (guint i = 0; i < file->features->len; i++)
        cordon_feature_hash(file->features->pdata[i], sum);
    return g_strdup(g_checksum_get_string(sum));
}

static CordonDevcontainer *devcontainer_new(const char *path)
{
    CordonDevcontainer *file = g_new0(CordonDevcontainer, 1);

    file->path = g_strdup(path);
    file->build.args = g_ptr_array_new_with_free_func(g_free);
    file->ports = g_array_new(FALSE, FALSE, sizeof(guint16));
    file->features = cordon_features_new();
    file->ignored = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    return file;
}

CordonDevcontainer *cordon_devcontainer_read(const char *project, const char *path, GError **error)
{
    g_autoptr(CordonDevcontainer) file = devcontainer_new(path);
    g_autoptr(GBytes) bytes = cordon_build_read(project, path, error);
    g_autoptr(json_t) all = bytes ? cordon_jsonc_parse(path, bytes, error) : NULL;
    g_autofree char *folder = g_path_get_dirname(path), *shown = cordon_text_escape(path);

    if (!all)
        return NULL;
    if (!take_settings(file, all, project, error) || !take_build(file, project, folder, error) ||
        !take_ports(file, error) || !take_features(file, project, folder, error)) {
        g_prefix_error(error, "%s: ", shown);
        return NULL;
    }
    file->user = either(file->settings, "remoteUser", file->settings, "containerUser");
    file->digest = digest_of(file, bytes);
    return g_steal_pointer(&file);
}

void cordon_devcontainer_free(CordonDevcontainer *file)
{
    g_free(file->path);
    g_free(file->digest);
    json_decref(file->settings);
    g_free(file->build.dockerfile);
    g_clear_pointer(&file->build.text, g_bytes_unref);
    g_free(file->build.context);
    g_free(file->build.target);
    g_ptr_array_unref(file->build.args);
    g_array_unref(file->ports);
    g_ptr_array_unref(file->features);
    g_ptr_array_unref(file->ignored);
    g_free(file);
}
