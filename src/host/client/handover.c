#include "client/handover.h"

#include "base/error.h"
#include "base/file.h"
#include "client/keeper.h"
#include "client/session-private.h"
#include "control/control.h"
#include "wire/protocol.h"

#include <errno.h>

enum {
    KEEPER_WAIT_MS = 60 * 1000,
    TAKER_WAIT_S = 30,
};

/* The descriptors of the one message. The command's streams come first, in their own order. */
enum {
    NEWS = CORDON_EXEC_STDERR + 1,
    OWNER,
    LISTENER,
    UNSEEN, /* if there is any */
};

void cordon_baton_clear(CordonBaton *baton)
{
    cordon_close(&baton->listener);
    cordon_close(&baton->unseen);
}

static gboolean summon_keeper(const CordonWorkspace *workspace, CordonBaton *baton, GError **error)
{
    g_autoptr(json_t) hushed =
        cordon_control_call(workspace, json_pack("{ss}", "op", "hush"), error);

    if (hushed != NULL && baton->listener < 0)
        baton->listener = cordon_control_listen(workspace, CORDON_HANDOVER_SOCKET, error);
    if (hushed == NULL || baton->listener < 0 ||
        !cordon_keeper_spawn(CORDON_HANDOVER_COMMAND, workspace->name, -1, error))
        return FALSE;

    struct pollfd knock = { .fd = baton->listener, .events = POLLIN };
    return TEMP_FAILURE_RETRY(poll(&knock, 1, KEEPER_WAIT_MS)) > 0 ||
           cordon_fail(error, "no process would take %s into the background", workspace->name);
}

gboolean cordon_handover_give(CordonSession *session, CordonRunning *running, CordonBaton *baton,
                              gboolean detach, GError **error)
{
    if (detach && !summon_keeper(session->workspace, baton, error))
        return FALSE;

    cordon_autofd int taker = cordon_control_accept(baton->listener);
    const int *streams = running->streams.fds;
    const int fds[] = {
        streams[0],
        streams[1],
        streams[2],
        [NEWS] = running->line,
        [OWNER] = session->line,
        [LISTENER] = baton->listener,
        [UNSEEN] = baton->unseen,
    };

    if (taker < 0)
        return cordon_fail(error, "the process that asked for %s has gone",
                           session->workspace->name);
    if (!cordon_message_send(taker, json_pack("{si}", "marks", baton->marks), fds,
                             G_N_ELEMENTS(fds) - (baton->unseen < 0), error))
        return FALSE;
    session->supervisor = 0;
    return TRUE;
}

static gboolean ask(const CordonWorkspace *workspace, CordonMessage *message, GError **error)
{
    cordon_autofd int giver = cordon_control_dial(workspace, CORDON_HANDOVER_SOCKET);

    /* Whoever has its menu open, or is suspended, does not answer. */
    if (giver >= 0 && poll(&(struct pollfd){ giver, POLLIN }, 1, TAKER_WAIT_S * 1000) == 0)
        return cordon_fail_as(error, CORDON_ERROR_BUSY,
                              "%s is suspended in another terminal, or has its menu open there",
                              workspace->name);
    if (giver < 0 || !cordon_message_receive(giver, message, NULL))
        return cordon_fail_as(error, CORDON_ERROR_NOT_FOUND, "%s is not detached", workspace->name);
    return message->n_fds > LISTENER ||
           cordon_fail(error, "cannot take %s: too many open files", workspace->name);
}

CordonSession *cordon_handover_take(const char *name, CordonRunning **running, CordonBaton *baton,
                                    GError **error)
{
    g_autoptr(CordonSession) session = cordon_session_load(name, error);
    g_auto(CordonMessage) message = { 0 };

    if (session == NULL || !ask(session->workspace, &message, error))
        return NULL;
    *baton = (CordonBaton){
        .listener = g_steal_fd(&message.fds[LISTENER]),
        .marks = (guint32)cordon_json_int(message.body, "marks"),
        .unseen = message.n_fds > UNSEEN ? g_steal_fd(&message.fds[UNSEEN]) : -1,
    };
    session->line = g_steal_fd(&message.fds[OWNER]);
    *running = cordon_running_new(g_steal_fd(&message.fds[NEWS]), &message);
    return g_steal_pointer(&session);
}
