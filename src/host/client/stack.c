#include "client/stack.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "client/default-image.h"
#include "client/devcontainer-layer.h"
#include "client/dockerfile-image.h"
#include "client/registry.h"
#include "policy/devcontainer-values.h"
#include "policy/environment.h"
#include "vm/machine.h"
#include "wire/boot.h"

enum {
    TITLE_MAX = 72
};

static gboolean check_host(const CordonPolicy *policy, GError **error)
{
    CordonAccel accel = CORDON_ACCEL_AUTO;

    return (policy->accel == NULL || cordon_accel_parse(policy->accel, &accel, error)) &&
           cordon_machine_check_host(cordon_policy_arch(policy), accel, error);
}

static CordonImage *open_image(const CordonPolicy *policy, GError **error)
{
    const CordonDevcontainer *file = policy->devcontainer;

    if (policy->build.text != NULL)
        return cordon_dockerfile_image(policy, error);
    if (file != NULL && file->gives_image)
        return cordon_registry_image(policy, file->image, error);
    return cordon_image_open(policy, policy->image, error);
}

/* The file's word, then that of its own image, which without any means root. */
static const char *wanted_user(const CordonDevcontainer *file, const CordonImage *image)
{
    const char *remote = cordon_json_string(image->config, "remote_user");
    const char *user = cordon_json_string(image->config, "user");

    if (file->user != NULL || !file->gives_image || image->config == NULL)
        return file->user;
    return remote != NULL ? remote : user != NULL ? user : "root";
}

/* Sets @name to "root", to another name for the guest's user, or to NULL for its own. */
static gboolean name_user(const char *wanted, char **name, GError **error)
{
    g_autofree char *word = g_strndup(wanted, wanted != NULL ? strcspn(wanted, ":") : 0);

    if (g_strcmp0(word, "0") == 0)
        *name = g_strdup("root");
    if (word == NULL || word[strspn(word, G_CSET_DIGITS)] == '\0' ||
        g_str_equal(word, CORDON_GUEST_USER))
        return TRUE;

    g_autofree char *shown = cordon_text_escape(word);
    if (!g_regex_match_simple("\\A[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}\\z", word, 0, 0))
        return cordon_fail(error, "\"%s\" cannot name a user; set remoteUser to another", shown);
    *name = g_steal_pointer(&word);
    return TRUE;
}

/* Adds the variables under @key to @env and to @manner's, where null takes one away. */
static GStrv add_variables(GStrv env, json_t *manner, const CordonPolicy *policy, const char *key)
{
    g_autoptr(json_t) settings = cordon_devcontainer_substitute(
        policy->devcontainer->settings,
        &(CordonVariables){ .project = policy->project, .env = env });
    const char *name;
    json_t *value;

    json_object_foreach (json_object_get(settings, key), name, value) {
        g_autofree char *text = cordon_devcontainer_text(value);

        json_object_set_new(json_object_get(manner, "env"), name, cordon_json_from_bytes(text));
        env =
            text != NULL ? g_environ_setenv(env, name, text, TRUE) : g_environ_unsetenv(env, name);
    }
    return env;
}

typedef struct {
    CordonVariables variables;
    GPtrArray *lines;
} Commands;

static void add_command(Commands *commands, json_t *settings, const char *key)
{
    g_autoptr(json_t) filled = cordon_devcontainer_substitute(settings, &commands->variables);
    const json_t *value = json_object_get(filled, key);
    g_autofree char *line = cordon_devcontainer_command(json_object_get(filled, key));

    if (line == NULL)
        return;

    /* A step's first line is what the user sees as progress. */
    g_autofree char *text =
        json_is_string(value) ? cordon_devcontainer_text(value) : json_dumps(value, 0);
    g_autofree char *start = g_strndup(text, TITLE_MAX), *shown = cordon_text_escape(start);
    g_ptr_array_add(commands->lines, g_strdup_printf("# %s: %s\n%s\n", key, shown, line));
}

