#include "client/handover.h"

#include "base/error.h"
#include "base/file.h"
#include "client/keeper.h"
#include "client/session-private.h"
#include "control/control.h"
#include "os/os.h"
#include "wire/protocol.h"

#include <errno.h>

enum {
    KEEPER_WAIT_MS = 60 * 1000,
    ANSWER_WAIT_MS = 30 * 1000,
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
    return hushed != NULL && baton->listener >= 0 &&
           cordon_keeper_spawn(CORDON_HANDOVER_COMMAND, workspace->name, -1, error);
}

static gboolean await(int fd, int ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN }, 1, ms)) > 0;
}

/* The run is the taker's once it has said so, unless it is then told that it was too late. */
static gboolean offer(const CordonSession *session, const CordonRunning *running,
                      const CordonBaton *baton)
{
    cordon_autofd int taker = cordon_control_accept(baton->listener);
    g_auto(CordonMessage) receipt = { 0 };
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

    if (taker < 0 || !cordon_message_send(taker, json_pack("{si}", "marks", baton->marks), fds,
                                          G_N_ELEMENTS(fds) - (baton->unseen < 0), NULL))
        return FALSE;
    if (await(taker, ANSWER_WAIT_MS))
        return cordon_message_receive(taker, &receipt, NULL);
    cordon_message_send(taker, json_object(), NULL, 0, NULL);
    return FALSE;
}

gboolean cordon_handover_give(CordonSession *session, CordonRunning *running, CordonBaton *baton,
                              gboolean detach, GError **error)
{
    if (detach && !summon_keeper(session->workspace, baton, error))
        return FALSE;
    /* Some of those who have asked may have given up since. */
    while (await(baton->listener, detach ? KEEPER_WAIT_MS : 0)) {
        if (offer(session, running, baton)) {
            session->supervisor = 0;
            return TRUE;
        }
    }
    return cordon_fail_as(error, CORDON_ERROR_NOT_FOUND,
                          "no other process took %s, so it stays here", session->workspace->name);
}

/* Waits for the giver to close. If it left the receipt unread, an error comes before its word. */
static gboolean was_too_late(int giver)
{
    g_auto(CordonMessage) word = { 0 };

    return cordon_control_receive(giver, &word, NULL);
}

static gboolean ask(const CordonWorkspace *workspace, CordonMessage *message, GError **error)
{
    cordon_autofd int giver = cordon_control_dial(workspace, CORDON_HANDOVER_SOCKET);

    /* Whoever has its menu open, or is suspended, does not answer. */
    if (giver >= 0 && !await(giver, ANSWER_WAIT_MS))
        return cordon_fail_as(error, CORDON_ERROR_BUSY,
                              "%s is suspended in another terminal, or has its menu open there",
                              workspace->name);
    if (giver < 0 || !cordon_message_receive(giver, message, NULL))
        return cordon_fail_as(error, CORDON_ERROR_NOT_FOUND, "%s is not detached", workspace->name);
    if (message->n_fds <= LISTENER)
        return cordon_fail(error, "cannot take %s: too many open files", workspace->name);
    return (cordon_message_send(giver, json_object(), NULL, 0, NULL) && !was_too_late(giver)) ||
           cordon_fail(error, "%s stayed where it was; try again", workspace->name);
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
