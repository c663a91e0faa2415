/* Applies one settings file, as far as its author is believed. */
#include "policy/settings.h"

#include "base/error.h"
#include "base/process.h"
#include "base/wildcard.h"
#include "policy/presets.h"

#include <string.h>

#define FILE_VERSION "1"

typedef struct {
    CordonPolicy *policy;
    CordonAuthor author;
    CordonHideScope scope;
    char *folder;
    GPtrArray *untrusted; /* keys skipped until `cordon trust` */
    GPtrArray *forbidden; /* what no project may set */
    GPtrArray *hidden, *denied;
} Reading;

static gboolean from_project(const Reading *reading)
{
    return reading->author == CORDON_AUTHOR_PROJECT || reading->author == CORDON_AUTHOR_STRANGER;
}

static gboolean only_narrows(const Reading *reading)
{
    return reading->author == CORDON_AUTHOR_STRANGER || reading->author == CORDON_AUTHOR_ABOVE;
}

static gboolean note(GPtrArray *list, const char *word)
{
    if (!g_ptr_array_find_with_equal_func(list, word, g_str_equal, NULL))
        g_ptr_array_add(list, g_strdup(word));
    return TRUE;
}

static gboolean store(Reading *reading, const CordonSetting *setting, const CordonYaml *node,
                      const char *text, GError **error)
{
    if (!g_str_equal(setting->name, "hide"))
        return cordon_setting_apply_written(setting, reading->policy, text, reading->folder, error);

    g_autofree char *place = cordon_yaml_place(node), *label = g_strconcat(place, ": hide", NULL);
    return cordon_policy_add_hide(reading->policy, text, label, reading->scope, error);
}

static gboolean apply_text(Reading *reading, const CordonSetting *setting, const CordonYaml *node,
                           const char *text, GError **error)
{
    if (!text)
        return cordon_yaml_fail(node, error,
                                "%s: expected one value; put quotes around one that "
                                "holds \": \"",
                                setting->name);
    if (only_narrows(reading) && !cordon_setting_narrows(setting, reading->policy, text))
        return note(reading->untrusted, setting->name);
    if (from_project(reading) && g_str_equal(setting->name, "env") && !strchr(text, '='))
        return note(reading->forbidden, "env without a value");
    if (!store(reading, setting, node, text, error)) {
        g_prefix_error(error, "%s: ", setting->name);
        return cordon_yaml_locate(node, error);
    }
    if (from_project(reading) && g_str_equal(setting->name, "hide"))
        note(reading->hidden, text);
    if (from_project(reading) && g_str_equal(setting->name, "deny"))
        note(reading->denied, text);
    return TRUE;
}

static gboolean takes_lines(const CordonSetting *setting)
{
    return g_strv_contains(
        CORDON_STRV("hide", "deny", "allow", "include", "out", "ro", "build-allow"), setting->name);
}

