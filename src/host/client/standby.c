#include "client/standby.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "control/control.h"
#include "control/kind.h"
#include "os/os.h"

#include <sys/stat.h>

enum {
    DEFAULT_LIFE_S = 10 * 60
};

/* All that a supervisor started now would differ in: its machine, its program and its network. */
static json_t *describe_need(const CordonWorkspace *workspace)
{
    g_autofree char *path = cordon_helper_path("cordon-supervisor");
    struct stat program = { 0 };

    stat(path, &program);
    return json_pack("[O III]", json_object_get(workspace->facts, "machine"),
                     (json_int_t)program.st_ino, (json_int_t)program.st_mtime,
                     (json_int_t)cordon_os_network_id());
}

static json_int_t life_seconds(void)
{
    const char *text = g_getenv("CORDON_STANDBY_SECONDS");
    gint64 seconds = DEFAULT_LIFE_S;

    if (text != NULL)
        g_ascii_string_to_signed(text, 10, 1, G_MAXINT32, &seconds, NULL);
    return seconds;
}

static void launch(const CordonWorkspace *standby, const char *folder, int lock)
{
    GPid pid;
    cordon_autofd int line = cordon_control_spawn(standby, -1, &pid, NULL);

    if (line < 0)
        return;
    json_t *request =
        json_pack("{ss si sO so so so sI}", "op", "stand-by", "kind", CORDON_KIND_RUN, "machine",
                  json_object_get(standby->facts, "machine"), "folder",
                  cordon_json_from_bytes(folder), "unwanted", cordon_json_from_bytes(folder),
                  "need", describe_need(standby), "life", life_seconds());
    cordon_message_send(line, request, &lock, 1, NULL);
}

gboolean cordon_standby_check_name(const char *name, GError **error)
{
    return g_strcmp0(name, cordon_standby_name()) != 0 ||
           cordon_fail(error, "the name %s is cordon's own; choose another", name);
}

void cordon_standby_offer(const CordonWorkspace *model)
{
    cordon_autofd int lock = -1;
    g_autoptr(CordonWorkspace) standby =
        cordon_workspace_create(cordon_standby_name(), NULL, FALSE, &lock, NULL);

    if (standby == NULL)
        return;
    g_autofree char *folder = cordon_workspace_path(standby, CORDON_MACHINE_DIR);

    json_object_set(standby->facts, "machine", json_object_get(model->facts, "machine"));
    if (cordon_workspace_save(standby, NULL) && cordon_make_dir(folder, NULL))
        launch(standby, folder, lock);
}

int cordon_standby_adopt(const CordonWorkspace *workspace, int lock, const char *unwanted)
{
    g_autoptr(CordonWorkspace) standby = cordon_workspace_load(cordon_standby_name(), NULL);
    g_autofree char *folder = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    cordon_autofd int line = standby != NULL ? cordon_control_connect(standby, NULL) : -1;
    g_auto(CordonMessage) reply = { 0 };

    if (line < 0 || !cordon_make_dir(folder, NULL))
        return -1;
    json_t *request =
        json_pack("{ss so so so}", "op", "adopt", "need", describe_need(workspace), "folder",
                  cordon_json_from_bytes(folder), "unwanted", cordon_json_from_bytes(unwanted));
    if (!cordon_message_send(line, request, &lock, 1, NULL) ||
        !cordon_control_reply(line, &reply, NULL))
        return -1;
    return g_steal_fd(&line);
}

void cordon_standby_dismiss(void)
{
    g_autoptr(CordonWorkspace) standby = cordon_workspace_load(cordon_standby_name(), NULL);

    if (standby != NULL)
        json_decref(cordon_control_call(standby, json_pack("{ss}", "op", "stop"), NULL));
}
