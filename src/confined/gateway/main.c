/*
 * cordon-gateway: the one process that parses the guest's TLS and HTTP, and holds the real keys.
 *
 * It confines itself before it reads a key or a byte of the guest's. From then on it can open no
 * file and no socket, so a guest that takes it over reaches only what the supervisor dials: the
 * hosts it was granted, or the user's proxy.
 */
#include "base/confine.h"
#include "base/error.h"
#include "base/message.h"
#include "base/mutex.h"
#include "base/process.h"
#include "gateway/identity.h"
#include "gateway/serve.h"
#include "os/os.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define FINISH_WAIT (5 * G_TIME_SPAN_SECOND)

/* The connections being served, so that they can be ended in order. */
static struct {
    GMutex lock;
    GCond shrunk;
    GHashTable *set;
} live;

static void *serve(void *data)
{
    cordon_serve_connection(data);
    g_mutex_lock(&live.lock);
    g_hash_table_remove(live.set, data);
    g_cond_signal(&live.shrunk);
    g_mutex_unlock(&live.lock);
    cordon_connection_free(data);
    return NULL;
}

static gboolean start_connection(CordonGateway *gateway, CordonMessage *message, GError **error)
{
    const char *host = cordon_json_string(message->body, "host");
    pthread_t thread;

    if (!host || message->n_fds != 2)
        return cordon_fail(error, "a connection came without its descriptors; raise `ulimit -n`");

    CordonConnection *connection =
        cordon_connection_new(gateway, host, (guint16)cordon_json_int(message->body, "port"),
                              (CordonGatewayRoute)cordon_json_int(message->body, "route"),
                              g_steal_fd(&message->fds[0]), g_steal_fd(&message->fds[1]));
    CORDON_HOLD(&live.lock);
    if (pthread_create(&thread, NULL, serve, connection) != 0) {
        json_t *entry = cordon_connection_entry(connection);

        cordon_entry_deny(entry, "failed", "the host has no thread to spare", NULL);
        cordon_gateway_record(gateway, "connection", entry);
        cordon_connection_free(connection);
        return TRUE;
    }
    g_hash_table_add(live.set, connection);
    pthread_detach(thread);
    return TRUE;
}

/* Cuts the guest off, and gives requests that were under way the time to reach the record. */
static void finish_connections(void)
{
    CORDON_HOLD(&live.lock);
    gint64 deadline = g_get_monotonic_time() + FINISH_WAIT;
    GHashTableIter iter;
    gpointer item;

    g_hash_table_iter_init(&iter, live.set);
    while (g_hash_table_iter_next(&iter, &item, NULL)) {
        const CordonConnection *connection = item;
        cordon_os_hang_up(connection->guest->fd);
        cordon_os_hang_up(connection->line);
    }
    while (g_hash_table_size(live.set) > 0 && g_cond_wait_until(&live.shrunk, &live.lock, deadline))
        continue;
}

static gboolean set_policy(CordonGateway *gateway, int file, GError **error)
{
    g_autoptr(json_t) json = cordon_json_read_memory_file(file);

    if (json == NULL)
        return cordon_fail(error, "the gateway cannot read the policy");

    CordonPolicy *policy = cordon_policy_from_json(json, error);

    if (policy)
        cordon_gateway_set_policy(gateway, policy);
    return policy != NULL;
}

/* Done first, while the machine starts. A workspace that has a CA already does not use it. */
static gboolean make_authority(CordonGateway *gateway, GError **error)
{
    gateway->authority = cordon_authority_new(error);
    g_prefix_error(error, "the gateway did not start: ");
    return gateway->authority != NULL;
}

static void add_keys(json_t *settings, const json_t *keys, const json_t *placeholders)
{
    json_t *named = json_object(), *value;
    const char *name;

    json_object_foreach (json_object_get(keys, "values"), name, value)
        json_object_set_new(named, name,
                            json_pack("{ss sO sO}", "name", name, "placeholder",
                                      json_object_get(placeholders, name), "value", value));
    json_object_set_new(settings, "keys", named);
    json_object_set(json_object_get(settings, "login"), "tokens", json_object_get(keys, "tokens"));
    for (const char *const *key = CORDON_STRV("model_key", "http_proxy_login", "https_proxy_login");
         *key; key++)
        json_object_set(settings, *key, json_object_get(keys, *key));
}

