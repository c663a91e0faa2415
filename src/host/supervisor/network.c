/* Starting, configuring and stopping the gateway, and taking in what it reports. */
#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/message.h"
#include "base/mutex.h"
#include "base/process.h"
#include "control/control.h"
#include "control/trusted-cas.h"
#include "messages/gateway.h"
#include "os/os.h"
#include "supervisor/network-private.h"
#include "supervisor/network-summary.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define ANSWER_WAIT (10 * G_TIME_SPAN_SECOND)
#define SEND_WAIT_SECONDS 60

CordonNetwork *cordon_network_start(GError **error)
{
    g_autofree char *program = cordon_helper_path("cordon-gateway");
    cordon_autofd int end_fd = cordon_os_event();
    int pair[2], bell[2];

    if (end_fd < 0 || cordon_os_pipe(bell, O_NONBLOCK) < 0 || cordon_os_packet_pair(pair) < 0) {
        cordon_fail_errno(error, "cannot make a socket for the gateway");
        return NULL;
    }
    cordon_autofd int ours = pair[0];
    cordon_autofd int theirs = pair[1];
    const int fds[] = { -1, -1, -1, [CORDON_GATEWAY_CONTROL_FD] = theirs };
    const CordonSpawn how = {
        .argv = CORDON_STRV(program),
        .env = (const char *const[]){ NULL },
        .dir = "/",
        .fds = fds,
        .n_fds = G_N_ELEMENTS(fds),
        .new_session = TRUE,
    };
    /* A gateway that stops reading must not keep the supervisor from ending the run. */
    setsockopt(ours, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ SEND_WAIT_SECONDS, 0 },
               sizeof(struct timeval));
    GPid gateway = cordon_spawn(&how, error);
    if (gateway < 0)
        return NULL;

    CordonNetwork *network = g_new0(CordonNetwork, 1);
    network->control = g_steal_fd(&ours);
    network->end_fd = g_steal_fd(&end_fd);
    memcpy(network->bell, bell, sizeof bell);
    network->gateway = gateway;
    network->summary = cordon_summary_new();
    g_mutex_init(&network->lock);
    g_cond_init(&network->changed);
    return network;
}

gboolean cordon_network_start_thread(pthread_t *thread, void *(*run)(void *), void *data)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    gboolean started = pthread_create(thread, NULL, run, data) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

gboolean cordon_network_note(CordonNetwork *network, const char *event, json_t *fields)
{
    const char *rule = cordon_json_string(fields, "rule");
    g_autofree char *fix = rule ? cordon_gateway_fix(network->name, rule) : NULL;

    if (fix)
        json_object_set_new(fields, "fix", json_string(fix));

    g_autoptr(CordonRecordEntry) entry = cordon_record_entry_new(event, fields);
    if (cordon_summary_add_entry(network->summary, entry) && fix)
        cordon_write_all(network->bell[1], "", 1);
    return network->record &&
           cordon_record_add_rationed(network->record, event, json_incref(fields));
}

void cordon_network_end(CordonNetwork *network, gboolean budget, const char *reason)
{
    if (network->end_reason)
        return;
    network->end_reason = g_strdup(reason);
    network->over_budget = budget;
    if (budget)
        json_object_set_new(network->summary, "spent", json_string(reason));
    cordon_record_add(network->folder, budget ? "budget" : "failure",
                      json_pack("{ss}", "reason", reason), NULL);
    cordon_os_event_raise(network->end_fd);
}

json_t *cordon_network_receive(CordonNetwork *network, int socket, CordonGatewaySource source)
{
    g_auto(CordonMessage) message = { 0 };
    g_autoptr(GError) error = NULL;

    if (!cordon_message_receive(socket, &message, &error) &&
        cordon_error_code(error) != CORDON_ERROR_PROTOCOL)
        return NULL;
    json_t *checked = message.n_fds == 0 ? cordon_gateway_check(source, message.body) : NULL;
    if (!checked) {
        CORDON_HOLD(&network->lock);
        cordon_network_end(network, FALSE, "the gateway sent a malformed message");
    }
    return checked;
}

static void take_message(CordonNetwork *network, const json_t *message)
{
    CORDON_HOLD(&network->lock);
    const char *op = cordon_json_string(message, "op");

    if (g_str_equal(op, "record")) {
        cordon_network_note(network, cordon_json_string(message, "event"),
                            json_object_get(message, "fields"));
    } else if (g_str_equal(op, "totals")) {
        cordon_summary_set_totals(network->summary, message);
        network->totals_seen++;
        g_cond_broadcast(&network->changed);
    } else {
        cordon_network_end(network, g_str_equal(op, "spent"),
                           cordon_json_string(message, "reason"));
    }
}