/* A block holds an entry a line, as .gitignore does. */
static gboolean apply_lines(Reading *reading, const CordonSetting *setting, const CordonYaml *node,
                            GError **error)
{
    g_auto(GStrv) lines = g_strsplit(node->text, "\n", -1);

    for (gsize i = 0; lines[i]; i++) {
        const char *line = g_strchug(lines[i]);

        if (*line && *line != '#' && !apply_text(reading, setting, node, line, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean apply_env_map(Reading *reading, const CordonSetting *setting, const CordonYaml *map,
                              GError **error)
{
    for (guint i = 0; i < map->items->len; i++) {
        const CordonYaml *value = map->items->pdata[i];
        g_autofree char *text =
            value->text ? g_strconcat(value->key->text, "=", value->text, NULL) : NULL;

        if (!apply_text(reading, setting, value, text, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_source(const Reading *reading, const CordonYaml *map, const char *variable,
                            CordonSecretSource *source, GError **error)
{
    static const char *const keys[] = { "variable", "file", "command" };
    guint given = 0;

    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        const CordonYaml *value = cordon_yaml_get(map, keys[i]);

        if (value && !value->text)
            return cordon_yaml_fail(value, error, "%s: expected one line of text", keys[i]);
        given += value != NULL;
    }
    if (given > 1 || (!given && !variable))
        return cordon_yaml_fail(map, error, "give one of variable, file and command");

    const char *file = cordon_yaml_get_text(map, "file");
    g_autofree char *path = file ? cordon_setting_path(file, reading->folder) : NULL;
    CordonSecretSource read = {
        .variable = (char *)(given ? cordon_yaml_get_text(map, "variable") : variable),
        .file = path,
        .command = (char *)cordon_yaml_get_text(map, "command"),
    };
    cordon_secret_source_set(source, &read);
    return TRUE;
}

static gboolean is_bound(const CordonPolicy *policy, const char *name, const char *endpoint)
{
    g_autoptr(CordonRule) rule = cordon_rule_parse(endpoint, NULL);

    for (guint i = 0; rule && i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];

        if (g_str_equal(secret->name, name) &&
            cordon_secret_is_bound(secret, rule->host, rule->port))
            return TRUE;
    }
    return FALSE;
}

static gboolean apply_secret_map(Reading *reading, const CordonYaml *map, GError **error)
{
    static const char *const keys[] = { "name", "host", "variable", "file", "command", NULL };
    const char *name = cordon_yaml_get_text(map, "name");
    g_auto(CordonSecretSource) source = { 0 };

    if (!cordon_yaml_check_keys(map, keys, error))
        return FALSE;

    g_auto(GStrv) hosts = cordon_yaml_to_strv(cordon_yaml_get(map, "host"), error);
    if (!hosts)
        return FALSE;
    if (!name || !hosts[0])
        return cordon_yaml_fail(map, error, "a secret needs a name and a host");
    if (!read_source(reading, map, name, &source, error))
        return FALSE;
    for (gsize i = 0; hosts[i]; i++) {
        /* Under --untrusted an entry can only say where the agent's own key is kept. */
        if (reading->author == CORDON_AUTHOR_USER_WARY &&
            !is_bound(reading->policy, name, hosts[i]))
            continue;
        if (!cordon_policy_bind_secret(reading->policy, name, hosts[i], &source, error)) {
            g_prefix_error(error, "secret: ");
            return cordon_yaml_locate(map, error);
        }
    }
    return TRUE;
}

static gboolean apply_item(Reading *reading, const CordonSetting *setting, const CordonYaml *node,
                           GError **error)
{
    static const char *const source_keys[] = { "variable", "file", "command", NULL };
    gboolean map = node->kind == CORDON_YAML_MAP;

    if (node->kind == CORDON_YAML_NULL)
        return TRUE;
    if (reading->author == CORDON_AUTHOR_ABOVE && !(setting->flags & CORDON_SETTING_NARROWS))
        return g_str_equal(setting->name, "untrusted") || note(reading->untrusted, setting->name);
    if (map && g_str_equal(setting->name, "secret"))
        return apply_secret_map(reading, node, error);
    if (reading->author == CORDON_AUTHOR_USER_WARY && (setting->flags & CORDON_SETTING_GRANTS))
        return TRUE;
    if (map && g_strv_contains(CORDON_STRV("env", "build-arg"), setting->name))
        return apply_env_map(reading, setting, node, error);
    if (map && g_str_equal(setting->name, "model-key"))
        return cordon_yaml_check_keys(node, source_keys, error) &&
               read_source(reading, node, NULL, &reading->policy->model_key, error);
    if (node->joined && (setting->flags & CORDON_SETTING_NARROWS))
        return cordon_yaml_fail(node, error,
                                "%s: YAML runs these lines together as one value; start each "
                                "with \"- \"",
                                setting->name);
    if (node->block && takes_lines(setting))
        return apply_lines(reading, setting, node, error);
    return apply_text(reading, setting, node, node->text, error);
}

/* Lists may nest, so that an alias of one can stand beside more entries. */
static gboolean apply_setting(Reading *reading, const CordonSetting *setting,
                              const CordonYaml *node, GError **error)
{
    gboolean repeats =
        setting->kind == CORDON_SETTING_LIST || setting->kind == CORDON_SETTING_OTHER;

    if (from_project(reading) && !(setting->flags & CORDON_SETTING_PROJECT))
        return note(reading->forbidden, setting->name);
    if (!repeats || node->kind != CORDON_YAML_LIST)
        return apply_item(reading, setting, node, error);
    for (guint i = 0; i < node->items->len; i++) {
        if (!apply_setting(reading, setting, node->items->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean extend(GPtrArray *list, const CordonYaml *node, GError **error)
{
    g_auto(GStrv) texts = cordon_yaml_to_strv(node, error);

    for (gsize i = 0; texts && texts[i]; i++)
        g_ptr_array_add(list, g_strdup(texts[i]));
    return texts != NULL;
}

/* Presets are expanded only when the steps run, which a cached result makes rare. */
static gboolean check_step_rule(const CordonYaml *item, GError **error)
{
    if (!cordon_preset_check_spelling(item->text, error))
        return cordon_yaml_locate(item, error);
    if (item->text[0] == '@')
        return TRUE;

    g_autoptr(CordonRule) rule = cordon_rule_parse(item->text, error);
    return rule || cordon_yaml_locate(item, error);
}

static gboolean check_step_rules(const CordonYaml *node, GError **error)
{
    if (node && node->text)
        return check_step_rule(node, error);
    for (guint i = 0; node && i < node->items->len; i++) {
        if (!check_step_rule(node->items->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_steps(Reading *reading, CordonSteps *steps, const CordonYaml *run,
                          const CordonYaml *allow, GError **error)
{
    const char *project = steps == &reading->policy->prepare ? reading->policy->project : NULL;
    guint first = steps->run->len;

    steps->allow_given |= allow != NULL;

    if (!extend(steps->run, run, error))
        return FALSE;
    for (guint i = first; !allow && i < steps->run->len; i++)
        cordon_steps_imply_grants(steps, steps->run->pdata[i], project);
    return extend(steps->allow, allow, error) && check_step_rules(allow, error);
}

static gboolean apply_steps(Reading *reading, CordonSteps *steps, const CordonYaml *node,
                            GError **error)
{
    static const char *const keys[] = { "run", "allow", "inputs", NULL };

    if (only_narrows(reading)) {
        reading->policy->prepare_skipped |= steps == &reading->policy->prepare;
        return note(reading->untrusted, node->key->text);
    }
    if (reading->author == CORDON_AUTHOR_USER_WARY)
        return TRUE;
    if (node->kind != CORDON_YAML_MAP)
        return add_steps(reading, steps, node, NULL, error);
    return cordon_yaml_check_keys(node, keys, error) &&
           extend(steps->inputs, cordon_yaml_get(node, "inputs"), error) &&
           add_steps(reading, steps, cordon_yaml_get(node, "run"), cordon_yaml_get(node, "allow"),
                     error);
}

/* Indented too far, it would be a variable, or part of steps that are skipped until trusted. */
static gboolean check_indent(const CordonYaml *value, GError **error)
{
    const CordonYaml *hide = cordon_yaml_get(value, "hide"), *deny = cordon_yaml_get(value, "deny");
    const CordonYaml *lost = hide ? hide : deny;

    if (!lost ||
        !g_strv_contains(CORDON_STRV("env", "build-arg", "setup", "prepare"), value->key->text))
        return TRUE;
    return cordon_yaml_fail(lost->key, error, "%s is indented under %s; line the two up",
                            lost->key->text, value->key->text);
}

/* load.c reads the user's. A project that could approve its own files would leave nothing held. */
static gboolean check_approve(Reading *reading, const CordonYaml *node, GError **error)
{
    if (from_project(reading))
        return cordon_yaml_fail(node->key, error,
                                "approve: a project cannot approve its own files, even if it is "
                                "trusted; move this under `projects:` in your own config.yaml");
    return reading->author != CORDON_AUTHOR_ABOVE || note(reading->untrusted, "approve");
}

static gboolean check_shape(const CordonYaml *map, gboolean top, GError **error)
{
    const CordonYaml *version = cordon_yaml_get(map, "version");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (version && g_strcmp0(version->text, FILE_VERSION) != 0)
        return cordon_yaml_fail(version, error,
                                "this cordon reads version " FILE_VERSION " only; upgrade cordon");
    for (const CordonSetting *setting = cordon_settings; setting->name; setting++)
        g_strv_builder_add(builder, setting->name);
    g_strv_builder_add_many(builder, "version", "setup", "prepare", "approve",
                            top ? "projects" : NULL, NULL);

    g_auto(GStrv) known = g_strv_builder_end(builder);
    return cordon_yaml_check_keys(map, (const char *const *)known, error);
}

static gboolean check_one_image(const CordonYaml *map, GError **error)
{
    return !cordon_yaml_get_text(map, "image") || !cordon_yaml_get_text(map, "dockerfile") ||
           cordon_yaml_fail(cordon_yaml_get(map, "dockerfile"), error,
                            "give image or dockerfile, not both");
}

static void say(Reading *reading, const char *name, const char *before, GPtrArray *words,
                const char *after)
{
    if (words->len > 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)words->pdata);
        cordon_policy_notice(reading->policy, "%s %s %s%s", name, before, list, after);
    }
}

static void report(Reading *reading, const CordonYaml *map)
{
    g_autofree char *name = g_path_get_basename(map->file);

    say(reading, name, "hides", reading->hidden, "");
    say(reading, name, "denies", reading->denied, "");
    if (reading->author == CORDON_AUTHOR_ABOVE)
        say(reading, map->key ? map->key->text : name,
            "is a folder above this project, so skipped:", reading->untrusted,
            ". To set these beneath it, end its key with /**");
    else
        say(reading, name, "is not trusted, so skipped:", reading->untrusted,
            ". Read it, then run: cordon trust");
    say(reading, name, "may never set", reading->forbidden, "; use a flag or your own config.yaml");
}

static CordonHideScope scope_of(const CordonYaml *map, CordonAuthor author, gboolean top)
{
    gboolean many = map->key && strpbrk(map->key->text, CORDON_WILDCARD_SPECIALS);

    return top || many || author == CORDON_AUTHOR_ABOVE ? CORDON_HIDE_STANDING
                                                        : CORDON_HIDE_PROJECT;
}

gboolean cordon_policy_apply_file(CordonPolicy *policy, const CordonYaml *map, CordonAuthor author,
                                  gboolean top, GError **error)
{
    g_autofree char *file = g_canonicalize_filename(map->file, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    g_autoptr(GPtrArray) untrusted = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_autoptr(GPtrArray) forbidden = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_autoptr(GPtrArray) hidden = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_autoptr(GPtrArray) denied = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    Reading reading = {
        policy, author, scope_of(map, author, top), folder, untrusted, forbidden, hidden, denied,
    };
    gboolean ok = check_shape(map, top, error) && check_one_image(map, error);

    for (guint i = 0; ok && i < map->items->len; i++) {
        const CordonYaml *value = map->items->pdata[i];
        const CordonSetting *setting = cordon_setting_find(value->key->text);

        if (!check_indent(value, error))
            ok = FALSE;
        else if (setting)
            ok = apply_setting(&reading, setting, value, error);
        else if (g_str_equal(value->key->text, "setup"))
            ok = apply_steps(&reading, &policy->setup, value, error);
        else if (g_str_equal(value->key->text, "prepare"))
            ok = apply_steps(&reading, &policy->prepare, value, error);
        else if (g_str_equal(value->key->text, "approve"))
            ok = check_approve(&reading, value, error);
    }
    report(&reading, map);
    return ok;
}
