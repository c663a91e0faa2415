/* Which host this is, and how much of it is this process's to use. */
#include "os/os.h"

#include <glib.h>
#include <linux/magic.h>
#include <sched.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e
#define JFS_MAGIC 0x3153464a

char *cordon_os_machine_id(void)
{
    char *line = NULL;

    g_file_get_contents("/etc/machine-id", &line, NULL, NULL);
    return line;
}

/* Clusters have more kinds of file system than can be listed, so it is the others that are. */
int cordon_os_is_local(const char *path)
{
    static const uint32_t local[] = {
        EXT4_SUPER_MAGIC,
        XFS_SUPER_MAGIC,
        BTRFS_SUPER_MAGIC,
        F2FS_SUPER_MAGIC,
        ZFS_MAGIC,
        BCACHEFS_MAGIC,
        JFS_MAGIC,
        NILFS_SUPER_MAGIC,
        REISERFS_SUPER_MAGIC,
        ECRYPTFS_SUPER_MAGIC,
        TMPFS_MAGIC,
        OVERLAYFS_SUPER_MAGIC,
    };
    struct statfs system;

    if (statfs(path, &system) < 0)
        return -1;
    for (size_t i = 0; i < G_N_ELEMENTS(local); i++) {
        if ((uint32_t)system.f_type == local[i])
            return 1;
    }
    return 0;
}

/* Returns: the file's word number @index, or 0 if that is missing, "max" or negative. */
static uint64_t read_number(const char *folder, const char *name, guint index)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    guint64 number = 0;

    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;

    g_auto(GStrv) words = g_strsplit(g_strstrip(text), " ", -1);
    if (index < g_strv_length(words))
        g_ascii_string_to_unsigned(words[index], 10, 0, G_MAXUINT64, &number, NULL);
    return number;
}

static void lower(uint64_t *value, uint64_t limit)
{
    if (limit > 0 && limit < *value)
        *value = limit;
}

static void lower_cpus(CordonAllowance *allowance, uint64_t quota, uint64_t period)
{
    if (quota > 0 && period > 0)
        lower(&allowance->cpus, MAX(quota / period, 1));
}

/* Versions 1 and 2 name their files differently, so each folder is asked for both. */
static void obey_group(CordonAllowance *allowance, const char *folder)
{
    lower(&allowance->memory, read_number(folder, "memory.max", 0));
    lower(&allowance->memory, read_number(folder, "memory.high", 0));
    lower(&allowance->memory, read_number(folder, "memory.limit_in_bytes", 0));
    lower_cpus(allowance, read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1));
    lower_cpus(allowance, read_number(folder, "cpu.cfs_quota_us", 0),
               read_number(folder, "cpu.cfs_period_us", 0));
}

/* A container may see only the end of its path, as the top: so the folders between may be missing.
 */
static void obey_ancestors(CordonAllowance *allowance, const char *controllers, char *group)
{
    for (char *end = group + strlen(group); end != NULL; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *folder = g_build_filename(CGROUPS, controllers, group, NULL);

        obey_group(allowance, folder);
    }
}

CordonAllowance cordon_os_allowance(void)
{
    CordonAllowance allowance = {
        .memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        .cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN),
    };
    g_autofree char *text = NULL;
    cpu_set_t set;

    if (sched_getaffinity(0, sizeof set, &set) == 0)
        lower(&allowance.cpus, (uint64_t)CPU_COUNT(&set));
    if (!g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL))
        return allowance;

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

        if (g_strv_length(fields) == 3)
            obey_ancestors(&allowance, fields[1], fields[2]);
    }
    return allowance;
}
