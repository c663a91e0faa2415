#include "client/manner.h"

#include "base/json.h"
#include "client/session-private.h"
#include "wire/boot.h"

static const char *remote_user(const CordonSession *session)
{
    return cordon_json_string(json_object_get(session->workspace->facts, "manner"), "user");
}

/* Takes @environment, and gives it what goes with devcontainer.json's remoteUser. */
static char **become_remote_user(char **environment, const CordonSession *session)
{
    const char *user = remote_user(session);
    g_autofree char *home = g_strconcat("/home/", user, NULL);
    gboolean root = g_str_equal(user, "root");

    /* An agent's login and conversation are kept in one home folder, whoever runs it. */
    if (cordon_json_string(session->workspace->facts, "agent") != NULL)
        environment = g_environ_setenv(environment, "HOME", CORDON_GUEST_HOME, TRUE);
    else if (!root)
        environment = g_environ_setenv(environment, "HOME", home, TRUE);
    /* Only so does git let root use the user's repository. */
    if (root)
        return g_environ_setenv(environment, "SUDO_UID", G_STRINGIFY(CORDON_GUEST_UID), TRUE);
    environment = g_environ_setenv(environment, "USER", user, TRUE);
    return g_environ_setenv(environment, "LOGNAME", user, TRUE);
}

/* Root's steps go without, for their layers do not depend on any of this. */
char **cordon_manner_apply(char **environment, const CordonSession *session, gboolean root)
{
    const json_t *manner = json_object_get(session->workspace->facts, "manner");
    const char *name;
    json_t *value;

    if (root && session->kind == CORDON_KIND_ERRAND)
        return environment;
    if (!root && remote_user(session) != NULL)
        environment = become_remote_user(environment, session);
    json_object_foreach (json_object_get(manner, "env"), name, value) {
        g_autofree char *text = cordon_json_to_bytes(value);

        environment = text != NULL ? g_environ_setenv(environment, name, text, TRUE)
                                   : g_environ_unsetenv(environment, name);
    }
    return environment;
}

gboolean cordon_manner_wants_root(const CordonSession *session)
{
    return g_strcmp0(remote_user(session), "root") == 0;
}
