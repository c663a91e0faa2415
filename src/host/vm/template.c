/*
 * A template lives in CACHE/templates/KEY, where the key is a hash of all that shapes it, so a
 * stale one is simply never asked for again. It is built beside that name and renamed into place.
 * Its "seal" records the size and times of each file: hashing the memory would take longer than a
 * whole start, and anything that writes to a file moves its ctime.
 */
#include "vm/template.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "os/os.h"
#include "vm/arguments.h"
#include "vm/channel.h"
#include "vm/host.h"
#include "vm/programs.h"
#include "vm/qemu.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_VERSION 1
#define IMPATIENT_BOOT_SECONDS 45
#define BOOT_SECONDS 600
#define KEEP_UNUSED_SECONDS (14L * 24 * 60 * 60)

static const char *const parts[] = { CORDON_SAVED_FILES };

static void describe_file(GString *text, const char *folder, const char *name, gboolean strictly)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat info = { 0 };

    stat(path, &info);
    struct timespec mtime = cordon_os_mtime(&info);
    struct timespec ctime = strictly ? cordon_os_ctime(&info) : (struct timespec){ 0 };

    g_string_append_printf(text, "%ju %jd %jd.%ld %jd.%ld\n", (uintmax_t)info.st_ino,
                           (intmax_t)info.st_size, (intmax_t)mtime.tv_sec, mtime.tv_nsec,
                           (intmax_t)ctime.tv_sec, ctime.tv_nsec);
}

static char *folder_for(const CordonMachine *machine, const char *qemu, const char *init)
{
    g_autoptr(GPtrArray) hardware = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) shape = g_string_new(NULL);
    g_autofree char *host = cordon_host_describe();
    g_autofree char *line = cordon_qemu_kernel_line(machine);
    g_autofree char *key = NULL;

    g_string_printf(shape, "%d\n%s\n%s\n%" G_GUINT64_FORMAT "\n", FORMAT_VERSION, host, line,
                    machine->disk);
    cordon_qemu_add_hardware(hardware, machine);
    for (guint i = 0; i < hardware->len; i++)
        g_string_append_printf(shape, "%s\n", (char *)hardware->pdata[i]);
    describe_file(shape, qemu, NULL, FALSE);
    describe_file(shape, init, NULL, FALSE);
    describe_file(shape, machine->kernel, "vmlinuz", FALSE);
    describe_file(shape, machine->kernel, "modules.erofs", FALSE);
    for (guint i = 0; machine->images[i] != NULL; i++)
        describe_file(shape, machine->images[i], NULL, FALSE);
    key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, shape->str, -1);
    key[32] = '\0';
    return cordon_dir_path(CORDON_DIR_CACHE, "templates", key, NULL);
}

static char *make_seal(const char *folder)
{
    GString *seal = g_string_new(NULL);

    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        describe_file(seal, folder, parts[i], TRUE);
    return g_string_free(seal, FALSE);
}

static gboolean is_intact(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "seal", NULL);
    g_autofree char *found = make_seal(folder);
    g_autofree char *expected = NULL;

    return g_file_get_contents(path, &expected, NULL, NULL) && g_str_equal(expected, found);
}

typedef struct {
    CordonVm *vm;
    gboolean ready;
    GError *failure;
} Boot;

static void on_ready(void *data)
{
    ((Boot *)data)->ready = TRUE;
}

static void on_machine_event(void *data, unsigned events G_GNUC_UNUSED)
{
    Boot *boot = data;

    if (boot->failure == NULL)
        cordon_vm_check(boot->vm, &boot->failure);
}

static void on_failed(void *data, const char *why)
{
    Boot *boot = data;

    if (boot->failure != NULL)
        return;
    if (cordon_os_is_hung_up(cordon_vm_channel_fd(boot->vm)))
        cordon_vm_explain_end(boot->vm, &boot->failure);
    else
        cordon_fail(&boot->failure, "%s (CORDON_CONSOLE=FILE keeps its messages)", why);
}

