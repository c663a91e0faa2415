#include "project/gitconfig.h"

#include "discover/config.h"

enum {
    SSH_PORT = 22,
    HTTPS_PORT = 443
};

/* None of these is a command, a path or a secret. */
static const char *const habits[] = {
    "user.name",   "user.email", "init.defaultbranch", "push.default", "push.autosetupremote",
    "pull.rebase", "pull.ff",
};

/* The variable holds the placeholder, which the gateway replaces inside the Basic pair. */
static void add_login(GString *config, const char *url, const char *variable)
{
    g_autofree char *user = g_strdup_printf("credential.%s.username", url);
    g_autofree char *helper = g_strdup_printf("credential.%s.helper", url);
    g_autofree char *command =
        g_strdup_printf("!f() { test \"$1\" != get || echo \"password=$%s\"; }; f", variable);

    cordon_git_config_append(config, user, "x-access-token");
    cordon_git_config_append(config, helper, command);
}

/* The guest has no key for ssh, and the gateway can put a secret only into HTTPS. */
static void redirect_ssh(GString *config, const char *url, const char *host)
{
    static const char *const forms[][2] = {
        { "git@", ":" }, { "git@", ":/" }, { "ssh://git@", "/" }, { "ssh://git@", ":22/" }
    };
    g_autofree char *key = g_strdup_printf("url.%s/.insteadof", url);

    for (gsize i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *start = g_strconcat(forms[i][0], host, forms[i][1], NULL);

        cordon_git_config_append(config, key, start);
    }
}

/* Where two secrets or two ports could serve, git takes the first. */
static void add_secret(GString *config, const CordonPolicy *policy, const CordonSecret *secret)
{
    g_autoptr(GHashTable) ports = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < policy->rules->len; i++) {
        const CordonRule *rule = policy->rules->pdata[i];
        guint16 port = rule->port != 0 ? rule->port : HTTPS_PORT;

        if (rule->tcp || secret->path != NULL || !cordon_rule_matches_name(rule, secret->host) ||
            !cordon_secret_is_bound(secret, secret->host, port) ||
            !g_hash_table_add(ports, GUINT_TO_POINTER(port)))
            continue;
        g_autofree char *url = port == HTTPS_PORT
                                   ? g_strconcat("https://", secret->host, NULL)
                                   : g_strdup_printf("https://%s:%u", secret->host, port);

        add_login(config, url, secret->name);
        if (cordon_policy_route(policy, secret->host, SSH_PORT, NULL) != CORDON_ROUTE_TCP)
            redirect_ssh(config, url, secret->host);
    }
}

char *cordon_gitconfig_new(const CordonProject *project, const CordonPolicy *policy, GError **error)
{
    g_autoptr(GPtrArray) settings = cordon_git_config_load(project->git_dir, error);

    if (settings == NULL)
        return NULL;
    GString *config = g_string_new(NULL);

    /*
     * Or a machine that dies can leave an empty index, ref or object, and no commit can then be
     * collected. git's cheaper ways of syncing do nothing through an overlay.
     */
    cordon_git_config_append(config, "core.fsync", "all");
    for (gsize i = 0; i < G_N_ELEMENTS(habits); i++) {
        const char *value = cordon_git_config_get(settings, habits[i]);

        if (value != NULL)
            cordon_git_config_append(config, habits[i], value);
    }
    for (guint i = 0; i < policy->secrets->len; i++)
        add_secret(config, policy, policy->secrets->pdata[i]);
    return g_string_free(config, FALSE);
}
