/*
 * One QEMU process. It opens none of its disks, its memory or its sockets: each is opened here
 * with the least access that will do, and handed over as a descriptor.
 */
#include "vm/qemu.h"

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "channel/qmp.h"
#include "messages/jail.h"
#include "vm/arguments.h"
#include "vm/boot.h"
#include "vm/host.h"
#include "vm/jail.h"
#include "vm/state.h"
#include "wire/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FULL_BELOW_BLOCKS 1024
#define COMPLAINT_MAX 600
/* Mostly reserved and never touched: 1 GiB of code cache, and stacks for up to some 200 threads. */
#define OWN_ADDRESS_SPACE (G_GUINT64_CONSTANT(4) << 30)

#define SETTLE_TRIES 2000
#define SETTLE_PAUSE_US 5000

struct CordonVm {
    char *folder;
    CordonPrisoner process;
    CordonQmp qmp;
    int channel;
    int complaints; /* QEMU's error output */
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

static gboolean connect_streams(CordonVm *vm, Launch *launch, GError **error)
{
    int ends[2];

    /* Non-blocking, so that QEMU can neither stall on it nor make it grow. */
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return cordon_fail_errno(error, "cannot create a pipe");
    vm->complaints = ends[0];
    launch->fds[STDERR_FILENO] = ends[1];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return cordon_fail_errno(error, "cannot create QEMU's monitor");
    cordon_qmp_init(&vm->qmp, ends[0]);
    launch->fds[CORDON_JAIL_FD_MONITOR] = ends[1];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return cordon_fail_errno(error, "cannot create the channel");
    vm->channel = ends[0];
    launch->fds[CORDON_JAIL_FD_CHANNEL] = ends[1];
    return TRUE;
}

static gboolean add_memory(Launch *launch, const CordonMachine *machine, const char *folder,
                           gboolean shared, GError **error)
{
    if (folder == NULL) {
        cordon_qemu_add_backends(launch->argv, machine, CORDON_MEMORY_ANONYMOUS);
        return TRUE;
    }
    cordon_qemu_add_backends(launch->argv, machine,
                             shared ? CORDON_MEMORY_SHARED : CORDON_MEMORY_PRIVATE);
    launch->fds[CORDON_JAIL_FD_MEMORY] =
        open_file(folder, "memory", shared ? O_RDWR : O_RDONLY, error);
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
    char text[4096];
    ssize_t length = read(vm->complaints, text, sizeof text - 1);
    struct statvfs disk;

    /* With no room for a page of its memory file, QEMU dies of SIGBUS and says nothing. */
    if (statvfs(vm->folder, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail < FULL_BELOW_BLOCKS) {
        g_clear_error(error);
        return cordon_fail(error, CORDON_DISK_FULL_TEXT);
    }
    if (length <= 0 || error == NULL || *error == NULL)
        return FALSE;
    text[length] = '\0';

    const char *words = g_strdelimit(g_strchomp(text), "\n", ' ');
    gsize skipped = MAX(strlen(words), COMPLAINT_MAX) - COMPLAINT_MAX;
    g_autofree char *shown = cordon_text_escape(words + skipped);
    g_autoptr(GError) cause = g_steal_pointer(error);
    return cordon_fail(error, "%s: %s", cause->message, shown);
}

/* Waits for the commands sent, and for the condition if there is one. */
static gboolean finish(CordonVm *vm, const gboolean *condition, GError **error)
{
    return cordon_qmp_wait(&vm->qmp, condition, error) ||
           (vm->qmp.closed && add_complaint(vm, error));
}

static gboolean launch_qemu(CordonVm *vm, const CordonMachine *machine, const char *saved,
                            gboolean lasting, GError **error)
{
    g_auto(Launch) launch = { .argv = g_ptr_array_new_with_free_func(g_free),
                              .n_fds = CORDON_JAIL_FD_FIRST_FREE };
    g_autofree char *kernel = g_build_filename(machine->kernel, "vmlinuz", NULL);
    g_autofree char *initramfs = g_build_filename(vm->folder, "initramfs", NULL);
    char *qemu = cordon_host_find_qemu(error);

    memset(launch.fds, -1, sizeof launch.fds);
    if (qemu == NULL)
        return FALSE;
    g_ptr_array_add(launch.argv, qemu);
    cordon_qemu_add_hardware(launch.argv, machine);
    if (!connect_streams(vm, &launch, error) ||
        !add_memory(&launch, machine, lasting ? vm->folder : saved, lasting, error) ||
        !add_disks(&launch, machine, vm->folder, lasting, error) || !add_console(&launch, error))
        return FALSE;
    if (saved != NULL)
        cordon_qemu_add_incoming(launch.argv);
    else
        cordon_qemu_add_boot(launch.argv, machine, kernel, initramfs);
    g_ptr_array_add(launch.argv, NULL);

    const CordonJail jail = { .argv = (const char *const *)launch.argv->pdata,
                              .read = CORDON_STRV(saved != NULL ? NULL : kernel, initramfs),
                              .kvm = machine->accel == CORDON_ACCEL_KVM,
                              .max_memory = machine->memory + OWN_ADDRESS_SPACE,
                              .max_file = MAX(machine->disk, machine->memory),
                              .fds = launch.fds,
                              .n_fds = launch.n_fds };
    return cordon_jail_start(&jail, vm->qmp.fd, &vm->process, error) || add_complaint(vm, error);
}

static gboolean explain_migration(CordonVm *vm, const char *verb, GError **error)
{
    /* After a failed load it exits instead of answering, and has printed why. */
    if (cordon_qmp_send(&vm->qmp, "query-migrate", NULL, -1, NULL))
        cordon_qmp_wait(&vm->qmp, NULL, NULL);

    const char *words = g_steal_pointer(&vm->qmp.migration_error);
    cordon_fail(error, "QEMU could not %s the machine%s%.300s", verb, words != NULL ? ": " : "",
                words != NULL ? words : "");
    g_free((char *)words);
    return add_complaint(vm, error);
}

/* QEMU reports the end of a save a moment before it is willing to run the guest again. */
static gboolean await_settling(CordonVm *vm, GError **error)
{
    for (int i = 0; i < SETTLE_TRIES; i++) {
        if (!cordon_qmp_send(&vm->qmp, "query-status", NULL, -1, error) || !finish(vm, NULL, error))
            return FALSE;
        if (!vm->qmp.settling)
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

    vm->qmp.migrated = vm->qmp.migration_failed = FALSE;
    if (!cordon_qmp_send(&vm->qmp, "migrate-set-capabilities", capabilities, -1, error) ||
        !cordon_qmp_send(&vm->qmp, "getfd", json_pack("{ss}", "fdname", "s"), socket, error) ||
        !cordon_qmp_send(&vm->qmp, saving ? "migrate" : "migrate-incoming",
                         json_pack("{ss}", "uri", "fd:s"), -1, error) ||
        !finish(vm, &vm->qmp.migrated, error) || (saving && !await_settling(vm, error)))
        return FALSE;
    return !vm->qmp.migration_failed || explain_migration(vm, saving ? "save" : "load", error);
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
    if (!saving && vm->qmp.migration_failed)
        failure->code = CORDON_ERROR_UNLOADABLE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

CordonVm *cordon_qemu_start(const CordonMachine *machine, const char *folder, const char *saved,
                            gboolean lasting, GError **error)
{
    g_autoptr(CordonVm) vm = g_new(CordonVm, 1);
    cordon_autofd int state = -1;

    *vm = (CordonVm){ .folder = g_strdup(folder), .channel = -1, .complaints = -1 };
    if (saved != NULL && (state = open_file(saved, "state", O_RDONLY, error)) < 0)
        return NULL;
    if (!launch_qemu(vm, machine, saved, lasting, error))
        return NULL;
    if (!cordon_qmp_send(&vm->qmp, "qmp_capabilities", NULL, -1, error)) {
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
    cordon_qmp_clear(&vm->qmp);
    cordon_jail_end(&vm->process);
    cordon_close(&vm->channel);
    cordon_close(&vm->complaints);
    g_free(vm->folder);
    g_free(vm);
}

int cordon_vm_channel_fd(const CordonVm *vm)
{
    return vm->channel;
}

int cordon_vm_event_fd(const CordonVm *vm)
{
    return vm->qmp.fd;
}

guint64 cordon_vm_memory_used(const CordonVm *vm)
{
    return cordon_host_memory_of(vm->process.pid);
}

gboolean cordon_vm_check(CordonVm *vm, GError **error)
{
    return cordon_qmp_poll(&vm->qmp, 0, error) ||
           (vm->qmp.ending == NULL && add_complaint(vm, error));
}

void cordon_vm_explain_end(CordonVm *vm, GError **error)
{
    for (int i = 0; i < 20; i++) {
        g_poll(&(GPollFD){ .fd = vm->qmp.fd, .events = G_IO_IN }, 1, 100);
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
           cordon_qmp_send(&vm->qmp, "add-fd", json_pack("{si}", "fdset-id", set), fd, error) &&
           cordon_qmp_send(&vm->qmp, "blockdev-add",
                           json_pack("{ss so so sb ss}", "driver", "file", "node-name",
                                     json_sprintf("p%d", slot), "filename",
                                     json_sprintf("/dev/fdset/%d", set), "read-only", 1, "locking",
                                     "off"),
                           -1, error) &&
           cordon_qmp_send(&vm->qmp, "blockdev-reopen",
                           json_pack("{s[{ss so so sb}]}", "options", "driver", "raw", "node-name",
                                     json_sprintf("d%d", slot), "file", json_sprintf("p%d", slot),
                                     "read-only", 1),
                           -1, error);
}

gboolean cordon_vm_attach_packs(CordonVm *vm, const char *cached, const char *run, GError **error)
{
    return attach(vm, CORDON_DISK_CACHED_PACK, cached, error) &&
           attach(vm, CORDON_DISK_RUN_PACK, run, error) && finish(vm, NULL, error);
}

gboolean cordon_vm_pause(CordonVm *vm, GError **error)
{
    return cordon_qmp_send(&vm->qmp, "stop", NULL, -1, error) && finish(vm, NULL, error);
}

gboolean cordon_vm_continue(CordonVm *vm, GError **error)
{
    return forget_state(vm->folder, error) && cordon_qmp_send(&vm->qmp, "cont", NULL, -1, error) &&
           finish(vm, NULL, error);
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
    if (fdatasync(memory) < 0 || fdatasync(state) < 0)
        return cordon_fail_errno(error, "cannot save the machine in %s", vm->folder);
    return cordon_move(unfinished, finished, error);
}
