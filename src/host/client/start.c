#include "client/start.h"

#include "base/dirs.h"
#include "base/file.h"
#include "base/process.h"
#include "client/package-settings.h"
#include "client/secrets.h"
#include "client/session-changes.h"
#include "client/session-exec.h"
#include "client/session-private.h"
#include "client/stack.h"
#include "client/standby.h"

#include <sys/file.h>

static gboolean check(const CordonSessionSpec *spec, GError **error)
{
    g_auto(GStrv) out = cordon_session_out_paths(spec->policy, spec->project, error);

    return out != NULL && cordon_standby_check_name(spec->name, error) &&
           (spec->name == NULL || cordon_workspace_check_name("name", spec->name, error));
}

/* A lasting workspace is kept only once its guest has shown that it works. */
static gboolean confirm(CordonSession *session, GError **error)
{
    CordonExit exit;

    if (!cordon_session_exec(session, &(CordonExec){ .argv = CORDON_STRV("true") },
                             (int[]){ -1, -1, -1 }, &exit, error) ||
        !cordon_sync_tree(session->workspace->dir, error)) {
        /* By now its supervisor would outlast the session, which waits for it. */
        json_decref(cordon_session_end(session, NULL, CORDON_VERDICT_DROPPED, NULL));
        cordon_session_abandon(session);
        return FALSE;
    }
    cordon_session_disown(session);
    return TRUE;
}

CordonSession *cordon_session_start(const CordonSessionSpec *spec, GError **error)
{
    cordon_autofd int caches = cordon_caches_lock(LOCK_SH, error);
    g_autoptr(CordonSecrets) secrets =
        caches >= 0 ? cordon_secrets_read(spec->policy, spec->login, error) : NULL;
    g_autoptr(CordonImage) stacked = NULL;
    CordonSessionSpec whole = *spec;

    if (whole.name == NULL && !whole.internal)
        whole.name = spec->policy->name;
    /* Layers can take minutes to build, so whatever can fail at once does so first. */
    if (secrets == NULL || !check(&whole, error))
        return NULL;
    if (whole.image == NULL)
        whole.image = stacked = cordon_stack(spec->policy, NULL, spec->project, error);

    g_autoptr(CordonSession) session =
        whole.image != NULL ? cordon_session_create(&whole, secrets, error) : NULL;
    if (session == NULL || (spec->lasting && !confirm(session, error)))
        return NULL;
    cordon_package_settings_write(session, spec->policy);
    return g_steal_pointer(&session);
}
