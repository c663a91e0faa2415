#include "vm/host.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

char *cordon_host_find_qemu(GError **error)
{
    g_autofree char *found = cordon_find_program("qemu-system-x86_64", "qemu-system-x86", error);
    char *real = found != NULL ? realpath(found, NULL) : NULL;

    if (found != NULL && real == NULL)
        cordon_fail_errno(error, "cannot resolve %s", found);
    return real;
}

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

typedef struct {
    guint64 ticks;
    double milliseconds;
} Instant;

/* Keeps the tightest of many readings, since any one of them may be interrupted. */
static Instant read_both_clocks(void)
{
    guint64 narrowest = G_MAXUINT64;
    Instant best = { 0 };

    for (int i = 0; i < 100; i++) {
        struct timespec now;
        guint64 before = __builtin_ia32_rdtsc();

        clock_gettime(CLOCK_MONOTONIC, &now);
        guint64 width = __builtin_ia32_rdtsc() - before;
        if (width < narrowest) {
            narrowest = width;
            best.ticks = before + width / 2;
            best.milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
        }
    }
    return best;
}

guint cordon_host_counter_khz(void)
{
    Instant start = read_both_clocks();

    g_usleep(G_USEC_PER_SEC / 20);
    Instant end = read_both_clocks();
    return (guint)((double)(end.ticks - start.ticks) / (end.milliseconds - start.milliseconds));
}

char *cordon_host_describe(void)
{
    guint signature, unused, features[2], brand[13] = { 0 };
    struct utsname kernel = { 0 };

    __cpuid(1, signature, unused, features[0], features[1]);
    for (gsize i = 0; i < 3; i++)
        __cpuid(0x80000002 + i, brand[4 * i], brand[4 * i + 1], brand[4 * i + 2], brand[4 * i + 3]);
    uname(&kernel);
    return g_strdup_printf("%s %x %x %x, Linux %s", (const char *)brand, signature, features[0],
                           features[1], kernel.release);
}

static gboolean has_virtualisation(void)
{
    const guint vmx = 1U << 5, svm = 1U << 2;
    guint a, b, c, d;

    return (__get_cpuid(1, &a, &b, &c, &d) && (c & vmx) != 0) ||
           (__get_cpuid(0x80000001, &a, &b, &c, &d) && (c & svm) != 0);
}

char *cordon_host_kvm_problem(void)
{
    /* Some hosts offer a /dev/kvm without either, and it runs only specially built kernels. */
    if (!has_virtualisation())
        return g_strdup("the processor shows neither VT-x nor AMD-V; turn it on in the firmware, "
                        "or turn on nested virtualisation");

    cordon_autofd int fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    if (fd >= 0)
        return NULL;
    if (errno == EACCES)
        return g_strdup("you may not open /dev/kvm; run 'sudo adduser $USER kvm' and log in again");
    return g_strdup("there is no /dev/kvm; run 'sudo modprobe kvm_intel' or 'kvm_amd'");
}