static void *read_messages(void *data)
{
    CordonNetwork *network = data;
    json_t *message;

    while ((message = cordon_network_receive(network, network->control, CORDON_FROM_CONTROL))) {
        take_message(network, message);
        json_decref(message);
    }

    CORDON_HOLD(&network->lock);
    if (!network->stopping)
        cordon_network_end(network, FALSE, "the gateway ended unexpectedly");
    network->gateway_gone = TRUE;
    g_cond_broadcast(&network->changed);
    return NULL;
}

static int open_policy(const CordonPolicy *policy, GError **error)
{
    g_autoptr(json_t) json = cordon_policy_to_json(policy);
    int file = cordon_json_memory_file(json);

    if (file < 0)
        cordon_fail_errno(error, "cannot pass the policy to the gateway");
    return file;
}

static json_t *gateway_settings(const CordonNetwork *network, const char *identity)
{
    const json_t *routes = network->routes;

    return json_pack("{ss ss so sb sO* sO* sO*}", "op", "configure", "name", network->name,
                     "identity", cordon_json_from_bytes(identity), "private",
                     cordon_json_bool(routes, "private"), "login", json_object_get(routes, "login"),
                     "model_server", json_object_get(routes, "model_server"), "presets",
                     json_object_get(routes, "presets"));
}

static gboolean send_settings(const CordonNetwork *network, int keys, const char *identity,
                              int draft, GError **error)
{
    cordon_autofd int cas = cordon_trusted_cas_open(json_object_get(network->routes, "ca"),
                                                    network->policy->upstream_cas, error);
    cordon_autofd int policy = cas >= 0 ? open_policy(network->policy, error) : -1;
    if (policy < 0)
        return FALSE;
    cordon_autofd int stored = open(identity, O_RDONLY | O_CLOEXEC);
    if (stored < 0 && errno != ENOENT)
        return cordon_fail_errno(error, "cannot read %s", identity);

    const int fds[] = { [CORDON_GATEWAY_FD_KEYS] = keys,
                        [CORDON_GATEWAY_FD_CAS] = cas,
                        [CORDON_GATEWAY_FD_POLICY] = policy,
                        [CORDON_GATEWAY_FD_DRAFT] = draft,
                        [CORDON_GATEWAY_FD_IDENTITY] = stored };
    g_autoptr(GError) unsent = NULL;

    /* A gateway that has given up already has left its reason, which says more. */
    return cordon_message_send(network->control, gateway_settings(network, identity), fds,
                               G_N_ELEMENTS(fds) - (stored < 0), &unsent) ||
           cordon_os_is_hung_up(network->control) || cordon_fail(error, "%s", unsent->message);
}

static gboolean await_ready(CordonNetwork *network, GError **error)
{
    g_autoptr(json_t) answer = cordon_network_receive(network, network->control, CORDON_FROM_START);

    if (!answer)
        return cordon_fail(error, "the gateway did not start; `cordon doctor` may say why");
    if (!g_str_equal(cordon_json_string(answer, "op"), "ready"))
        return cordon_fail(error, "%s", cordon_json_string(answer, "reason"));
    network->identity = g_steal_pointer(&answer);
    return TRUE;
}

