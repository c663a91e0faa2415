#include "terminal/ssh-client.h"

#include "base/error.h"
#include "base/process.h"
#include "os/os.h"

#include <string.h>
#include <unistd.h>

#define SETTINGS_MAX ((gsize)1024 * 1024)

/* As `ssh -G` prints them. No entry can cancel the first, and an earlier Host * wins the rest. */
static const struct {
    const char *key, *harmless, *what;
} lenders[] = {
    { "remoteforward", NULL, "remote port forwarding" },
    { "forwardagent", "no", "agent forwarding" },
    { "forwardx11", "no", "X11 forwarding" },
    { "gssapidelegatecredentials", "no", "Kerberos forwarding" },
    { "tunnel", "false", "tunnel forwarding" },
};

/* What distributions and git send to every server. */
static const char *const public_variables[] = {
    "LANG", "LANGUAGE", "LC_*", "*COLOR*", "TERM*", "TZ", "XMODIFIERS", "GIT_PROTOCOL", NULL,
};

CordonSshClient *cordon_ssh_client_find(void)
{
    GPid pid = getppid();
    g_autofree char *name = cordon_os_process_name(pid);
    g_auto(GStrv) words = g_strcmp0(name, "ssh") == 0 ? cordon_os_process_words(pid) : NULL;

    if (words == NULL || words[0] == NULL)
        return NULL;

    char *program = cordon_os_process_path(pid);
    CordonSshClient client = { pid, program != NULL ? program : g_strdup("ssh"),
                               g_strdupv(words + 1),
                               cordon_os_process_may_have_terminal(pid, STDOUT_FILENO) ||
                                   cordon_os_process_may_have_terminal(pid, STDERR_FILENO) };
    return g_memdup2(&client, sizeof client);
}

void cordon_ssh_client_free(CordonSshClient *client)
{
    g_free(client->program);
    g_strfreev(client->words);
    g_free(client);
}

GStrv cordon_ssh_client_command(const CordonSshClient *client, const char *option)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();

    g_strv_builder_add_many(argv, client->program, option, NULL);
    g_strv_builder_addv(argv, (const char **)client->words);
    return g_strv_builder_end(argv);
}

static gboolean is_public(const char *variable)
{
    for (gsize i = 0; public_variables[i] != NULL; i++) {
        if (g_pattern_match_simple(public_variables[i], variable))
            return TRUE;
    }
    return FALSE;
}

static gboolean check_setting(const char *key, const char *value, GError **error)
{
    g_auto(GStrv) variables = g_str_equal(key, "sendenv") ? g_listenv() : NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(lenders); i++) {
        if (g_str_equal(key, lenders[i].key) && g_strcmp0(value, lenders[i].harmless) != 0)
            return cordon_fail(error, "%s failed: a guest is offered none", lenders[i].what);
    }
    /* A later ssh would join the connection without passing here. "yes" is a program's own choice.
     */
    if (g_str_equal(key, "controlmaster") && g_str_has_prefix(value, "auto"))
        return cordon_fail(error, "ControlMaster auto would let another ssh skip cordon's checks");
    for (gsize i = 0; variables != NULL && variables[i] != NULL; i++) {
        if (g_pattern_match_simple(value, variables[i]) && !is_public(variables[i]))
            return cordon_fail(error, "SendEnv would give the guest $%s", variables[i]);
    }
    return TRUE;
}

gboolean cordon_ssh_client_check(const CordonSshClient *client, GError **error)
{
    g_auto(GStrv) argv = cordon_ssh_client_command(client, "-G");
    g_autoptr(GBytes) output = cordon_run_checked(
        &(CordonSpawn){ .argv = (const char *const *)argv }, SETTINGS_MAX, error);
    g_auto(GStrv) lines = output ? g_strsplit(g_bytes_get_data(output, NULL), "\n", -1) : NULL;
    g_autoptr(GError) lent = NULL;

    for (gsize i = 0; lines != NULL && lines[i] != NULL; i++) {
        g_auto(GStrv) setting = g_strsplit(lines[i], " ", 2);

        if (g_strv_length(setting) == 2 && !check_setting(setting[0], setting[1], &lent))
            return cordon_fail(error,
                               "%s; drop that option, or write `Host * !cordon-*` above it in "
                               "your ssh config",
                               lent->message);
    }
    return lines != NULL;
}
