#include "serve/relay.h"

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "client/events.h"
#include "client/session-exec.h"
#include "serve/fault.h"
#include "serve/fields.h"
#include "wire/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

enum {
    REASON_MAX = 8192,
    RECORDED_MAX = 8192,
    SEND_PATIENCE_S = 300
};

struct CordonRelay {
    CordonSandbox *sandbox;
    CordonRunning *running;
    int stream, client;
};

void cordon_relay_free(CordonRelay *relay)
{
    g_clear_pointer(&relay->running, cordon_running_free);
    cordon_sandbox_leave(relay->sandbox);
    cordon_sandbox_unref(relay->sandbox);
    g_free(relay);
}

static char **make_environment(CordonSandbox *sandbox, const CordonChore *chore)
{
    g_autoptr(json_t) facts = cordon_sandbox_facts(sandbox);
    g_autoptr(json_t) own = json_pack("{ss ss sO*}", "E2B_SANDBOX", "true", "E2B_SANDBOX_ID",
                                      cordon_sandbox_id(sandbox), "E2B_TEMPLATE_ID",
                                      json_object_get(facts, "templateID"));
    char **environment = cordon_fields_add_variables(NULL, own);

    environment = cordon_fields_add_variables(environment, json_object_get(facts, "envVars"));
    return cordon_fields_add_variables(environment, chore->variables);
}

/* The record has the start of a long command, and none of its variables. */
static gboolean record(const CordonSession *session, const CordonSandboxOrder *order,
                       GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    gsize room = RECORDED_MAX;

    for (const char *const *word = order->words; *word != NULL && room > 0; word++) {
        gsize length = strlen(*word);

        g_ptr_array_add(words, g_strdup_printf("%.*s%s", (int)MIN(length, room), *word,
                                               length >= room ? "..." : ""));
        room -= MIN(length + 1, room);
    }
    return cordon_event_command(session, "exec",
                                &(CordonExec){ .argv = (const char *const *)words->pdata,
                                               .root = (order->flags & CORDON_SANDBOX_ROOT) != 0 },
                                error);
}