/* The identity holds the CA's key, so the gateway reads and writes it. Here it is only renamed. */
static gboolean configure_gateway(CordonNetwork *network, int keys, GError **error)
{
    g_autofree char *path = g_build_filename(network->folder, CORDON_NETWORK_FILE, NULL);
    g_autofree char *draft_path = g_strconcat(path, ".new", NULL);
    cordon_autofd int draft = open(draft_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (draft < 0)
        return cordon_fail_errno(error, "cannot write %s", path);
    gboolean ok = send_settings(network, keys, path, draft, error) && await_ready(network, error);
    if (ok && cordon_json_bool(network->identity, "drafted"))
        ok = (cordon_os_sync(draft) == 0 && rename(draft_path, path) == 0 &&
              cordon_sync_path(network->folder)) ||
             cordon_fail_errno(error, "cannot write %s", path);
    unlink(draft_path);
    return ok;
}

static CordonPolicy *copy_policy(const CordonPolicy *policy, GError **error)
{
    g_autoptr(json_t) json = cordon_policy_to_json(policy);

    return cordon_policy_from_json(json, error);
}

gboolean cordon_network_configure(CordonNetwork *network, const char *name, const char *folder,
                                  const CordonPolicy *policy, json_t *routes, int keys,
                                  GError **error)
{
    network->name = g_strdup(name);
    network->folder = g_strdup(folder);
    network->routes = json_incref(routes);
    network->policy = copy_policy(policy, error);
    network->record = network->policy ? cordon_record_open(folder, error) : NULL;
    if (!network->record || !configure_gateway(network, keys, error))
        return FALSE;
    network->reading = cordon_network_start_thread(&network->reader, read_messages, network);
    return network->reading || cordon_fail(error, "cannot start a thread for the gateway");
}

const char *cordon_network_certificate(CordonNetwork *network)
{
    return cordon_json_string(network->identity, "certificate");
}

GStrv cordon_network_environment(CordonNetwork *network)
{
    const json_t *placeholders = json_object_get(network->identity, "placeholders");
    GStrv environment = g_new0(char *, 1);

    /* The names are the user's, so the gateway cannot choose a variable. */
    for (guint i = 0; i < network->policy->secrets->len; i++) {
        const CordonSecret *secret = network->policy->secrets->pdata[i];
        const char *placeholder = cordon_json_string(placeholders, secret->name);

        if (placeholder)
            environment = g_environ_setenv(environment, secret->name, placeholder, TRUE);
    }
    return environment;
}

gboolean cordon_network_add_rule(CordonNetwork *network, const char *kind, const char *rule,
                                 GError **error)
{
    g_autoptr(CordonPolicy) policy = copy_policy(network->policy, error);

    if (!policy || !cordon_policy_amend(policy, kind, rule, error))
        return FALSE;

    /* The gateway hears first, so that it never judges a newly granted connection by old rules. */
    cordon_autofd int file = open_policy(policy, error);
    if (file < 0 ||
        !cordon_record_add(network->folder, kind, json_pack("{ss}", "rule", rule), error) ||
        !cordon_message_send(network->control, json_pack("{ss}", "op", "policy"), &file, 1, error))
        return FALSE;

    CORDON_HOLD(&network->lock);
    cordon_policy_free(network->policy);
    network->policy = g_steal_pointer(&policy);
    return TRUE;
}

int cordon_network_bell(const CordonNetwork *network)
{
    return network->bell[0];
}

int cordon_network_end_fd(CordonNetwork *network)
{
    return network->end_fd;
}

const char *cordon_network_end_reason(CordonNetwork *network)
{
    CORDON_HOLD(&network->lock);

    return network->end_reason;
}

gboolean cordon_network_is_spent(CordonNetwork *network)
{
    CORDON_HOLD(&network->lock);

    return network->over_budget;
}

json_t *cordon_network_summary(CordonNetwork *network)
{
    gint64 deadline = g_get_monotonic_time() + ANSWER_WAIT;

    g_mutex_lock(&network->lock);
    guint64 seen = network->totals_seen;
    g_mutex_unlock(&network->lock);
    gboolean asked =
        network->reading && !network->silent &&
        cordon_message_send(network->control, json_pack("{ss}", "op", "totals"), NULL, 0, NULL);

    CORDON_HOLD(&network->lock);
    while (asked && network->totals_seen == seen && !network->gateway_gone &&
           g_cond_wait_until(&network->changed, &network->lock, deadline))
        continue;
    /* Each such wait keeps the supervisor from its timers and its clients, so there is only one. */
    if (asked && network->totals_seen == seen && !network->gateway_gone) {
        network->silent = TRUE;
        cordon_network_end(network, FALSE, "the gateway does not answer");
    }
    return json_deep_copy(network->summary);
}

static void await_last_events(CordonNetwork *network)
{
    CORDON_HOLD(&network->lock);
    gint64 deadline = g_get_monotonic_time() + ANSWER_WAIT;

    network->stopping = TRUE;
    shutdown(network->control, SHUT_WR);
    while (network->reading && !network->gateway_gone &&
           g_cond_wait_until(&network->changed, &network->lock, deadline))
        continue;
}

void cordon_network_stop(CordonNetwork *network)
{
    if (network->gateway == 0)
        return;
    await_last_events(network);
    kill(network->gateway, SIGKILL);
    cordon_wait(network->gateway);
    network->gateway = 0;
    /* Its end of the socket may outlive it, sent into a stream that nobody reads. */
    cordon_os_hang_up(network->control);
    if (network->reading)
        pthread_join(network->reader, NULL);
    network->reading = FALSE;

    CORDON_HOLD(&network->lock);
    g_clear_pointer(&network->record, cordon_record_close);
}

gboolean cordon_network_is_open(const CordonNetwork *network)
{
    return network->gateway != 0;
}
