#include "vm/arguments.h"

#include "messages/jail.h"
#include "vm/board.h"
#include "vm/counter.h"
#include "vm/host.h"
#include "wire/boot.h"

/*
 * A panic reboots at once, which ends QEMU. So does an oops, which may have killed init's main
 * thread and would leave a guest that never answers. The guest's kernel is on the hostile side of
 * the boundary, so its defences against its own programs would buy nothing.
 */
#define KERNEL_LINE \
    "panic=-1 oops=panic mitigations=off init_on_alloc=0 randomize_kstack_offset=off " \
    "hardened_usercopy=off lsm=landlock audit=0 psi=0 nowatchdog cryptomgr.notests"

/*
 * Huge pages save an emulator nothing. Translated code is found by its address, so with random
 * addresses each process would have libc translated afresh.
 */
#define EMULATED_KERNEL_LINE "transparent_hugepage=never norandmaps"

static void add(GPtrArray *argv, const char *option, const char *format, ...) G_GNUC_PRINTF(3, 4);

static void add(GPtrArray *argv, const char *option, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_ptr_array_add(argv, g_strdup(option));
    g_ptr_array_add(argv, g_strdup_vprintf(format, values));
    va_end(values);
}

const char *cordon_qemu_console_path(void)
{
    const char *path = g_getenv("CORDON_CONSOLE");

    return path != NULL && *path != '\0' ? path : NULL;
}

static void add_processor(GPtrArray *argv, const CordonMachine *machine)
{
    const CordonBoard *board = cordon_board(machine->arch);

    if (machine->accel != CORDON_ACCEL_TCG) {
        add(argv, "-accel", "%s", cordon_accel_name(machine->accel));
        add(argv, "-cpu", "%s", board->native_cpu);
    } else {
        /* QEMU 7.2's multi-threaded emulation panics guests now and then. */
        add(argv, "-accel", "tcg,thread=single");
        add(argv, "-cpu", "%s", board->emulated_cpu);
    }
    add(argv, "-smp", "%u", machine->cpus);
}

void cordon_qemu_add_hardware(GPtrArray *argv, const CordonMachine *machine)
{
    const CordonBoard *board = cordon_board(machine->arch);
    guint slots = CORDON_DISK_IMAGE + g_strv_length((GStrv)machine->images);

    add(argv, "-machine", "%s,memory-backend=ram", board->machine);
    if (board->firmware != NULL)
        add(argv, "-bios", "%s", board->firmware);
    add_processor(argv, machine);
    add(argv, "-m", "%" G_GUINT64_FORMAT "B", machine->memory);
    add(argv, "-global", "virtio-mmio.force-legacy=false");
    for (guint slot = 0; slot < slots; slot++) {
        /* A write that fails stops the guest; if it were told, its journal could lose work. */
        add(argv, "-device", "virtio-blk-device,drive=d%u,serial=%u,num-queues=1%s", slot, slot,
            slot == CORDON_DISK_SCRATCH ? ",werror=stop" : "");
    }
    add(argv, "-device", "virtio-serial-device,max_ports=2");
    add(argv, "-device", "virtserialport,chardev=channel,name=" CORDON_CHANNEL_NAME);
    if (cordon_host.takes_pages_back)
        add(argv, "-device", "virtio-balloon-device,free-page-reporting=on");
    if (cordon_qemu_console_path() != NULL)
        add(argv, board->console.option, "%s", board->console.value);
}

