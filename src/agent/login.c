#include "agent/login.h"

#include "agent/agent.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/text.h"
#include "workspace/network.h"
#include "workspace/parcel.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LOGIN_MAX (1u << 20)
/*
 * Refresh tokens are often good for one use, so a project's run, whose files are thrown away,
 * must not be the one to spend them. It gets a token that was renewed at most this long ago.
 */
#define RENEW_AFTER_SECONDS (2L * 3600)
#define RENEW_LIMIT_MS (5L * 60 * 1000)

static char *login_path(const CordonProfile *profile)
{
    return cordon_path(CORDON_DIR_DATA, "logins", profile->name, NULL);
}

static int lock_login(const CordonProfile *profile, GError **error)
{
    g_autofree char *folder = cordon_path(CORDON_DIR_DATA, "logins", NULL);
    g_autofree char *path = g_strdup_printf("%s/%s.lock", folder, profile->name);

    return cordon_make_dir(folder, error) ? cordon_lock(path, LOCK_EX, error) : -1;
}

gboolean cordon_login_exists(const CordonProfile *profile)
{
    g_autofree char *path = login_path(profile);

    return profile->login != NULL && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

gboolean cordon_login_copy_in(const CordonProfile *profile, const CordonSession *session,
                              GError **error)
{
    g_autofree char *path = login_path(profile);

    return cordon_parcel_restore(session, path, error);
}

/* The user's machine and routes, the login's hosts, and no project, secret or standing grant. */
static CordonPolicy *load_policy(const CordonProfile *profile, const CordonFlag *flags,
                                 gboolean keep_allow, GError **error)
{
    g_autoptr(CordonPolicy) all = cordon_policy_load(flags, NULL, NULL, error);
    g_autoptr(GPtrArray) allow = g_ptr_array_new();

    for (gsize i = 0; profile->sign_in_allow[i] != NULL; i++)
        g_ptr_array_add(allow, profile->sign_in_allow[i]);
    for (gsize i = 0; profile->login->allow[i] != NULL; i++)
        g_ptr_array_add(allow, profile->login->allow[i]);
    for (; keep_allow && flags->name != NULL; flags++) {
        if (g_str_equal(flags->name, "allow"))
            g_ptr_array_add(allow, (char *)flags->value);
    }
    return all != NULL ? cordon_policy_for_steps(all, &(CordonSteps){ .allow = allow }, error)
                       : NULL;
}

static CordonSession *start(const CordonProfile *profile, const CordonPolicy *policy,
                            GError **error)
{
    g_autoptr(CordonImage) image = cordon_agent_image(profile, policy, error);
    g_auto(GStrv) env =
        image != NULL ? cordon_agent_environment(profile, profile->login, policy, error) : NULL;

    if (env == NULL)
        return NULL;
    return cordon_session_start(
        &(CordonSessionSpec){
            .policy = policy, .internal = TRUE, .image = image, .env = (const char *const *)env },
        error);
}

static gboolean store(const CordonProfile *profile, const CordonSession *session, GError **error)
{
    g_autofree char *path = login_path(profile);

    if (cordon_parcel_save(session, (const char *const *)profile->login_files, LOGIN_MAX, path,
                           error))
        return TRUE;
    g_prefix_error(error, "no login was stored: ");
    return FALSE;
}

static gboolean sign_in(const CordonProfile *profile, const CordonSession *session,
                        const char *const *args, GError **error)
{
    g_auto(GStrv) argv = cordon_agent_command(profile, profile->login, profile->sign_in, args);
    CordonExec exec = { .argv = (const char *const *)argv, .last = TRUE };
    CordonExit exit;

    if (!cordon_session_interact(session, &exec, &exit, error))
        return FALSE;
    if (exit.status != 0) {
        g_autoptr(json_t) status = cordon_session_status(session, NULL);

        cordon_network_say_refusals(json_object_get(status, "network"));
        return cordon_fail(error, "no login was stored: %s ended with status %d", profile->title,
                           exit.status);
    }

    cordon_autofd int lock = lock_login(profile, error);
    return lock >= 0 && store(profile, session, error);
}

gboolean cordon_login_sign_in(const CordonProfile *profile, const CordonFlag *flags,
                              const char *const *args, GError **error)
{
    if (profile->login == NULL)
        return cordon_fail(error, "%s has no sign-in; give it a key instead", profile->title);

    g_autoptr(CordonPolicy) policy = load_policy(profile, flags, TRUE, error);
    g_autoptr(CordonSession) session = policy != NULL ? start(profile, policy, error) : NULL;
    if (session == NULL)
        return FALSE;

    gboolean stored = sign_in(profile, session, args, error);
    return cordon_session_close(session, stored ? error : NULL) && stored;
}

gboolean cordon_login_forget(const CordonProfile *profile, GError **error)
{
    g_autofree char *path = login_path(profile);
    cordon_autofd int lock = lock_login(profile, error);

    if (lock < 0)
        return FALSE;
    if (unlink(path) == 0)
        return TRUE;
    return errno == ENOENT ? cordon_fail(error, "no login is stored for %s", profile->title)
                           : cordon_fail_errno(error, "cannot delete %s", path);
}

static gboolean renew(const CordonProfile *profile, const CordonSession *session, GError **error)
{
    g_auto(GStrv) argv = cordon_agent_command(profile, profile->login, profile->renew, NULL);
    CordonExec exec = { .argv = (const char *const *)argv,
                        .last = TRUE,
                        .timeout_ms = RENEW_LIMIT_MS };
    CordonExit exit;

    if (!cordon_login_copy_in(profile, session, error) ||
        !cordon_session_exec(session, &exec, (int[]){ -1, -1, -1 }, &exit, error))
        return FALSE;
    if (exit.status != 0)
        return cordon_fail(error, "%s ended with status %d", profile->title, exit.status);
    return store(profile, session, error);
}

gboolean cordon_login_renew(const CordonProfile *profile, const CordonFlag *flags, GError **error)
{
    g_autofree char *path = login_path(profile);
    cordon_autofd int lock = lock_login(profile, error);
    struct stat info;

    if (lock < 0)
        return FALSE;
    if (profile->renew == NULL || stat(path, &info) < 0 ||
        time(NULL) - info.st_mtime < RENEW_AFTER_SECONDS)
        return TRUE;

    cordon_say("renewing your %s login", profile->title);
    g_autoptr(CordonPolicy) policy = load_policy(profile, flags, FALSE, error);
    g_autoptr(CordonSession) session = policy != NULL ? start(profile, policy, error) : NULL;
    if (session == NULL)
        return FALSE;

    gboolean renewed = renew(profile, session, error);
    return cordon_session_close(session, renewed ? error : NULL) && renewed;
}
