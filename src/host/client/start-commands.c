#include "client/start-commands.h"

#include "base/dirs.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/process.h"
#include "base/text.h"
#include "client/forwards.h"
#include "client/session-exec.h"
#include "store/record.h"

#define PATIENCE_S 30

enum {
    LIMIT_MS = 4 * PATIENCE_S * 1000,
    OUTPUT_MAX = 16 * 1024
};

typedef struct {
    const char *key, *title, *log;
    gboolean root;
} Kind;

static const Kind kinds[] = {
    { "entrypoints", "a feature's entrypoint", "/run/entrypoints.log", TRUE },
    { "start", "postStartCommand", "/tmp/postStartCommand.log", FALSE },
};

static const json_t *wish(const CordonSession *session, const char *key)
{
    return json_object_get(json_object_get(cordon_session_workspace(session)->facts, "manner"),
                           key);
}

static void report(const Kind *kind, const CordonCapture *done)
{
    g_auto(GStrv) lines = g_strsplit_set(g_bytes_get_data(done->out, NULL), "\r\n", -1);

    for (char **line = lines; *line != NULL; line++) {
        g_autofree char *shown = cordon_text_escape(*line);

        if (*shown != '\0')
            cordon_tell("%s | %s", kind->title, shown);
    }
    if (done->exit.status != 0)
        cordon_tell("%s failed with status %d; its output is in the guest's %s", kind->title,
                    done->exit.status, kind->log);
    else if (g_bytes_get_size(done->err) > 0)
        cordon_tell("%s goes on in the background; its output is in the guest's %s", kind->title,
                    kind->log);
}

static gboolean run(const CordonSession *session, const Kind *kind, GError **error)
{
    g_autofree char *commands = cordon_json_to_bytes(wish(session, kind->key));
    g_autofree char *path = cordon_data_path("start-command.sh"), *script = NULL;
    g_auto(CordonCapture) done = { 0 };

    if (commands == NULL || *commands == '\0')
        return TRUE;
    if (!g_file_get_contents(path, &script, NULL, error))
        return FALSE;

    const CordonExec exec = {
        .argv = CORDON_STRV("sh", "-c", script, "start-command", commands, kind->log,
                            G_STRINGIFY(PATIENCE_S)),
        .root = kind->root,
        .timeout_ms = LIMIT_MS,
    };
    json_t *entry =
        json_pack("{so sb}", "command", cordon_json_from_strv(CORDON_STRV("sh", "-ec", commands)),
                  "root", kind->root);

    if (!cordon_record_add(cordon_session_workspace(session)->dir, "exec", entry, error) ||
        !cordon_session_capture(session, &exec, NULL, OUTPUT_MAX, &done, error))
        return FALSE;
    report(kind, &done);
    return TRUE;
}

gboolean cordon_start_commands_run(const CordonSession *session, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!run(session, &kinds[i], error))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_start_commands_begin(const CordonSession *session, GError **error)
{
    g_auto(GStrv) ports = cordon_json_to_strv(wish(session, "ports"));

    /* Unlike `publish`, these do not keep a second workspace of the project from starting. */
    for (char **port = ports; *port != NULL; port++) {
        g_autoptr(GError) failure = NULL;

        if (!cordon_forwards_change(cordon_session_workspace(session), CORDON_STRV(*port), FALSE,
                                    &failure))
            cordon_tell("port %s is not forwarded: %s", *port, failure->message);
    }
    return cordon_start_commands_run(session, error);
}
