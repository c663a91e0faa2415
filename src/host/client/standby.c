#include "client/standby.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "base/json.h"
#include "control/control.h"
#include "control/kind.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
    SLOTS = 8,
    DEFAULT_LIFE_S = 10 * 60,
    /* Runs that overlapped tend to end together, and a start would slow those that have not. */
    BUSY_DELAY_MS = 1000
};

static char *slot_name(int slot)
{
    g_autofree char *state = cordon_dir_path(CORDON_DIR_STATE, NULL);
    GString *name = g_string_new("_standby");

    if (cordon_is_shared(state)) {
        g_autofree char *host = cordon_this_host_name();
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, host, -1);

        g_string_append_printf(name, "-%.12s", hash);
    }
    if (slot > 0)
        g_string_append_printf(name, "-%d", slot + 1);
    return g_string_free(name, FALSE);
}

gboolean cordon_is_standby(const CordonWorkspace *workspace)
{
    return json_object_get(workspace->facts, "standby") != NULL;
}

static CordonWorkspace *load_slot(int slot)
{
    g_autofree char *name = slot_name(slot);
    g_autoptr(CordonWorkspace) standby = cordon_workspace_load(name, NULL);

    return standby != NULL && cordon_is_standby(standby) ? g_steal_pointer(&standby) : NULL;
}

static gboolean meets(const CordonWorkspace *standby, const json_t *need)
{
    return json_equal(json_object_get(standby->facts, "standby"), need);
}

/* All that a supervisor started now would differ in: machine, program, network and environment. */
static json_t *describe_need(const CordonWorkspace *workspace)
{
    g_autofree char *path = cordon_helper_path("cordon-supervisor");
    g_auto(GStrv) environment = cordon_control_environment();
    struct stat program = { 0 };

    stat(path, &program);
    return json_pack("[O III o]", json_object_get(workspace->facts, "machine"),
                     (json_int_t)program.st_ino, (json_int_t)program.st_mtime,
                     (json_int_t)cordon_os_network_id(),
                     cordon_json_from_strv((const char *const *)environment));
}

static json_int_t life_seconds(void)
{
    const char *text = g_getenv("CORDON_STANDBY_SECONDS");
    gint64 seconds = DEFAULT_LIFE_S;

    if (text != NULL)
        g_ascii_string_to_signed(text, 10, 1, G_MAXINT32, &seconds, NULL);
    return seconds;
}

static void launch(const CordonWorkspace *standby, const char *folder, int lock, int delay_ms)
{
    GPid pid;
    cordon_autofd int line = cordon_control_spawn(standby, -1, &pid, NULL);

    if (line < 0)
        return;
    json_t *request =
        json_pack("{ss ss si sO so so sI si}", "op", "stand-by", "name", standby->name, "kind",
                  CORDON_KIND_RUN, "machine", json_object_get(standby->facts, "machine"), "folder",
                  cordon_json_from_bytes(folder), "unwanted", cordon_json_from_bytes(folder),
                  "life", life_seconds(), "delay_ms", delay_ms);
    cordon_message_send(line, request, &lock, 1, NULL);
}

gboolean cordon_standby_check_name(const char *name, GError **error)
{
    for (int slot = 0; name != NULL && slot < SLOTS; slot++) {
        g_autofree char *reserved = slot_name(slot);

        if (g_str_equal(name, reserved))
            return cordon_fail(error, "the name %s is cordon's own; choose another", name);
    }
    return TRUE;
}

/* Returns: whether the slot was free. */
static gboolean fill(int slot, const CordonWorkspace *model, json_t *need, int delay_ms)
{
    g_autofree char *name = slot_name(slot);
    cordon_autofd int lock = -1;
    g_autoptr(CordonWorkspace) standby = cordon_workspace_create(name, NULL, FALSE, &lock, NULL);

    if (standby == NULL)
        return FALSE;
    g_autofree char *folder = cordon_workspace_path(standby, CORDON_MACHINE_DIR);

    json_object_set(standby->facts, "machine", json_object_get(model->facts, "machine"));
    json_object_set(standby->facts, "standby", need);
    if (cordon_workspace_save(standby, NULL) && cordon_make_dir(folder, NULL))
        launch(standby, folder, lock, delay_ms);
    return TRUE;
}

static void end(const CordonWorkspace *standby)
{
    json_decref(cordon_control_call(standby, json_pack("{ss}", "op", "stop"), NULL));
}

static int lock_pool(int operation, GError **error)
{
    g_autofree char *file = cordon_dir_path(CORDON_DIR_LOCAL, "standby.lock", NULL);
    g_autofree char *folder = g_path_get_dirname(file);

    return cordon_make_dir(folder, error) ? cordon_lock(file, operation | LOCK_NB, error) : -1;
}

int cordon_standby_join(void)
{
    return lock_pool(LOCK_SH, NULL);
}

static gboolean others_run(void)
{
    g_autoptr(GError) error = NULL;
    cordon_autofd int alone = lock_pool(LOCK_EX, &error);

    return alone < 0 && cordon_error_code(error) == CORDON_ERROR_BUSY;
}

void cordon_standby_offer(const CordonWorkspace *model)
{
    g_autoptr(json_t) need = describe_need(model);
    g_autoptr(CordonWorkspace) other = NULL;
    int other_slot = 0, delay_ms = others_run() ? BUSY_DELAY_MS : 0;

    for (int slot = 0; slot < SLOTS; slot++) {
        if (fill(slot, model, need, delay_ms))
            return;
        g_autoptr(CordonWorkspace) standby = load_slot(slot);

        if (other == NULL && standby != NULL && !meets(standby, need)) {
            other = g_steal_pointer(&standby);
            other_slot = slot;
        }
    }
    if (other != NULL) {
        end(other);
        fill(other_slot, model, need, delay_ms);
    }
}

/* Takes @request. Of runs that start together, one gets the claim and the others move on. */
static int ask(const CordonWorkspace *standby, json_t *request, int lock)
{
    cordon_autofd int claim = open(standby->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    gboolean taken = flock(claim, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    cordon_autofd int line = taken ? -1 : cordon_control_connect(standby, NULL);
    g_auto(CordonMessage) reply = { 0 };

    return cordon_message_send(line, request, &lock, 1, NULL) &&
                   cordon_control_reply(line, &reply, NULL)
               ? g_steal_fd(&line)
               : -1;
}

int cordon_standby_adopt(const CordonWorkspace *workspace, int lock, const char *unwanted)
{
    g_autofree char *folder = cordon_workspace_path(workspace, CORDON_MACHINE_DIR);
    g_autoptr(json_t) need = describe_need(workspace);
    g_autoptr(json_t) request =
        json_pack("{ss sO so so}", "op", "adopt", "need", need, "folder",
                  cordon_json_from_bytes(folder), "unwanted", cordon_json_from_bytes(unwanted));
    int line = -1;

    for (int slot = 0; line < 0 && slot < SLOTS; slot++) {
        g_autoptr(CordonWorkspace) standby = load_slot(slot);

        if (standby != NULL && meets(standby, need) && cordon_make_dir(folder, NULL))
            line = ask(standby, json_incref(request), lock);
    }
    return line;
}

void cordon_standby_dismiss(void)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        g_autoptr(CordonWorkspace) standby = load_slot(slot);

        if (standby != NULL)
            end(standby);
    }
}
