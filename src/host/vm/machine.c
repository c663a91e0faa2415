#include "vm/machine.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/text.h"
#include "vm/host.h"
#include "vm/programs.h"
#include "vm/template.h"
#include "wire/boot.h"

#include <unistd.h>

#define MIB (1ULL << 20)
#define GIB (1ULL << 30)
#define MIN_MEMORY (256 * MIB)
#define DEFAULT_MEMORY (2 * GIB)
#define MIN_DISK (64 * MIB)
#define DEFAULT_DISK (32 * GIB)
#define MAX_DISK (4096 * GIB)
#define MAX_CPUS 64
#define EMULATING "so this runs under emulation, about 20 times slower"

/* This file says on which host, and how often in a row, only emulation booted a guest. */
static char *failure_path(void)
{
    return cordon_dir_path(CORDON_DIR_CACHE, "kvm-failed", NULL);
}

/* Returns: how many such failures this host has had. @age gets the seconds since the last. */
static gint64 count_failures(gint64 *age)
{
    g_autofree char *path = failure_path();
    g_autofree char *host = cordon_host_describe();
    g_autoptr(json_t) failed = cordon_json_load(path, 1, NULL);

    *age = g_get_real_time() / G_USEC_PER_SEC - cordon_json_int(failed, "time");
    return g_strcmp0(cordon_json_string(failed, "host"), host) == 0
               ? cordon_json_int(failed, "count")
               : 0;
}

static void note_failure(void)
{
    g_autofree char *path = failure_path();
    g_autofree char *host = cordon_host_describe();
    gint64 age;
    g_autoptr(json_t) failed =
        json_pack("{ss sI sI}", "host", host, "count", (json_int_t)count_failures(&age) + 1, "time",
                  (json_int_t)(g_get_real_time() / G_USEC_PER_SEC));

    cordon_json_save(path, failed, 1, NULL);
}

char *cordon_accel_problem(void)
{
    /* One slow boot may only mean a busy host; but each vain try costs a run most of a minute. */
    static const gint64 pauses[] = { 0, 0, 3600, 86400 };
    char *problem = cordon_host_accel_problem();
    gint64 age;

    if (problem != NULL)
        return problem;

    gint64 count = count_failures(&age);
    if (age >= 0 && age < pauses[CLAMP(count, 0, (gint64)G_N_ELEMENTS(pauses) - 1)])
        return g_strdup_printf("%s failed to boot a guest; cordon tries it again within a day, and "
                               "'cordon run --accel %s' now",
                               cordon_accel_title(cordon_host.accel),
                               cordon_accel_name(cordon_host.accel));
    return NULL;
}

gboolean cordon_machine_check_sizes(const CordonMachine *machine, GError **error)
{
    guint64 most = MAX(cordon_host_memory(), DEFAULT_MEMORY);
    g_autofree char *shown = cordon_text_size(most);

    if (machine->memory != 0 && (machine->memory < MIN_MEMORY || machine->memory > most))
        return cordon_fail(error, "--memory must be between 256 MiB and this host's %s", shown);
    if (machine->disk != 0 && (machine->disk < MIN_DISK || machine->disk > MAX_DISK))
        return cordon_fail(error, "--disk must be between 64 MiB and 4 TiB");
    if (machine->cpus > MAX_CPUS)
        return cordon_fail(error, "--cpus must be at most %d", MAX_CPUS);
    if (g_strv_length((GStrv)machine->images) > CORDON_MAX_LAYERS)
        return cordon_fail(error, "an image can have at most %d layers", CORDON_MAX_LAYERS - 1);
    return TRUE;
}

/* Changes the machine only on success. */
static gboolean prepare_with(CordonMachine *machine, CordonAccel accel, GError **error)
{
    CordonMachine settled = *machine;
    gboolean native = accel != CORDON_ACCEL_TCG;
    g_autofree char *template = NULL;

    settled.accel = accel;
    settled.impatient = native && machine->accel == CORDON_ACCEL_AUTO;
    if (settled.cpus == 0)
        settled.cpus = native ? MIN(g_get_num_processors(), 4) : 1;
    if (settled.memory == 0)
        settled.memory = native && cordon_host_memory() > 7 * GIB ? 4 * GIB : DEFAULT_MEMORY;
    if (settled.disk == 0)
        settled.disk = DEFAULT_DISK;
    settled.memory -= settled.memory % (2 * MIB);
    settled.disk -= settled.disk % MIB;
    template = cordon_template_ensure(&settled, error);
    if (template != NULL)
        *machine = settled;
    if (template != NULL && native) {
        g_autofree char *path = failure_path();

        unlink(path);
    }
    return template != NULL;
}

static gboolean prepare_with_best(CordonMachine *machine, GError **error)
{
    g_autofree char *problem = cordon_accel_problem();

    if (problem == NULL && prepare_with(machine, cordon_host.accel, NULL))
        return TRUE;
    if (!prepare_with(machine, CORDON_ACCEL_TCG, error))
        return FALSE;
    if (problem == NULL)
        note_failure();

    g_autofree char *line = g_strdup_printf("no usable %s, " EMULATING "; see 'cordon doctor'",
                                            cordon_accel_title(cordon_host.accel));
    cordon_tell_as(CORDON_NOTICE_STANDING, line);
    return TRUE;
}

static gboolean check_hypervisor(CordonArch arch, CordonAccel accel, GError **error)
{
    const char *title = cordon_accel_title(accel);

    if (arch != CORDON_ARCH_HOST)
        return cordon_fail(error,
                           "cannot use %s for an %s guest on an %s host; use --accel auto, which "
                           "emulates it, or --arch %s",
                           title, cordon_arch_name(arch), cordon_arch_name(CORDON_ARCH_HOST),
                           cordon_arch_name(CORDON_ARCH_HOST));
    if (accel != cordon_host.accel)
        return cordon_fail(error, "this system has no %s; use --accel auto or %s", title,
                           cordon_accel_name(cordon_host.accel));

    g_autofree char *problem = cordon_host_accel_problem();
    return problem == NULL || cordon_fail(error, "cannot use %s: %s", title, problem);
}

gboolean cordon_machine_check_host(CordonArch arch, CordonAccel accel, GError **error)
{
    if (accel != CORDON_ACCEL_AUTO && accel != CORDON_ACCEL_TCG &&
        !check_hypervisor(arch, accel, error))
        return FALSE;

    g_autofree char *init = cordon_vm_find_init(arch, error);
    g_autofree char *qemu = init != NULL ? cordon_vm_find_qemu(arch, error) : NULL;
    return qemu != NULL;
}

gboolean cordon_machine_prepare(CordonMachine *machine, GError **error)
{
    if (!cordon_machine_check_sizes(machine, error) ||
        !cordon_machine_check_host(machine->arch, machine->accel, error))
        return FALSE;
    if (machine->accel != CORDON_ACCEL_AUTO)
        return prepare_with(machine, machine->accel, error);
    if (machine->arch == CORDON_ARCH_HOST)
        return prepare_with_best(machine, error);
    cordon_tell_as(CORDON_NOTICE_STANDING, "the architecture is not the host's, " EMULATING);
    return prepare_with(machine, CORDON_ACCEL_TCG, error);
}
