#include "vm/host.h"

#include <libproc.h>
#include <sys/sysctl.h>

const CordonHostTraits cordon_host = { .accel = CORDON_ACCEL_HVF };

/* Returns: 0 if there is no such number. One of 32 bits fills the low half. */
static guint64 ask_number(const char *name)
{
    guint64 number = 0;

    sysctlbyname(name, &number, &(size_t){ sizeof number }, NULL, 0);
    return number;
}

static char *ask_text(const char *name)
{
    char text[128] = "";

    sysctlbyname(name, text, &(size_t){ sizeof text - 1 }, NULL, 0);
    return g_strdup(text);
}

guint64 cordon_host_memory(void)
{
    return ask_number("hw.memsize");
}

/* What Activity Monitor shows, which leaves out the pages that are shared with a template. */
guint64 cordon_host_memory_of(GPid pid)
{
    struct rusage_info_v2 usage;

    return proc_pid_rusage(pid, RUSAGE_INFO_V2, (rusage_info_t *)&usage) == 0
               ? usage.ri_phys_footprint
               : 0;
}

char *cordon_host_describe(void)
{
    g_autofree char *processor = ask_text("machdep.cpu.brand_string");
    g_autofree char *version = ask_text("kern.osproductversion");
    g_autofree char *build = ask_text("kern.osversion");

    return g_strdup_printf("%s, macOS %s (%s)", processor, version, build);
}

char *cordon_host_accel_problem(void)
{
    if (ask_number("kern.hv_support") != 0)
        return NULL;
    return g_strdup("macOS offers no hypervisor here, as happens inside a virtual machine");
}
