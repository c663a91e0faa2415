#include "agent/login.h"

#include "agent/agent.h"
#include "agent/install.h"
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "changes/fingerprints.h"
#include "client/parcel.h"
#include "client/refusals.h"
#include "client/secrets.h"
#include "client/start.h"
#include "messages/streams.h"
#include "os/os.h"
#include "review/job.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A run cannot renew its token, so it gets one with most of its life left. */
#define RENEW_AFTER_SHARE 4
#define RENEW_AFTER_SECONDS (2L * 3600) /* for a token that does not say when it expires */
#define RENEW_LIMIT_MS (5L * 60 * 1000)

struct CordonLogin {
    int copy; /* the parcel without its refresh tokens */
    gint64 expiry;
    GArray *fingerprints;
    json_t *for_gateway;
};

static int lock_login(const CordonProfile *profile, GError **error)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_DATA, "logins", NULL);
    g_autofree char *path = g_strdup_printf("%s/%s.lock", folder, profile->name);

    return cordon_make_dir(folder, error) ? cordon_lock(path, LOCK_EX, error) : -1;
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
    return cordon_session_start(&(CordonSessionSpec){ .policy = policy,
                                                      .internal = TRUE,
                                                      .image = image,
                                                      .env = (const char *const *)env,
                                                      .agent = profile->name },
                                error);
}

static gboolean store(const CordonProfile *profile, const CordonSession *session, GError **error)
{
    g_autofree char *path = cordon_profile_login_path(profile);

    if (cordon_parcel_save(session, (const char *const *)profile->login_files,
                           CORDON_LOGIN_SIZE_MAX, path, error))
        return TRUE;
    g_prefix_error(error, "no login was stored: ");
    return FALSE;
}

static gboolean sign_in(const CordonProfile *profile, const CordonSession *session,
                        const char *const *args, CordonInteractFunc interact, GError **error)
{
    g_auto(GStrv) argv = cordon_agent_command(profile, profile->login, profile->sign_in, args);
    CordonExec exec = { .argv = (const char *const *)argv, .last = TRUE };
    CordonExit exit;

    if (!interact(session, &exec, &exit, error))
        return FALSE;
    if (exit.status != 0) {
        g_autoptr(json_t) status = cordon_session_status(session, NULL);

        cordon_refusals_show(json_object_get(status, "network"));
        return cordon_fail(error, "no login was stored: %s ended with status %d", profile->title,
                           exit.status);
    }

    cordon_autofd int lock = lock_login(profile, error);
    return lock >= 0 && store(profile, session, error);
}

gboolean cordon_login_sign_in(const CordonProfile *profile, const CordonFlag *flags,
                              const char *const *args, CordonInteractFunc interact, GError **error)
{
    if (profile->login == NULL)
        return cordon_fail(error, "%s has no sign-in; give it a key instead", profile->title);

    g_autoptr(CordonPolicy) policy = load_policy(profile, flags, TRUE, error);
    g_autoptr(CordonSession) session = policy != NULL ? start(profile, policy, error) : NULL;
    if (session == NULL)
        return FALSE;

    gboolean stored = sign_in(profile, session, args, interact, error);
    return cordon_session_close(session, stored ? error : NULL) && stored;
}

gboolean cordon_login_forget(const CordonProfile *profile, GError **error)
{
    g_autofree char *path = cordon_profile_login_path(profile);
    cordon_autofd int lock = lock_login(profile, error);

    if (lock < 0)
        return FALSE;
    if (unlink(path) == 0)
        return TRUE;
    return errno == ENOENT ? cordon_fail(error, "no login is stored for %s", profile->title)
                           : cordon_fail_errno(error, "cannot delete %s", path);
}

static gboolean run_renewal(const CordonProfile *profile, const CordonSession *session,
                            GError **error)
{
    g_auto(GStrv) argv = cordon_agent_command(profile, profile->login, profile->renew, NULL);
    CordonExec exec = { .argv = (const char *const *)argv,
                        .last = TRUE,
                        .timeout_ms = RENEW_LIMIT_MS };
    g_autofree char *path = cordon_profile_login_path(profile);
    CordonExit exit;

    if (!cordon_parcel_restore(session, path, error) ||
        !cordon_session_exec(session, &exec, (int[]){ -1, -1, -1 }, &exit, error))
        return FALSE;
    if (exit.status != 0)
        return cordon_fail(error, "%s ended with status %d", profile->title, exit.status);
    return store(profile, session, error);
}

static gboolean renew(const CordonProfile *profile, const CordonFlag *flags, GError **error)
{
    cordon_tell("renewing your %s login", profile->title);
    g_autoptr(CordonPolicy) policy = load_policy(profile, flags, FALSE, error);
    g_autoptr(CordonSession) session = policy != NULL ? start(profile, policy, error) : NULL;
    if (session == NULL)
        return FALSE;

    gboolean renewed = run_renewal(profile, session, error);
    return cordon_session_close(session, renewed ? error : NULL) && renewed;
}