/* Those of features come before the file's own, which is NULL if it is overruled. */
static void add_commands(Commands *commands, const GPtrArray *features, json_t *own,
                         const char *key)
{
    for (guint i = 0; i < features->len; i++)
        add_command(commands, ((CordonFeature *)features->pdata[i])->about, key);
    add_command(commands, own, key);
}

/* For client/start-commands.c. */
static void add_start(json_t *manner, const CordonPolicy *policy, const GPtrArray *features,
                      GStrv env)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    g_autoptr(GString) entrypoints = g_string_new(NULL);
    const GArray *ports = policy->devcontainer->ports;
    json_t *forwards = json_array();

    add_commands(&(Commands){ { policy->project, env }, lines }, features,
                 policy->devcontainer->settings, CORDON_START_COMMAND);
    for (guint i = 0; i < features->len; i++) {
        const char *line =
            cordon_json_string(((CordonFeature *)features->pdata[i])->about, "entrypoint");

        if (line != NULL)
            g_string_append_printf(entrypoints, "%s\n", line);
    }
    for (guint i = 0; i < ports->len; i++) {
        if (cordon_policy_forwards(policy, g_array_index(ports, guint16, i)))
            json_array_append_new(forwards, json_sprintf("%u", g_array_index(ports, guint16, i)));
    }

    g_autofree char *start = g_strjoinv("", (char **)lines->pdata);
    json_object_update_new(manner, json_pack("{s:o, s:o, s:o}", "entrypoints",
                                             cordon_json_from_bytes(entrypoints->str), "start",
                                             cordon_json_from_bytes(start), "ports", forwards));
}

/* The create commands are `prepare:` steps, ahead of any others. */
static CordonImage *stack_steps(CordonImage *bare, const CordonPolicy *policy,
                                const GPtrArray *features, GStrv env,
                                const CordonLayerRecipe *agent, const char *project, GError **error)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    const CordonDevcontainer *file = policy->devcontainer;
    CordonPolicy view = *policy;

    for (const char *const *key = cordon_create_commands; *key != NULL; key++)
        add_commands(&(Commands){ { policy->project, env }, steps }, features,
                     file->creates ? file->settings : NULL, *key);
    for (guint i = 0; i < policy->prepare.run->len; i++)
        g_ptr_array_add(steps, g_strdup(policy->prepare.run->pdata[i]));
    view.prepare.run = steps;
    return cordon_layer_stack(bare, &view, agent, project, error);
}

static CordonImage *stack_devcontainer(CordonImage *bare, const CordonPolicy *policy,
                                       const CordonLayerRecipe *agent, const char *project,
                                       GError **error)
{
    const CordonDevcontainer *file = policy->devcontainer;
    g_autoptr(GPtrArray) features = cordon_features_copy(file->features);
    g_autofree char *user = NULL;

    if (!name_user(wanted_user(file, bare), &user, error) ||
        !cordon_registry_features(policy, features, error) ||
        !cordon_features_sort(
            features, json_object_get(file->settings, "overrideFeatureInstallOrder"), error) ||
        !cordon_devcontainer_add_layer(bare, policy, features, user, error))
        return NULL;

    g_autoptr(json_t) manner = json_pack("{s:s*, s:{}}", "user", user, "env");
    g_auto(GStrv) env = add_variables(cordon_devcontainer_image_variables(bare, user), manner,
                                      policy, "containerEnv");

    g_strfreev(add_variables(g_strdupv(env), manner, policy, "remoteEnv"));
    bare->manner = json_incref(manner);

    /* How a workspace starts is added last, so that it is no part of what `prepare:` depends on. */
    CordonImage *image = stack_steps(bare, policy, features, env, agent, project, error);
    if (image != NULL)
        add_start(image->manner, policy, features, env);
    return image;
}

CordonImage *cordon_stack(const CordonPolicy *policy, const CordonLayerRecipe *agent,
                          const char *project, GError **error)
{
    g_autoptr(CordonImage) bare = check_host(policy, error) ? open_image(policy, error) : NULL;

    if (bare == NULL)
        return NULL;
    return policy->devcontainer != NULL ? stack_devcontainer(bare, policy, agent, project, error)
                                        : cordon_layer_stack(bare, policy, agent, project, error);
}
