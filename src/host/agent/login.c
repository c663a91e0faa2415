#include "agent/login.h"

#include "agent/agent.h"
#include "agent/tokens.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/paths.h"
#include "changes/fingerprints.h"
#include "client/parcel.h"
#include "client/refusals.h"
#include "client/secrets.h"
#include "client/session-exec.h"
#include "client/start.h"
#include "terminal/interact.h"
#include "wire/service.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LOGIN_MAX (1u << 20)
#define TOKENS_MAX ((gsize)48 * 1024) /* they travel in one message */
/* A run cannot renew its token, so it gets one with most of its life left. */
#define RENEW_AFTER_SHARE 4
#define RENEW_AFTER_SECONDS (2L * 3600)
#define RENEW_LIMIT_MS (5L * 60 * 1000)

struct CordonLogin {
    GHashTable *files; /* path -> GBytes */
    CordonTokenSet *tokens;
    json_t *for_gateway;
};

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

    if (!cordon_terminal_interact(session, &exec, &exit, error))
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

static gboolean run_renewal(const CordonProfile *profile, const CordonSession *session,
                            GError **error)
{
    g_auto(GStrv) argv = cordon_agent_command(profile, profile->login, profile->renew, NULL);
    CordonExec exec = { .argv = (const char *const *)argv,
                        .last = TRUE,
                        .timeout_ms = RENEW_LIMIT_MS };
    g_autofree char *path = login_path(profile);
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
    g_autofree char *path = login_path(profile);
    struct stat info;

    if (profile->renew == NULL || stat(path, &info) < 0)
        return FALSE;

    gint64 age = time(NULL) - info.st_mtime;
    return age >= RENEW_AFTER_SECONDS ||
           (expiry > 0 && age >= (expiry - info.st_mtime) / RENEW_AFTER_SHARE);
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

static CordonLogin *load(const CordonProfile *profile, GError **error)
{
    g_autofree char *path = login_path(profile);
    GHashTable *files = cordon_parcel_load(path, LOGIN_MAX, error);
    gpointer name, bytes;
    GHashTableIter iter;
    gsize total = 0;

    if (files == NULL)
        return NULL;

    g_autoptr(CordonLogin) login = g_new(CordonLogin, 1);
    json_t *values = json_array();
    *login =
        (CordonLogin){ files, cordon_token_set_new(),
                       json_pack("{so so}", "tokens", values, "rules", provider_rules(profile)) };
    g_hash_table_iter_init(&iter, files);
    while (g_hash_table_iter_next(&iter, &name, &bytes))
        g_hash_table_iter_replace(&iter, cordon_token_set_take(login->tokens, name, bytes));
    for (char **value = (char **)login->tokens->values->pdata; *value != NULL; value++) {
        json_array_append_new(values, json_string(*value));
        total += strlen(*value);
    }
    if (total <= TOKENS_MAX)
        return g_steal_pointer(&login);
    cordon_fail(error,
                "the %s login holds too many tokens to watch; list fewer files in its profile, "
                "and sign in again",
                profile->title);
    return NULL;
}

CordonLogin *cordon_login_open(const CordonProfile *profile, const CordonFlag *flags,
                               GError **error)
{
    cordon_autofd int lock = lock_login(profile, error);
    g_autoptr(GError) stale = NULL;

    cordon_secrets_protect_process();
    g_autoptr(CordonLogin) login = lock >= 0 ? load(profile, error) : NULL;
    if (login == NULL)
        return NULL;

    gint64 expiry = login->tokens->expiry;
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
    g_hash_table_unref(login->files);
    cordon_token_set_free(login->tokens);
    json_decref(login->for_gateway);
    g_free(login);
}

json_t *cordon_login_for_gateway(const CordonLogin *login)
{
    return login->for_gateway;
}

gboolean cordon_login_copy_in(const CordonLogin *login, const CordonSession *session,
                              GError **error)
{
    gpointer path, bytes;
    GHashTableIter iter;

    /* First, so that the changes of a run that is killed are judged with them too. */
    if (!cordon_fingerprints_add(cordon_session_workspace(session)->dir,
                                 (const char *const *)login->tokens->values->pdata, error))
        return FALSE;

    cordon_autofd int stream = cordon_home_open(session, error);
    g_hash_table_iter_init(&iter, login->files);
    while (stream >= 0 && g_hash_table_iter_next(&iter, &path, &bytes)) {
        CordonWireRecord record = { .kind = CORDON_RECORD_FILE,
                                    .mode = 0600,
                                    .mtime = time(NULL),
                                    .size = g_bytes_get_size(bytes),
                                    .path = path };

        if (!cordon_wire_record_send(stream, &record) ||
            !cordon_wire_write(stream, g_bytes_get_data(bytes, NULL), record.size))
            return cordon_fail_errno(error, "cannot copy the login into the guest");
    }
    return stream >= 0 && cordon_home_finish(stream, error);
}
