/*
 * One QEMU process, and the cordon-channel that reads what it says. QEMU opens none of its disks or
 * sockets: each is opened here with the least access that will do, and handed over as a descriptor.
 */
#include "vm/qemu.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "messages/channel.h"
#include "messages/jail.h"
#include "os/os.h"
#include "vm/arguments.h"
#include "vm/boot.h"
#include "vm/host.h"
#include "vm/jail.h"
#include "vm/monitor.h"
#include "vm/programs.h"
#include "vm/state.h"
#include "wire/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FULL_BELOW_BLOCKS 1024
/* Mostly reserved and never touched: 1 GiB of code cache, and stacks for up to some 200 threads. */
#define OWN_ADDRESS_SPACE (G_GUINT64_CONSTANT(4) << 30)

#define EXPLAIN_SECONDS 2
#define SETTLE_SECONDS 30
#define SETTLE_PAUSE_US 5000

struct CordonVm {
    char *folder;
    CordonPrisoner process;
    GPid reader; /* cordon-channel */
    CordonMonitor monitor;
    int channel; /* the line about frames */
};

/* A command line in the making, and the descriptors that go with it. */
typedef struct {
    GPtrArray *argv;
    int fds[CORDON_SPAWN_MAX_FDS];
    guint n_fds;
} Launch;