/* Returns: what the supervisor may know of them. */
static json_t *load_keys(CordonGateway *gateway, const CordonMessage *settings, GError **error)
{
    g_auto(CordonMessage) keys = { 0 };
    g_autofree char *path = cordon_json_to_bytes(json_object_get(settings->body, "identity"));
    const CordonIdentityFiles files = {
        .path = path,
        .stored = settings->n_fds > CORDON_GATEWAY_FD_IDENTITY
                      ? settings->fds[CORDON_GATEWAY_FD_IDENTITY]
                      : -1,
        .draft = settings->fds[CORDON_GATEWAY_FD_DRAFT],
    };

    if (!cordon_message_receive(settings->fds[CORDON_GATEWAY_FD_KEYS], &keys, error))
        return NULL;
    json_t *identity = cordon_identity_load(&files, &gateway->authority,
                                            json_object_get(keys.body, "values"), error);
    if (identity)
        add_keys(gateway->settings, keys.body, json_object_get(identity, "placeholders"));
    return identity;
}

/* The files of the identity are closed on return, so before the guest's first byte. */
static gboolean configure(CordonGateway *gateway, GError **error)
{
    g_auto(CordonMessage) message = { 0 };

    if (!cordon_message_receive(gateway->control, &message, error))
        return FALSE;
    if (message.n_fds <= CORDON_GATEWAY_FD_DRAFT)
        return cordon_fail(error, "the settings came without their descriptors");
    if (cordon_json_bool(message.body, "private"))
        cordon_os_hide_memory();
    if (!cordon_confine(&(CordonConfinement){ .role = CORDON_CONFINE_WORKER }, error))
        return FALSE;
    gateway->settings = json_incref(message.body);
    gateway->roots = cordon_roots_new(g_steal_fd(&message.fds[CORDON_GATEWAY_FD_CAS]));

    const json_t *server = json_object_get(message.body, "model_server");
    if ((server && !(gateway->bridge = cordon_bridge_new(server, error))) ||
        !set_policy(gateway, message.fds[CORDON_GATEWAY_FD_POLICY], error))
        return FALSE;

    json_t *ready = load_keys(gateway, &message, error);
    json_object_set_new(ready, "op", json_string("ready"));
    return ready && cordon_message_send(gateway->control, ready, NULL, 0, error);
}

/* Returns: TRUE once the supervisor has closed its end. */
static gboolean obey(CordonGateway *gateway, GError **error)
{
    for (gboolean ok = TRUE; ok;) {
        g_auto(CordonMessage) message = { 0 };
        g_autoptr(GError) problem = NULL;

        if (!cordon_message_receive(gateway->control, &message, &problem))
            return cordon_error_code(problem) == CORDON_ERROR_NOT_FOUND ||
                   cordon_fail(error, "%s", problem->message);

        const char *op = cordon_json_string(message.body, "op");
        if (g_strcmp0(op, "connect") == 0)
            ok = start_connection(gateway, &message, error);
        else if (g_strcmp0(op, "policy") == 0)
            ok = set_policy(gateway, message.n_fds == 1 ? message.fds[0] : -1, error);
        else
            cordon_gateway_send_totals(gateway);
    }
    return FALSE;
}

static void prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    /* Hundreds of threads would each keep an arena's worth of freed memory. */
    cordon_os_limit_heaps(2);
    /* Both would otherwise open files on first use. */
    json_object_seed(0);
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL);
    live.set = g_hash_table_new(NULL, NULL);
}

int main(int argc, char **argv)
{
    static CordonGateway gateway = { .control = CORDON_GATEWAY_CONTROL_FD };
    g_autoptr(GError) error = NULL;

    if (argc == 2 && g_str_equal(argv[1], CORDON_CONFINE_CHECK))
        return cordon_confine_check(CORDON_CONFINE_WORKER);
    prepare_process();
    if (!make_authority(&gateway, &error) || !configure(&gateway, &error) ||
        !obey(&gateway, &error)) {
        cordon_message_send(
            gateway.control,
            json_pack("{ss so}", "op", "failure", "reason", cordon_json_from_bytes(error->message)),
            NULL, 0, NULL);
        _exit(CORDON_EXIT_FAILURE);
    }
    finish_connections();
    cordon_gateway_send_totals(&gateway);
    _exit(0);
}
