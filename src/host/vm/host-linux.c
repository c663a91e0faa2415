#include "vm/host.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

const CordonHostTraits cordon_host = {
    .accel = CORDON_ACCEL_KVM, .has_seccomp = TRUE, .takes_pages_back = TRUE, .preloads = TRUE
};

guint64 cordon_host_memory(void)
{
    return (guint64)sysconf(_SC_PHYS_PAGES) * (guint64)sysconf(_SC_PAGESIZE);
}

guint64 cordon_host_memory_of(GPid pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/smaps_rollup", pid);
    g_autofree char *text = NULL;
    const char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "\nPss:") : NULL;

    return line != NULL ? g_ascii_strtoull(line + strlen("\nPss:"), NULL, 10) * 1024 : 0;
}

#ifdef __x86_64__

static char *describe_processor(void)
{
    guint signature, unused, features[2], brand[13] = { 0 };

    __cpuid(1, signature, unused, features[0], features[1]);
    for (gsize i = 0; i < 3; i++)
        __cpuid(0x80000002 + i, brand[4 * i], brand[4 * i + 1], brand[4 * i + 2], brand[4 * i + 3]);
    return g_strdup_printf("%s %x %x %x", (const char *)brand, signature, features[0], features[1]);
}

/* Some hosts offer a /dev/kvm without either, and it runs only specially built kernels. */
static const char *processor_problem(void)
{
    const guint vmx = 1U << 5, svm = 1U << 2;
    guint a, b, c, d;

    if ((__get_cpuid(1, &a, &b, &c, &d) && (c & vmx) != 0) ||
        (__get_cpuid(0x80000001, &a, &b, &c, &d) && (c & svm) != 0))
        return NULL;
    return "the processor shows neither VT-x nor AMD-V; turn it on in the firmware, or turn on "
           "nested virtualisation";
}

#define NO_DEVICE_FIX "run 'sudo modprobe kvm_intel' or 'kvm_amd'"

#else

static char *describe_processor(void)
{
    g_autofree char *model = NULL;

    g_file_get_contents("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", &model, NULL,
                        NULL);
    return g_strdup_printf("arm64 %s %lx %lx", model != NULL ? g_strchomp(model) : "",
                           getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
}

/* The kernel makes /dev/kvm only if it was started at the hypervisor's level. */
static const char *processor_problem(void)
{
    return NULL;
}

#define NO_DEVICE_FIX "in a virtual machine, turn on nested virtualisation"

#endif

char *cordon_host_describe(void)
{
    g_autofree char *processor = describe_processor();
    struct utsname kernel = { 0 };

    uname(&kernel);
    return g_strdup_printf("%s, Linux %s", processor, kernel.release);
}

char *cordon_host_accel_problem(void)
{
    const char *problem = processor_problem();

    if (problem != NULL)
        return g_strdup(problem);

    cordon_autofd int fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    if (fd >= 0)
        return NULL;
    if (errno == EACCES)
        return g_strdup("you may not open /dev/kvm; run 'sudo adduser $USER kvm' and log in again");
    return g_strdup("there is no /dev/kvm; " NO_DEVICE_FIX);
}
