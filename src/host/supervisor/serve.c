#include "supervisor/serve.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

gboolean cordon_do_join(const CordonTurn *turn)
{
    cordon_client_reply(turn->client, json_object());
    return TRUE;
}

gboolean cordon_do_status(const CordonTurn *turn)
{
    json_t *status = cordon_supervisor_status(turn->supervisor);

    json_object_set_new(status, "memory",
                        json_integer((json_int_t)cordon_vm_memory_used(turn->supervisor->vm)));
    cordon_client_reply(turn->client, status);
    return TRUE;
}

gboolean cordon_do_start_clock(const CordonTurn *turn)
{
    cordon_supervisor_start_clock(turn->supervisor);
    return TRUE;
}

gboolean cordon_do_claim_disk(const CordonTurn *turn)
{
    return cordon_workspace_mark(turn->supervisor->workspace, CORDON_MARK_USED, TRUE,
                                 turn->error) &&
           cordon_do_start_clock(turn);
}

gboolean cordon_do_open_service(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;
    gint64 service = cordon_json_int(turn->request->body, "service");
    int fds[CORDON_MAX_SERVICE_STREAMS];

    if (service < CORDON_SERVICE_EXEC || service > CORDON_SERVICE_DIAL)
        return cordon_fail(turn->error, "the supervisor has no such service");
    if (!cordon_channel_open(supervisor->channel, (CordonService)service, fds))
        return cordon_fail_errno(turn->error, "cannot open a stream to the guest");

    guint n_fds = cordon_service_streams((CordonService)service);
    json_t *reply =
        json_pack("{sO* sO*}", "env", supervisor->environment, "halt", supervisor->halt);
    cordon_message_send(turn->client->fd, reply, fds, n_fds, NULL);
    for (guint i = 0; i < n_fds; i++)
        close(fds[i]);
    return TRUE;
}

gboolean cordon_do_allow(const CordonTurn *turn)
{
    CordonSupervisor *supervisor = turn->supervisor;
    const char *kind = cordon_json_string(turn->request->body, "op");
    const char *rule = cordon_json_string(turn->request->body, "rule");

    if (rule == NULL || !cordon_network_is_open(supervisor->network))
        return cordon_do_refuse_allow(turn);
    if (!cordon_network_add_rule(supervisor->network, kind, rule, turn->error) ||
        !cordon_policy_amend(supervisor->policy, kind, rule, turn->error) ||
        !cordon_supervisor_save_policy(supervisor, turn->error))
        return FALSE;
    cordon_client_reply(turn->client, json_object());
    return TRUE;
}

gboolean cordon_do_lend_bell(const CordonTurn *turn)
{
    int bell = cordon_network_bell(turn->supervisor->network);

    cordon_message_send(turn->client->fd, json_object(), &bell, 1, NULL);
    return TRUE;
}

/* Whoever reads the error output of a run that has been detached must not wait for its end. */
gboolean cordon_do_hush(const CordonTurn *turn)
{
    cordon_autofd int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

    dup2(null, STDERR_FILENO);
    cordon_client_reply(turn->client, json_object());
    return TRUE;
}

gboolean cordon_do_refuse(const CordonTurn *turn)
{
    return cordon_fail(turn->error,
                       "the supervisor does not know that request; stop and start the workspace");
}

gboolean cordon_do_refuse_join(const CordonTurn *turn)
{
    return cordon_fail_as(turn->error, CORDON_ERROR_BUSY,
                          "changes are being collected from %s; try again",
                          turn->supervisor->workspace->name);
}

gboolean cordon_do_refuse_allow(const CordonTurn *turn)
{
    return cordon_fail(turn->error, "%s has no network any more",
                       turn->supervisor->workspace->name);
}

gboolean cordon_do_refuse_save(const CordonTurn *turn)
{
    return cordon_fail_as(turn->error, CORDON_ERROR_BUSY, "%s is busy; try again",
                          turn->supervisor->workspace->name);
}

gboolean cordon_do_tell_client(const CordonTurn *turn)
{
    cordon_client_refuse(turn->client, cordon_error_code(turn->cause), turn->cause->message);
    return TRUE;
}
