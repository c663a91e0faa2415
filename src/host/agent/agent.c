#include "agent/agent.h"

#include "agent/compatible.h"
#include "agent/user-file.h"
#include "base/error.h"
#include "base/json.h"
#include "client/model-server.h"
#include "os/os.h"
#include "wire/boot.h"

#include <string.h>

/* Stands for a key that an agent's settings spell out. */
#define WRITTEN_KEY "CORDON_WRITTEN_KEY"

static void add_flag(GArray *flags, const char *name, const char *value)
{
    CordonFlag flag = { name, value };

    g_array_append_val(flags, flag);
}

static CordonPolicy *load_policy(const CordonProfile *profile, const CordonAccess *access,
                                 const CordonFlag *flags, const char *project, GError **error)
{
    g_autoptr(GArray) own = g_array_sized_new(TRUE, TRUE, sizeof(CordonFlag), 1);
    g_autoptr(GPtrArray) secrets = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < profile->settings->len; i += 2)
        add_flag(own, profile->settings->pdata[i], profile->settings->pdata[i + 1]);
    for (gsize i = 0; access != NULL && access->allow[i] != NULL; i++)
        add_flag(own, "allow", access->allow[i]);
    for (gsize i = 0; access != NULL && access->variable != NULL && access->hosts[i] != NULL; i++) {
        g_ptr_array_add(secrets, g_strconcat(access->variable, "@", access->hosts[i], NULL));
        add_flag(own, "secret", secrets->pdata[i]);
    }
    return cordon_policy_load(flags, project, &g_array_index(own, CordonFlag, 0), error);
}

/* In the environment, or given a source in the user's settings. */
static gboolean is_at_hand(const CordonAccess *key, const CordonPolicy *policy)
{
    const char *value = g_getenv(key->variable);

    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];

        if (g_str_equal(secret->name, key->variable) &&
            g_strv_contains((const char *const *)key->hosts, secret->host))
            return TRUE;
    }
    return value != NULL && value[0] != '\0';
}

static gboolean serves_users_model(const CordonProfile *profile, const CordonAccess *key)
{
    g_autofree char *model = key->model_prefixes[0] != NULL ? cordon_user_model(profile) : NULL;

    return model != NULL && cordon_access_serves(key, model);
}

static const CordonAccess *choose(const CordonProfile *profile, const CordonPolicy *policy)
{
    gboolean has_login = !policy->untrusted && cordon_profile_has_login(profile);

    if (policy->local_models->len > 0)
        return profile->local;
    for (guint i = 0; !policy->untrusted && i < profile->keys->len; i++) {
        const CordonAccess *key = profile->keys->pdata[i];

        if (is_at_hand(key, policy) && serves_users_model(profile, key))
            return key;
    }
    for (guint i = 0; i < profile->keys->len; i++) {
        const CordonAccess *key = profile->keys->pdata[i];

        if (is_at_hand(key, policy) && !(has_login && key->after_login))
            return key;
    }
    return has_login ? profile->login : NULL;
}

/* --untrusted reads a secret from the user's settings only where the profile binds the same one. */
static const CordonAccess *find_kept_key(const CordonProfile *profile, const CordonFlag *flags,
                                         const char *project)
{
    for (guint i = 0; i < profile->keys->len; i++) {
        const CordonAccess *key = profile->keys->pdata[i];
        g_autoptr(CordonPolicy) policy = load_policy(profile, key, flags, project, NULL);

        for (guint j = 0; policy != NULL && j < policy->secrets->len; j++) {
            const CordonSecret *secret = policy->secrets->pdata[j];

            if (g_str_equal(secret->name, key->variable) &&
                g_strcmp0(secret->source.variable, key->variable) != 0)
                return key;
        }
    }
    return NULL;
}

static CordonPolicy *load_policy_for_url(const CordonProfile *profile, const CordonBaseUrl *url,
                                         char *key, const CordonFlag *flags, const char *project,
                                         GError **error)
{
    g_autoptr(GPtrArray) allow = g_ptr_array_new_null_terminated(1, NULL, TRUE);

    for (guint i = 0; i < url->calls->len; i++)
        g_ptr_array_add(allow, ((CordonRule *)url->calls->pdata[i])->text);

    CordonAccess access = { .variable = key,
                            .hosts = (char *[]){ url->host, NULL },
                            .allow = (GStrv)allow->pdata };
    return load_policy(profile, &access, flags, project, error);
}

