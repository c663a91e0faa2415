/*
 * cordon-probe: asks one model server what it is and what it has. Whatever listens on a port may
 * answer, so it gives up all but its descriptors first. messages/probe.h has the rest.
 */
#include "probe/survey.h"

#include "base/confine.h"
#include "base/error.h"
#include "base/file.h"
#include "base/message.h"
#include "messages/probe.h"
#include "os/os.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum {
    KEY_MAX = 64 << 10
};

static json_t *survey(const json_t *order, const char *key, GError **error)
{
    g_auto(GStrv) names = cordon_json_to_strv(json_object_get(order, "names"));
    g_auto(CordonModelClient) client = {
        .host = cordon_json_string(order, "host"),
        .port = (guint16)cordon_json_int(order, "port"),
        .tls = cordon_json_bool(order, "tls"),
        .prefix = cordon_json_string(order, "prefix"),
        .key = *key ? key : NULL,
    };
    json_t *server = cordon_model_survey(&client, (const char *const *)names, error);

    if (server && cordon_json_bool(order, "details"))
        cordon_model_survey_details(&client, server);
    return server;
}

static gboolean work(const json_t *order, GError **error)
{
    static char key[KEY_MAX + 1];

    if (!cordon_confine(&(CordonConfinement){ .role = CORDON_CONFINE_WORKER }, error))
        return FALSE;
    if (cordon_read_full(CORDON_PROBE_KEY_FD, key, sizeof key) < 0 || key[KEY_MAX])
        return cordon_fail(error, "cannot use the key from --model-key; is it too long?");
    close(CORDON_PROBE_KEY_FD);

    json_t *server = survey(order, key, error);
    cordon_os_wipe(key, sizeof key);
    return server && cordon_message_send(CORDON_PROBE_LINE_FD, server, NULL, 0, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (argc == 2 && g_str_equal(argv[1], CORDON_CONFINE_CHECK))
        return cordon_confine_check(CORDON_CONFINE_WORKER);
    if (fcntl(CORDON_PROBE_LINE_FD, F_GETFD) < 0) {
        g_printerr("cordon-probe is started by cordon\n");
        return CORDON_EXIT_FAILURE;
    }
    cordon_os_hide_memory();
    signal(SIGPIPE, SIG_IGN);

    g_autoptr(json_t) order = cordon_json_read_memory_file(STDIN_FILENO);

    if (order && work(order, &error))
        return 0;
    if (error)
        cordon_message_send(CORDON_PROBE_LINE_FD, cordon_probe_failure_new(error), NULL, 0, NULL);
    return CORDON_EXIT_FAILURE;
}