static gboolean await_ready(CordonVm *vm, int seconds, GError **error)
{
    static const CordonChannelEvents events = { .ready = on_ready, .failed = on_failed };
    gint64 deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
    int fd = fcntl(cordon_vm_channel_fd(vm), F_DUPFD_CLOEXEC, 0);
    CordonLoop *loop = fd >= 0 ? cordon_loop_new() : NULL;
    Boot boot = { .vm = vm };

    if (loop == NULL) {
        cordon_close(&fd);
        return cordon_fail_errno(error, "cannot watch the guest");
    }

    CordonChannel *channel = cordon_channel_new(loop, fd, CORDON_PHASE_BOOTING, &events, &boot);
    CordonWatch *watch =
        cordon_watch_new(loop, cordon_vm_event_fd(vm), CORDON_READABLE, on_machine_event, &boot);

    while (!boot.ready && boot.failure == NULL && g_get_monotonic_time() < deadline)
        cordon_loop_iterate(loop, 1000);
    cordon_watch_free(watch);
    cordon_channel_free(channel);
    cordon_loop_free(loop);

    g_autoptr(GError) failure = boot.failure;
    if (failure != NULL)
        return cordon_fail(error, "the guest did not boot: %s", failure->message);
    return boot.ready || cordon_fail(error, "the guest did not boot in %d seconds", seconds);
}

static gboolean boot_and_save(const CordonMachine *machine, const char *folder, GError **error)
{
    g_autoptr(CordonVm) vm = cordon_qemu_boot(machine, folder, TRUE, error);
    int seconds = machine->impatient ? IMPATIENT_BOOT_SECONDS : BOOT_SECONDS;

    return vm != NULL && await_ready(vm, seconds, error) && cordon_vm_save(vm, error);
}

static gboolean seal_and_move(const char *from, const char *to, GError **error)
{
    g_autofree char *path = g_build_filename(from, "seal", NULL);
    g_autofree char *seal = make_seal(from);

    if (!cordon_write_file(path, seal, strlen(seal), error) || !cordon_remove_tree(to, error))
        return FALSE;
    return rename(from, to) == 0 || cordon_fail_errno(error, "cannot create %s", to);
}

static int lock_template(const char *folder, int operation, GError **error)
{
    g_autofree char *path = g_strconcat(folder, ".lock", NULL);

    return cordon_lock(path, operation, error);
}

static gboolean build(const CordonMachine *machine, const char *folder, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autofree char *unfinished = g_strconcat(folder, ".new", NULL);
    cordon_autofd int lock = -1;
    gboolean built;

    if (!cordon_make_dir(parent, error) || (lock = lock_template(folder, LOCK_EX, error)) < 0)
        return FALSE;
    if (is_intact(folder))
        return TRUE;
    cordon_template_prune(KEEP_UNUSED_SECONDS);
    cordon_tell_as(CORDON_NOTICE_WAIT,
                   "booting this machine once, so that later runs start at once");
    built = cordon_remove_tree(unfinished, error) && cordon_make_dir(unfinished, error) &&
            boot_and_save(machine, unfinished, error) && seal_and_move(unfinished, folder, error);
    cordon_remove_tree(unfinished, NULL);
    return built;
}

char *cordon_template_ensure(const CordonMachine *machine, GError **error)
{
    g_autofree char *qemu = cordon_vm_find_qemu(machine->arch, error);
    g_autofree char *init = qemu != NULL ? cordon_vm_find_init(machine->arch, error) : NULL;
    g_autofree char *folder = init != NULL ? folder_for(machine, qemu, init) : NULL;

    if (folder == NULL || !(is_intact(folder) || build(machine, folder, error)))
        return NULL;
    /* The folder's time is that of its last use. */
    utimensat(AT_FDCWD, folder, NULL, 0);
    return g_steal_pointer(&folder);
}

int cordon_template_hold(const char *folder, GError **error)
{
    return lock_template(folder, LOCK_SH, error);
}

void cordon_template_discard(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "seal", NULL);

    unlink(path);
}

/* Running machines hold their template open, and do not mind. */
static guint64 remove_template(const char *folder)
{
    g_autofree char *name = g_str_has_suffix(folder, ".new")
                                ? g_strndup(folder, strlen(folder) - strlen(".new"))
                                : g_strdup(folder);
    cordon_autofd int lock = lock_template(name, LOCK_EX | LOCK_NB, NULL);
    guint64 bytes = 0;

    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *path = g_build_filename(folder, parts[i], NULL);
        struct stat info;

        if (stat(path, &info) == 0)
            bytes += (guint64)info.st_blocks * 512;
    }
    return lock >= 0 && cordon_remove_tree(folder, NULL) ? bytes : 0;
}

guint64 cordon_template_prune(gint64 unused_seconds)
{
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_CACHE, "templates", NULL);
    g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);
    gint64 limit = g_get_real_time() / G_USEC_PER_SEC - unused_seconds;
    const char *name;
    guint64 freed = 0;

    while (dir != NULL && (name = g_dir_read_name(dir)) != NULL) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        struct stat info;

        if (lstat(folder, &info) == 0 && S_ISDIR(info.st_mode) && info.st_mtime <= limit)
            freed += remove_template(folder);
    }
    return freed;
}