/* Returns: where the key of @place comes from, or NULL if it is not at hand. */
static const CordonSecretSource *find_source(const CordonKeyPlace *place, const CordonBaseUrl *url,
                                             const CordonPolicy *policy)
{
    static const CordonSecretSource written = { .variable = (char *)WRITTEN_KEY };
    const char *variable = place->source.variable;

    for (guint i = 0; i < policy->secrets->len; i++) {
        const CordonSecret *secret = policy->secrets->pdata[i];

        if (g_str_equal(secret->name, place->name) &&
            cordon_secret_is_bound(secret, url->host, url->port) &&
            g_strcmp0(secret->source.variable, place->name) != 0)
            return &secret->source;
    }
    if (place->value != NULL) {
        cordon_secret_variable_hold(WRITTEN_KEY, place->value);
        return &written;
    }

    const char *value = variable != NULL ? g_getenv(variable) : NULL;
    return variable == NULL || (value != NULL && value[0] != '\0') ? &place->source : NULL;
}

static CordonPolicy *load_compatible(const CordonProfile *profile, CordonCompatible *found,
                                     const CordonFlag *flags, const char *project, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < found->places->len; i++) {
        const CordonKeyPlace *place = found->places->pdata[i];
        g_autoptr(CordonPolicy) policy =
            load_policy_for_url(profile, found->url, place->name, flags, project, error);

        if (policy == NULL)
            return NULL;

        const CordonSecretSource *source = find_source(place, found->url, policy);
        if (source != NULL) {
            found->url->key = g_strdup(place->name);
            return cordon_policy_set_base_url(policy, g_steal_pointer(&found->url), source, error)
                       ? g_steal_pointer(&policy)
                       : NULL;
        }
        g_string_append_printf(names, "%s%s", i > 0 ? " or " : "", place->name);
    }
    cordon_fail(error,
                "%s names %s, but there is no key for it; set %s (to any word, if it needs none)",
                found->origin, found->url->text, names->str);
    return NULL;
}

CordonPolicy *cordon_agent_policy(const CordonProfile *profile, const CordonFlag *flags,
                                  const char *project, const CordonAccess **access, GError **error)
{
    g_autoptr(CordonPolicy) bare = load_policy(profile, NULL, flags, project, error);

    if (bare == NULL)
        return NULL;
    *access = choose(profile, bare);
    if (*access == NULL && bare->local_models->len > 0) {
        cordon_fail(error, "%s cannot speak to a local model server; try codex or opencode",
                    profile->title);
        return NULL;
    }
    if (*access == NULL && bare->untrusted)
        *access = find_kept_key(profile, flags, project);

    g_autoptr(CordonCompatible) found = NULL;
    const char *key = *access != NULL ? (*access)->variable : NULL;
    if ((bare->local_models->len == 0 &&
         !cordon_compatible_find(profile, bare, key, &found, error)) ||
        (*access == NULL && found == NULL &&
         !cordon_compatible_guess(profile, bare, &found, error)))
        return NULL;
    if (found != NULL) {
        *access = found->access;
        return load_compatible(profile, found, flags, project, error);
    }

    /* Loaded afresh, because a secret that no rule names yet is granted its whole host. */
    gboolean assume_key = *access == NULL && profile->keys->len > 0;
    return load_policy(profile, assume_key ? profile->keys->pdata[0] : *access, flags, project,
                       error);
}

gboolean cordon_agent_check_access(const CordonProfile *profile, const CordonAccess *access,
                                   GError **error)
{
    g_autoptr(GString) ways = g_string_new(NULL);

    if (access != NULL)
        return TRUE;
    for (guint i = 0; i < profile->keys->len; i++) {
        const CordonAccess *key = profile->keys->pdata[i];

        g_string_append_printf(ways, " or %s%s", i == 0 ? "set " : "", key->variable);
    }
    if (profile->login != NULL)
        g_string_append_printf(ways, ", or sign in with `cordon login %s`", profile->name);
    if (profile->local != NULL)
        g_string_append(ways, ", or name a model on this machine with --local-model");
    /* A profile that lists no way to a model needs none. */
    return ways->len == 0 || cordon_fail(error, "%s needs a model: %s", profile->title,
                                         strstr(ways->str, "or ") + strlen("or "));
}

