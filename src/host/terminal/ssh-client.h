/* The user's own OpenSSH client, when that is what started this process. */
#pragma once

#include <glib.h>

typedef struct {
    GPid pid;
    char *program;
    GStrv words;       /* its arguments, after argv[0] */
    gboolean terminal; /* it would print what the guest says straight to one */
} CordonSshClient;

/* Returns: NULL if the parent is some other program. */
CordonSshClient *cordon_ssh_client_find(void);
void cordon_ssh_client_free(CordonSshClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSshClient, cordon_ssh_client_free)

/* Returns: its command line, with @option ahead of its own. */
GStrv cordon_ssh_client_command(const CordonSshClient *client, const char *option);

/* Fails if its settings would lend the guest a port, an agent, a display or a private variable. */
gboolean cordon_ssh_client_check(const CordonSshClient *client, GError **error);