void cordon_qemu_add_backends(GPtrArray *argv)
{
    static const char *const switches[] = { "-nodefaults", "-no-user-config", "-no-reboot" };

    for (gsize i = 0; i < G_N_ELEMENTS(switches); i++)
        g_ptr_array_add(argv, g_strdup(switches[i]));
    add(argv, "-display", "none");
    if (cordon_host.has_seccomp)
        add(argv, "-sandbox",
            "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    add(argv, "-chardev", "socket,id=monitor,fd=%d", CORDON_JAIL_FD_MONITOR);
    add(argv, "-qmp", "chardev:monitor");
    add(argv, "-chardev", "socket,id=channel,fd=%d", CORDON_JAIL_FD_CHANNEL);
}

/* No page merging: it would let one guest test for what another has in memory. */
void cordon_qemu_add_memory(GPtrArray *argv, const CordonMachine *machine, const char *path,
                            gboolean shared)
{
    g_autoptr(GString) quoted = g_string_new(path);
    /* From version 8.2 QEMU needs no help to map a file that it may only read. */
    const char *unshared = cordon_host.preloads ? "off" : "off,readonly=on,rom=off";

    g_string_replace(quoted, ",", ",,", 0);
    if (path == NULL)
        add(argv, "-object", "memory-backend-ram,id=ram,merge=off,size=%" G_GUINT64_FORMAT,
            machine->memory);
    else
        add(argv, "-object",
            "memory-backend-file,id=ram,merge=off,size=%" G_GUINT64_FORMAT ",share=%s,mem-path=%s",
            machine->memory, shared ? "on" : unshared, quoted->str);
}

static void add_file(GPtrArray *argv, guint slot, int fd, const char *options)
{
    add(argv, "-add-fd", "fd=%d,set=%d", fd, fd);
    add(argv, "-blockdev", "file,node-name=d%u,filename=/dev/fdset/%d,locking=off,%s", slot, fd,
        options);
}

void cordon_qemu_add_scratch(GPtrArray *argv, int fd, gboolean durable)
{
    /* Without flushes the disk still survives anything but a crash of the host itself. */
    add_file(argv, CORDON_DISK_SCRATCH, fd,
             durable ? "discard=unmap" : "discard=unmap,cache.no-flush=on");
}

void cordon_qemu_add_read_only(GPtrArray *argv, guint slot, int fd)
{
    add_file(argv, slot, fd, "read-only=on");
}

void cordon_qemu_add_placeholder(GPtrArray *argv, guint slot)
{
    add(argv, "-blockdev", "null-co,node-name=n%u,read-only=on,read-zeroes=on,size=%llu", slot,
        CORDON_PACK_SLOT_BYTES);
    add(argv, "-blockdev", "raw,node-name=d%u,read-only=on,file=n%u", slot, slot);
}

void cordon_qemu_add_console(GPtrArray *argv, int fd)
{
    add(argv, "-add-fd", "fd=%d,set=%d", fd, fd);
    add(argv, "-chardev", "file,id=console,path=/dev/fdset/%d,append=on", fd);
}

char *cordon_qemu_kernel_line(const CordonMachine *machine)
{
    const CordonBoard *board = cordon_board(machine->arch);
    GString *line = g_string_new(NULL);

    g_string_printf(line, KERNEL_LINE " %s", board->kernel_line);
    if (machine->accel == CORDON_ACCEL_TCG)
        g_string_append_printf(line, " " EMULATED_KERNEL_LINE " %s", board->emulated_kernel_line);
    g_string_append_printf(line, " %s " CORDON_BOOT_ARGUMENTS,
                           cordon_qemu_console_path() != NULL ? board->console.kernel_line
                                                              : "quiet",
                           g_strv_length((GStrv)machine->images));
    return g_string_free(line, FALSE);
}

void cordon_qemu_add_boot(GPtrArray *argv, const CordonMachine *machine, const char *kernel,
                          const char *initramfs)
{
    g_autofree char *line = cordon_qemu_kernel_line(machine);

    add(argv, "-kernel", "%s", kernel);
    add(argv, "-initrd", "%s", initramfs);
    if (machine->accel == CORDON_ACCEL_TCG && cordon_board(machine->arch)->needs_counter_rate)
        add(argv, "-append", "%s tsc_early_khz=%u", line, cordon_counter_khz());
    else
        add(argv, "-append", "%s", line);
}

void cordon_qemu_add_incoming(GPtrArray *argv)
{
    add(argv, "-incoming", "defer");
}