static gboolean is_due(const CordonProfile *profile, gint64 expiry)
{
    g_autofree char *path = cordon_profile_login_path(profile);
    struct stat info;

    if (profile->renew == NULL || stat(path, &info) < 0)
        return FALSE;

    gint64 age = time(NULL) - info.st_mtime;
    return age >= (expiry > 0 ? (expiry - info.st_mtime) / RENEW_AFTER_SHARE : RENEW_AFTER_SECONDS);
}

/* The login's own rules name its provider; if it has none, the profile's other rules do. */
static json_t *provider_rules(const CordonProfile *profile)
{
    json_t *rules = cordon_json_from_strv((const char *const *)profile->login->allow);

    if (json_array_size(rules) > 0)
        return rules;
    for (guint i = 0; i < profile->settings->len; i += 2) {
        if (g_str_equal(profile->settings->pdata[i], "allow"))
            json_array_append_new(rules, json_string(profile->settings->pdata[i + 1]));
    }
    return rules;
}

/* Returns: the unchecked result of the job that fills @copy and @prints. */
static json_t *strip(const CordonProfile *profile, int copy, int prints, GError **error)
{
    g_autofree char *path = cordon_profile_login_path(profile);
    g_autoptr(CordonJob) job =
        cordon_job_new("login", json_pack("{so}", "name", cordon_json_from_bytes(path)));
    cordon_autofd int stored = copy >= 0 && prints >= 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    g_autoptr(GError) failure = NULL;

    if (stored < 0) {
        cordon_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    cordon_job_pass(job, stored);
    cordon_job_pass(job, copy);
    cordon_job_pass(job, prints);

    json_t *result = cordon_job_run(job, &failure);
    if (g_error_matches(failure, CORDON_ERROR, CORDON_ERROR_REFUSED))
        cordon_fail(error,
                    "the %s login holds too many tokens to watch; list fewer files in its profile, "
                    "and sign in again",
                    profile->title);
    else if (failure != NULL)
        g_propagate_error(error, g_steal_pointer(&failure));
    return result;
}

static GArray *read_fingerprints(int file, GError **error)
{
    lseek(file, 0, SEEK_SET);

    g_autoptr(GBytes) bytes =
        cordon_read_all(file, CORDON_FINGERPRINTS_MAX * sizeof(CordonFingerprint));
    if (bytes != NULL)
        return cordon_login_fingerprints_read(bytes, error);
    cordon_intake_misbehaved(error);
    return NULL;
}

static CordonLogin *load(const CordonProfile *profile, GError **error)
{
    g_autoptr(CordonLogin) login = g_new(CordonLogin, 1);
    cordon_autofd int prints = cordon_os_memory_file();

    *login = (CordonLogin){ .copy = cordon_os_memory_file() };

    g_autoptr(json_t) result = strip(profile, login->copy, prints, error);
    json_t *tokens = result ? cordon_login_result_read(result, &login->expiry, error) : NULL;

    if (tokens == NULL || (login->fingerprints = read_fingerprints(prints, error)) == NULL)
        return NULL;
    login->for_gateway = json_pack("{sO so}", "tokens", tokens, "rules", provider_rules(profile));
    return g_steal_pointer(&login);
}

CordonLogin *cordon_login_open(const CordonProfile *profile, const CordonFlag *flags,
                               GError **error)
{
    cordon_autofd int lock = lock_login(profile, error);
    g_autoptr(GError) stale = NULL;

    /* The tokens are only ever held as JSON, which from here on is wiped when it is freed. */
    cordon_secrets_protect_process();
    g_autoptr(CordonLogin) login = lock >= 0 ? load(profile, error) : NULL;
    if (login == NULL)
        return NULL;

    gint64 expiry = login->expiry;
    if (is_due(profile, expiry) && renew(profile, flags, &stale))
        return load(profile, error);
    if (stale != NULL)
        cordon_tell("the login was not renewed (%s); if it has expired, run `cordon login %s`",
                    stale->message, profile->name);
    else if (expiry > 0 && expiry < time(NULL))
        cordon_tell("the login has expired and its profile has no renew:; run `cordon login %s`",
                    profile->name);
    return g_steal_pointer(&login);
}

void cordon_login_free(CordonLogin *login)
{
    cordon_close(&login->copy);
    g_clear_pointer(&login->fingerprints, g_array_unref);
    json_decref(login->for_gateway);
    g_free(login);
}

json_t *cordon_login_for_gateway(const CordonLogin *login)
{
    return login->for_gateway;
}

gboolean cordon_login_hand_over(CordonLogin *login, const CordonSession *session, GError **error)
{
    const char *folder = cordon_session_workspace(session)->dir;
    cordon_autofd int copy = g_steal_fd(&login->copy);

    lseek(copy, 0, SEEK_SET);
    /* Fingerprints first, so that the changes of a run that is killed are judged with them too. */
    return cordon_fingerprints_add(folder, login->fingerprints, error) &&
           cordon_parcel_send(session, copy, "the login", error);
}