static gboolean launch(CordonRelay *relay, const CordonSession *session, const CordonChore *chore,
                       GError **error)
{
    gboolean starts = chore->order.verb == CORDON_VERB_START;
    g_auto(GStrv) environment = starts ? make_environment(relay->sandbox, chore) : NULL;
    const CordonExec exec = { .argv = CORDON_STRV(CORDON_SANDBOX_HELPER),
                              .env = (const char *const *)environment,
                              .cwd = "/",
                              .root = !starts || (chore->order.flags & CORDON_SANDBOX_ROOT),
                              .attended = TRUE };

    if ((starts && !record(session, &chore->order, error)) ||
        (relay->running = cordon_session_launch(session, &exec, NULL, error)) == NULL)
        return FALSE;

    const int *streams = relay->running->streams.fds;
    const struct timeval patience = { .tv_sec = SEND_PATIENCE_S };
    relay->stream = streams[CORDON_EXEC_STDIO];
    setsockopt(relay->stream, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    relay->running->out_done = TRUE; /* it has no pump */
    relay->running->err = cordon_pump_keep(streams[CORDON_EXEC_STDERR], REASON_MAX);
    return TRUE;
}

static gboolean send_order(CordonRelay *relay, const CordonSandboxOrder *order, GError **error)
{
    cordon_autobuffer CordonBuffer body = { 0 };

    cordon_put_u32(&body, order->verb);
    cordon_put_u32(&body, order->flags);
    cordon_put_u32(&body, order->pid);
    cordon_put_u32(&body, order->rows);
    cordon_put_u32(&body, order->columns);
    cordon_put_u64(&body, order->number);
    cordon_put_string(&body, order->path);
    cordon_put_string(&body, order->text);
    cordon_put_strings(&body, order->words);
    return cordon_relay_send_packet(relay, body.data, body.length, error);
}

CordonRelay *cordon_relay_start(CordonSandbox *sandbox, const CordonChore *chore, int client,
                                GError **error)
{
    g_autoptr(CordonSession) session = cordon_sandbox_enter(sandbox, error);

    if (session == NULL)
        return NULL;

    g_autoptr(CordonRelay) relay = g_new(CordonRelay, 1);
    *relay = (CordonRelay){ .sandbox = cordon_sandbox_ref(sandbox), .client = client };
    return launch(relay, session, chore, error) && send_order(relay, &chore->order, error) &&
                   (chore->input == NULL ||
                    cordon_relay_send(relay, g_bytes_get_data(chore->input, NULL),
                                      g_bytes_get_size(chore->input), error))
               ? g_steal_pointer(&relay)
               : NULL;
}

static gboolean client_has_left(CordonRelay *relay)
{
    ssize_t size = recv(relay->client, &(char){ 0 }, 1, MSG_PEEK | MSG_DONTWAIT);

    /* Bytes that are waiting hide a later end, which then shows when something is sent. */
    if (size > 0)
        relay->client = -1;
    return size == 0 || (size < 0 && errno != EAGAIN);
}

/* Waits for @stream to be readable; with -1, for the helper's end. */
static gboolean wait_for(CordonRelay *relay, int stream, GError **error)
{
    while (stream >= 0 ? relay->running->step != CORDON_STEP_ABANDONED
                       : !cordon_running_is_over(relay->running)) {
        struct pollfd waits[] = { { stream, POLLIN }, { relay->client, POLLIN } };
        g_autoptr(GError) failure = NULL;

        if (!cordon_running_wait(relay->running, waits, G_N_ELEMENTS(waits), -1, &failure))
            return cordon_refuse(error, CORDON_FAULT_GONE, "the sandbox has stopped: %s",
                                 failure->message);
        if (waits[0].revents != 0)
            return TRUE;
        if (waits[1].revents != 0 && client_has_left(relay))
            return cordon_refuse(error, CORDON_FAULT_INVALID, "the client has left");
    }
    return stream < 0 || cordon_refuse(error, CORDON_FAULT_GONE, "the sandbox does not answer");
}

static gboolean conclude(CordonRelay *relay, GError **error)
{
    const CordonRunning *running = relay->running;
    g_autoptr(GString) reason = g_string_new(NULL);
    gboolean truncated;

    if (!wait_for(relay, -1, error))
        return FALSE;
    if (running->why != NULL)
        return cordon_refuse(error, CORDON_FAULT_GONE, "the sandbox was stopped: %s", running->why);
    if (running->exited && running->exit.status == 0)
        return TRUE;

    int status = running->exit.status;
    cordon_pump_stop(running->err);
    g_autoptr(GBytes) said = cordon_pump_take(running->err, &truncated);
    cordon_text_append_escaped(reason, g_bytes_get_data(said, NULL), g_bytes_get_size(said), "");
    if (status >= CORDON_FAULT_FAILED && status <= CORDON_FAULT_FULL)
        return cordon_refuse(error, (CordonFault)status, "%s", reason->str);
    return cordon_fail(error, "the sandbox's helper ended with status %d: %s", status, reason->str);
}

gboolean cordon_relay_send(CordonRelay *relay, const void *bytes, gsize size, GError **error)
{
    if (cordon_wire_write(relay->stream, bytes, size))
        return TRUE;
    /* A helper that has stopped reading is about to say why. */
    if (errno != EAGAIN && !conclude(relay, error))
        return FALSE;
    return cordon_fail(error, "the sandbox did not take all of the input");
}

gboolean cordon_relay_send_packet(CordonRelay *relay, const void *bytes, gsize size, GError **error)
{
    cordon_autobuffer CordonBuffer packet = { 0 };

    cordon_put_blob(&packet, bytes, size);
    return cordon_relay_send(relay, packet.data, packet.length, error);
}

static gssize receive(CordonRelay *relay, void *buffer, gsize size, int flags, GError **error)
{
    if (!wait_for(relay, relay->stream, error))
        return -1;

    ssize_t count = recv(relay->stream, buffer, size, flags);
    return count > 0 ? count : conclude(relay, error) ? 0 : -1;
}

gboolean cordon_relay_await(CordonRelay *relay, gboolean *empty, GError **error)
{
    shutdown(relay->stream, SHUT_WR);

    gssize count = receive(relay, &(char){ 0 }, 1, MSG_PEEK, error);
    *empty = count == 0;
    return count >= 0;
}

gssize cordon_relay_read(CordonRelay *relay, void *buffer, gsize size, GError **error)
{
    return receive(relay, buffer, size, 0, error);
}