static void launch_clear(Launch *launch)
{
    g_ptr_array_unref(launch->argv);
    for (guint i = 0; i < launch->n_fds; i++)
        cordon_close(&launch->fds[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)

/* Opens the file named by a folder and an optional name in it. */
static int open_file(const char *folder, const char *name, int flags, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, flags | O_CLOEXEC, 0600);

    if (fd < 0)
        cordon_fail_errno(error, "cannot open %s", path);
    return fd;
}

/* Returns the number that QEMU will know the file by, or -1. */
static int pass_file(Launch *launch, const char *folder, const char *name, int flags,
                     GError **error)
{
    int fd = open_file(folder, name, flags, error);

    if (fd < 0)
        return -1;
    g_assert(launch->n_fds < G_N_ELEMENTS(launch->fds));
    launch->fds[launch->n_fds] = fd;
    return (int)launch->n_fds++;
}

static gboolean make_sockets(int (*make)(int[2]), int *one, int *other, GError **error)
{
    int ends[2];

    if (make(ends) < 0)
        return cordon_fail_errno(error, "cannot create the machine's sockets");
    *one = ends[0];
    *other = ends[1];
    return TRUE;
}

/* Joins QEMU to cordon-channel, whose descriptors are @reader, and both to us. */
static gboolean connect_streams(CordonVm *vm, int *qemu, int *reader, GError **error)
{
    int ends[2];

    /* Non-blocking, so that QEMU can neither stall on it nor make it grow. */
    if (cordon_os_pipe(ends, O_NONBLOCK) < 0)
        return cordon_fail_errno(error, "cannot create a pipe");
    reader[CORDON_CHANNEL_FD_COMPLAINTS] = ends[0];
    qemu[STDERR_FILENO] = ends[1];
    return make_sockets(cordon_os_stream_pair, &vm->monitor.qemu, &qemu[CORDON_JAIL_FD_MONITOR],
                        error) &&
           make_sockets(cordon_os_stream_pair, &reader[CORDON_CHANNEL_FD_GUEST],
                        &qemu[CORDON_JAIL_FD_CHANNEL], error) &&
           make_sockets(cordon_os_packet_pair, &vm->channel, &reader[CORDON_CHANNEL_FD_FRAMES_LINE],
                        error) &&
           make_sockets(cordon_os_packet_pair, &vm->monitor.line,
                        &reader[CORDON_CHANNEL_FD_MONITOR_LINE], error);
}

/*
 * It loads and confines itself while QEMU starts. It gets the monitor only afterwards, because
 * the jail needs QEMU's greeting unread, and its lifeline held by this process alone.
 */
static gboolean start_reader(CordonVm *vm, Launch *launch, GError **error)
{
    g_autofree char *program = cordon_helper_path("cordon-channel");
    int fds[CORDON_CHANNEL_N_FDS];
    const CordonSpawn how = { .argv = CORDON_STRV(program, "machine"),
                              .env = (const char *const[]){ NULL },
                              .dir = "/",
                              .fds = fds,
                              .n_fds = G_N_ELEMENTS(fds),
                              .new_session = TRUE };

    memset(fds, -1, sizeof fds);
    if (connect_streams(vm, launch->fds, fds, error))
        vm->reader = cordon_spawn(&how, error);
    for (gsize i = 0; i < G_N_ELEMENTS(fds); i++)
        cordon_close(&fds[i]);
    return vm->reader > 0;
}

/* Memory is the machine's @own file, or that of the template @saved, or else anonymous. */
static gboolean add_memory(Launch *launch, const CordonMachine *machine, const char *own,
                           const char *saved, GError **error)
{
    if (own != NULL || saved == NULL) {
        cordon_qemu_add_memory(launch->argv, machine, own, TRUE);
        /* QEMU would try to create a file that is missing, and say only that it may not. */
        return own == NULL || access(own, R_OK | W_OK) == 0 ||
               cordon_fail_errno(error, "cannot open %s", own);
    }
    g_autofree char *path = cordon_host.preloads
                                ? g_strdup(CORDON_JAIL_MEMORY_PATH)
                                : g_strdup_printf("/dev/fd/%d", CORDON_JAIL_FD_MEMORY);

    cordon_qemu_add_memory(launch->argv, machine, path, FALSE);
    launch->fds[CORDON_JAIL_FD_MEMORY] = open_file(saved, "memory", O_RDONLY, error);
    return launch->fds[CORDON_JAIL_FD_MEMORY] >= 0;
}

static gboolean add_disks(Launch *launch, const CordonMachine *machine, const char *folder,
                          gboolean lasting, GError **error)
{
    int fd;

    if ((fd = pass_file(launch, folder, "scratch", O_RDWR, error)) < 0)
        return FALSE;
    cordon_qemu_add_scratch(launch->argv, fd, lasting);
    if ((fd = pass_file(launch, machine->kernel, "modules.erofs", O_RDONLY, error)) < 0)
        return FALSE;
    cordon_qemu_add_read_only(launch->argv, CORDON_DISK_MODULES, fd);
    cordon_qemu_add_placeholder(launch->argv, CORDON_DISK_CACHED_PACK);
    cordon_qemu_add_placeholder(launch->argv, CORDON_DISK_RUN_PACK);
    for (guint i = 0; machine->images[i] != NULL; i++) {
        if ((fd = pass_file(launch, machine->images[i], NULL, O_RDONLY, error)) < 0)
            return FALSE;
        cordon_qemu_add_read_only(launch->argv, CORDON_DISK_IMAGE + i, fd);
    }
    return TRUE;
}

static gboolean add_console(Launch *launch, GError **error)
{
    const char *path = cordon_qemu_console_path();
    int fd;

    if (path == NULL)
        return TRUE;
    if ((fd = pass_file(launch, path, NULL, O_WRONLY | O_CREAT | O_APPEND, error)) < 0)
        return FALSE;
    cordon_qemu_add_console(launch->argv, fd);
    return TRUE;
}

/* Adds to the error what is known of why QEMU failed. Returns FALSE. */
static gboolean add_complaint(CordonVm *vm, GError **error)
{
    struct statvfs disk;

    /* With no room for a page of its memory file, QEMU dies of SIGBUS and says nothing. */
    if (statvfs(vm->folder, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail < FULL_BELOW_BLOCKS) {
        g_clear_error(error);
        return cordon_fail(error, CORDON_DISK_FULL_TEXT);
    }

    g_autofree char *shown = cordon_monitor_quote(&vm->monitor);
    if (shown == NULL || error == NULL || *error == NULL)
        return FALSE;

    g_autoptr(GError) cause = g_steal_pointer(error);
    return cordon_fail(error, "%s: %s", cause->message, shown);
}

/* Waits for the commands sent, and for the condition if there is one. */
static gboolean finish(CordonVm *vm, const gboolean *condition, GError **error)
{
    return cordon_monitor_wait(&vm->monitor, condition, error) ||
           (vm->monitor.closed && add_complaint(vm, error));
}

static gboolean launch_qemu(CordonVm *vm, const CordonMachine *machine, const char *saved,
                            gboolean lasting, GError **error)
{
    g_auto(Launch) launch = { .argv = g_ptr_array_new_with_free_func(g_free),
                              .n_fds = CORDON_JAIL_FD_FIRST_FREE };
    g_autofree char *kernel = g_build_filename(machine->kernel, "vmlinuz", NULL);
    g_autofree char *initramfs = g_build_filename(vm->folder, "initramfs", NULL);
    g_autofree char *memory = lasting ? g_build_filename(vm->folder, "memory", NULL) : NULL;
    char *qemu = cordon_vm_find_qemu(machine->arch, error);

    memset(launch.fds, -1, sizeof launch.fds);
    if (qemu == NULL)
        return FALSE;
    g_ptr_array_add(launch.argv, qemu);
    cordon_qemu_add_hardware(launch.argv, machine);
    cordon_qemu_add_backends(launch.argv);
    if (!start_reader(vm, &launch, error) || !add_memory(&launch, machine, memory, saved, error) ||
        !add_disks(&launch, machine, vm->folder, lasting, error) || !add_console(&launch, error))
        return FALSE;
    if (saved != NULL)
        cordon_qemu_add_incoming(launch.argv);
    else
        cordon_qemu_add_boot(launch.argv, machine, kernel, initramfs);
    g_ptr_array_add(launch.argv, NULL);

    const CordonJail jail = { .argv = (const char *const *)launch.argv->pdata,
                              .read = CORDON_STRV(saved != NULL ? NULL : kernel, initramfs),
                              .write = memory,
                              .preload =
                                  cordon_host.preloads && launch.fds[CORDON_JAIL_FD_MEMORY] >= 0,
                              .kvm = machine->accel == CORDON_ACCEL_KVM,
                              .max_memory = machine->memory + OWN_ADDRESS_SPACE,
                              .max_file = MAX(machine->disk, machine->memory),
                              .fds = launch.fds,
                              .n_fds = launch.n_fds };
    return cordon_jail_start(&jail, vm->monitor.qemu, &vm->process, error) ||
           add_complaint(vm, error);
}

static gboolean explain_migration(CordonVm *vm, const char *verb, GError **error)
{
    /* After a failed load it exits instead of answering, and has printed why. */
    if (cordon_monitor_send(&vm->monitor, "query-migrate", NULL, -1, NULL))
        cordon_monitor_wait(&vm->monitor, NULL, NULL);

    const char *words = g_steal_pointer(&vm->monitor.migration_error);
    cordon_fail(error, "QEMU could not %s the machine%s%s", verb, words != NULL ? ": " : "",
                words != NULL ? words : "");
    g_free((char *)words);
    return add_complaint(vm, error);
}

/* QEMU reports the end of a save a moment before it is willing to run the guest again. */
static gboolean await_settling(CordonVm *vm, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + SETTLE_SECONDS * G_TIME_SPAN_SECOND;

    while (g_get_monotonic_time() < deadline) {
        if (!cordon_monitor_send(&vm->monitor, "query-status", NULL, -1, error) ||
            !finish(vm, NULL, error))
            return FALSE;
        if (!vm->monitor.settling)
            break;
        g_usleep(SETTLE_PAUSE_US);
    }
    return TRUE;
}

static gboolean await_migration(CordonVm *vm, gboolean saving, int socket, GError **error)
{
    json_t *capabilities =
        json_pack("{s[{sssb}{sssb}]}", "capabilities", "capability", "x-ignore-shared", "state", 1,
                  "capability", "events", "state", 1);

    vm->monitor.migrated = vm->monitor.migration_failed = FALSE;
    if (!cordon_monitor_send(&vm->monitor, "migrate-set-capabilities", capabilities, -1, error) ||
        !cordon_monitor_send(&vm->monitor, "getfd", json_pack("{ss}", "fdname", "s"), socket,
                             error) ||
        !cordon_monitor_send(&vm->monitor, saving ? "migrate" : "migrate-incoming",
                             json_pack("{ss}", "uri", "fd:s"), -1, error) ||
        !finish(vm, &vm->monitor.migrated, error) || (saving && !await_settling(vm, error)))
        return FALSE;
    return !vm->monitor.migration_failed || explain_migration(vm, saving ? "save" : "load", error);
}

/* Saves or loads the devices' state. Memory is in its own file, and is left out. */
static gboolean migrate(CordonVm *vm, gboolean saving, int file, GError **error)
{
    CordonStatePump pump;
    g_autoptr(GError) failure = NULL;
    cordon_autofd int socket = cordon_state_pump_start(&pump, file, saving, error);

    if (socket < 0)
        return FALSE;
    await_migration(vm, saving, socket, &failure);

    /* If the file failed us, QEMU's complaint is only an echo of that. */
    if (!cordon_state_pump_finish(&pump, error))
        return FALSE;
    if (failure == NULL)
        return TRUE;
    if (!saving && vm->monitor.migration_failed)
        failure->code = CORDON_ERROR_UNLOADABLE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

CordonVm *cordon_qemu_start(const CordonMachine *machine, const char *folder, const char *saved,
                            gboolean lasting, GError **error)
{
    g_autoptr(CordonVm) vm = g_new(CordonVm, 1);
    cordon_autofd int state = -1;

    *vm = (CordonVm){ .folder = g_strdup(folder),
                      .channel = -1,
                      .monitor = { .qemu = -1, .line = -1 } };
    if (saved != NULL && (state = open_file(saved, "state", O_RDONLY, error)) < 0)
        return NULL;
    if (!launch_qemu(vm, machine, saved, lasting, error))
        return NULL;
    if (!cordon_monitor_begin(&vm->monitor, error)) {
        add_complaint(vm, error);
        return NULL;
    }
    if (!(saved != NULL ? migrate(vm, FALSE, state, error) : finish(vm, NULL, error)))
        return NULL;
    return g_steal_pointer(&vm);
}

static gboolean forget_state(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "state", NULL);
    g_autofree char *spent = g_build_filename(folder, "state.new", NULL);

    if (rename(path, spent) < 0)
        return errno == ENOENT || cordon_fail_errno(error, "cannot remove %s", path);
    /* A state that came back after a power cut would not match the memory. Until then it does. */
    if (!cordon_sync_path(folder)) {
        cordon_fail_errno(error, "cannot remove %s", path);
        (void)rename(spent, path);
        return FALSE;
    }
    unlink(spent);
    return TRUE;
}

CordonVm *cordon_qemu_boot(const CordonMachine *machine, const char *folder, gboolean lasting,
                           GError **error)
{
    g_autofree char *scratch = g_build_filename(folder, "scratch", NULL);
    g_autofree char *memory = g_build_filename(folder, "memory", NULL);
    g_autofree char *initramfs = g_build_filename(folder, "initramfs", NULL);

    if (!forget_state(folder, error) || !cordon_boot_make_scratch(machine, scratch, error) ||
        (lasting && !cordon_boot_make_empty(memory, machine->memory, error)) ||
        !cordon_boot_write_initramfs(machine, initramfs, error))
        return NULL;

    CordonVm *vm = cordon_qemu_start(machine, folder, NULL, lasting, error);
    unlink(initramfs);
    return vm;
}

void cordon_vm_free(CordonVm *vm)
{
    if (vm == NULL)
        return;
    cordon_monitor_clear(&vm->monitor);
    cordon_jail_end(&vm->process);
    if (vm->reader > 0) {
        kill(vm->reader, SIGKILL);
        cordon_wait(vm->reader);
    }
    cordon_close(&vm->channel);
    g_free(vm->folder);
    g_free(vm);
}

int cordon_vm_channel_fd(const CordonVm *vm)
{
    return vm->channel;
}

int cordon_vm_event_fd(const CordonVm *vm)
{
    return vm->monitor.line;
}

guint64 cordon_vm_memory_used(const CordonVm *vm)
{
    return cordon_host_memory_of(vm->process.pid);
}

gboolean cordon_vm_check(CordonVm *vm, GError **error)
{
    return cordon_monitor_poll(&vm->monitor, 0, error) ||
           (vm->monitor.ending == NULL && add_complaint(vm, error));
}

void cordon_vm_explain_end(CordonVm *vm, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + EXPLAIN_SECONDS * G_TIME_SPAN_SECOND;

    while (g_get_monotonic_time() < deadline) {
        g_poll(&(GPollFD){ .fd = vm->monitor.line, .events = G_IO_IN }, 1, 100);
        if (!cordon_vm_check(vm, error))
            return;
    }
    cordon_fail(error, "the guest closed its channel");
}

/* Swaps the placeholder under a slot for a file. The guest sees no change until it reads. */
static gboolean attach(CordonVm *vm, int slot, const char *path, GError **error)
{
    if (path == NULL)
        return TRUE;

    cordon_autofd int fd = open_file(path, NULL, O_RDONLY, error);
    int set = CORDON_SPAWN_MAX_FDS + slot;

    return fd >= 0 &&
           cordon_monitor_send(&vm->monitor, "add-fd", json_pack("{si}", "fdset-id", set), fd,
                               error) &&
           cordon_monitor_send(&vm->monitor, "blockdev-add",
                               json_pack("{ss so so sb ss}", "driver", "file", "node-name",
                                         json_sprintf("p%d", slot), "filename",
                                         json_sprintf("/dev/fdset/%d", set), "read-only", 1,
                                         "locking", "off"),
                               -1, error) &&
           cordon_monitor_send(&vm->monitor, "blockdev-reopen",
                               json_pack("{s[{ss so so sb}]}", "options", "driver", "raw",
                                         "node-name", json_sprintf("d%d", slot), "file",
                                         json_sprintf("p%d", slot), "read-only", 1),
                               -1, error);
}

gboolean cordon_vm_attach_packs(CordonVm *vm, const char *cached, const char *run, GError **error)
{
    return attach(vm, CORDON_DISK_CACHED_PACK, cached, error) &&
           attach(vm, CORDON_DISK_RUN_PACK, run, error) && finish(vm, NULL, error);
}

gboolean cordon_vm_pause(CordonVm *vm, GError **error)
{
    return cordon_monitor_send(&vm->monitor, "stop", NULL, -1, error) && finish(vm, NULL, error);
}

gboolean cordon_vm_continue(CordonVm *vm, GError **error)
{
    return forget_state(vm->folder, error) &&
           cordon_monitor_send(&vm->monitor, "cont", NULL, -1, error) && finish(vm, NULL, error);
}

gboolean cordon_vm_move(CordonVm *vm, const char *folder, GError **error)
{
    g_autofree char *from = g_build_filename(vm->folder, "scratch", NULL);
    g_autofree char *to = g_build_filename(folder, "scratch", NULL);

    if (rename(from, to) < 0)
        return cordon_fail_errno(error, "cannot move %s", from);
    g_free(vm->folder);
    vm->folder = g_strdup(folder);
    return TRUE;
}

gboolean cordon_vm_save(CordonVm *vm, GError **error)
{
    g_autofree char *unfinished = g_build_filename(vm->folder, "state.new", NULL);
    g_autofree char *finished = g_build_filename(vm->folder, "state", NULL);
    cordon_autofd int memory = open_file(vm->folder, "memory", O_RDONLY, error);
    cordon_autofd int state = -1;

    if (memory < 0 ||
        (state = open_file(unfinished, NULL, O_WRONLY | O_CREAT | O_TRUNC, error)) < 0)
        return FALSE;
    /* Pausing also flushes the scratch disk. */
    if (!cordon_vm_pause(vm, error) || !migrate(vm, TRUE, state, error))
        return FALSE;
    if (cordon_os_sync_data(memory) < 0 || cordon_os_sync_data(state) < 0)
        return cordon_fail_errno(error, "cannot save the machine in %s", vm->folder);
    return cordon_move(unfinished, finished, error);
}