char *cordon_agent_plan_text(const CordonProfile *profile, const CordonAccess *access,
                             const CordonPolicy *policy)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GError) missing = NULL;

    g_string_append_printf(text, "Agent: %s\n", profile->title);
    if (!cordon_agent_check_access(profile, access, &missing))
        g_string_append_printf(text, "  %s\n", missing->message);
    if (policy->base_url != NULL)
        g_string_append_printf(text, "  Its model is at %s%s\n", policy->base_url->text,
                               policy->base_url->tls ? "" : ", so its key travels unencrypted");
    if (access != NULL && access == profile->login)
        g_string_append(text, "  It uses your stored login. Unlike a key, its access token is "
                              "within the agent's reach; the gateway keeps it to the provider.\n");
    return g_string_free(text, FALSE);
}

static void add_taken(GStrvBuilder *builder, char *string)
{
    g_strv_builder_add(builder, string);
    g_free(string);
}

GStrv cordon_agent_command(const CordonProfile *profile, const CordonAccess *access,
                           const char *script, const char *const *args)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    g_strv_builder_add_many(argv, "sh", "-ec", NULL);
    add_taken(argv, g_strconcat(access != NULL ? access->setup : "", "\n", script, NULL));
    g_strv_builder_add(argv, profile->name);
    if (args != NULL)
        g_strv_builder_addv(argv, (const char **)args);
    return g_strv_builder_end(argv);
}

static void add_defaults(GStrvBuilder *env, char **assignments, const CordonPolicy *policy)
{
    for (; *assignments != NULL; assignments++) {
        g_autofree char *name = g_strndup(*assignments, strcspn(*assignments, "="));

        if (g_environ_getenv((char **)policy->env->pdata, name) == NULL)
            g_strv_builder_add(env, *assignments);
    }
}

/* As a JSON string, which TOML reads too, so that a profile can write it into a settings file. */
static void add_quoted(GStrvBuilder *env, const char *name, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_autoptr(json_t) string = json_string(valid);
    g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY);

    add_taken(env, g_strconcat(name, "=", quoted, NULL));
}

static gboolean add_model(GStrvBuilder *env, const CordonPolicy *policy, GError **error)
{
    const CordonSecretSource *source = &policy->model_key;
    gboolean needs_key =
        source->variable != NULL || source->file != NULL || source->command != NULL;
    g_autofree char *key = needs_key ? cordon_secret_source_read(source, error) : NULL;
    g_autoptr(json_t) server =
        !needs_key || key != NULL ? cordon_model_server_find(policy, key, error) : NULL;

    if (key != NULL)
        cordon_os_wipe(key, strlen(key));
    if (server == NULL)
        return FALSE;

    json_t *model = json_array_get(json_object_get(server, "models"), 0);
    gint64 context = cordon_json_int(model, "context");

    add_taken(env, g_strconcat("CORDON_MODEL=", policy->local_models->pdata[0], NULL));
    add_quoted(env, "CORDON_MODEL_JSON", policy->local_models->pdata[0]);
    if (context > 0)
        add_taken(env, g_strdup_printf("CORDON_CONTEXT=%" G_GINT64_FORMAT, context));
    return TRUE;
}

static void add_base_url(GStrvBuilder *env, const CordonBaseUrl *url)
{
    add_taken(env, g_strconcat("CORDON_BASE_URL=", url->text, NULL));
    add_taken(env, g_strconcat("CORDON_KEY_VARIABLE=", url->key, NULL));
    if (url->name != NULL)
        add_quoted(env, "CORDON_PROVIDER_JSON", url->name);
}

GStrv cordon_agent_environment(const CordonProfile *profile, const CordonAccess *access,
                               const CordonPolicy *policy, GError **error)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();

    add_defaults(env, profile->env, policy);
    if (access != NULL)
        add_defaults(env, access->env, policy);
    add_quoted(env, "CORDON_PROJECT_JSON",
               policy->project != NULL ? policy->project : CORDON_GUEST_HOME);
    if (policy->base_url != NULL)
        add_base_url(env, policy->base_url);
    if (access != NULL && access == profile->local && !add_model(env, policy, error))
        return NULL;
    return g_strv_builder_end(env);
}
