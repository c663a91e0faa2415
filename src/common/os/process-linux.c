#include "os/os.h"

#include <glib.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int cordon_os_end_with_parent(int signal)
{
    return prctl(PR_SET_PDEATHSIG, signal, 0, 0, 0);
}

int cordon_os_hide_memory(void)
{
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

mode_t cordon_os_umask(void)
{
    static const char label[] = "\nUmask:";
    char status[256] = "";
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return 077;
    const char *line = read(fd, status, sizeof status - 1) > 0 ? strstr(status, label) : NULL;
    close(fd);
    return line ? (mode_t)strtoul(line + strlen(label), NULL, 8) & 0777 : 077;
}

void cordon_os_close_from(int first)
{
    closefrom(first);
}

int cordon_os_close_on_exec_from(int first)
{
    return close_range(first, ~0U, CLOSE_RANGE_CLOEXEC);
}

void cordon_os_limit_heaps(int count)
{
    mallopt(M_ARENA_MAX, count);
}

int cordon_os_random(void *bytes, size_t size)
{
    return getentropy(bytes, size);
}

void cordon_os_wipe(void *bytes, size_t size)
{
    explicit_bzero(bytes, size);
}

void cordon_os_free_wiped(void *block)
{
    if (block)
        explicit_bzero(block, malloc_usable_size(block));
    free(block);
}

char *cordon_os_self_path(void)
{
    char *path = g_file_read_link("/proc/self/exe", NULL);

    return path ? path : g_strdup("/proc/self/exe");
}

char *cordon_os_boot_id(void)
{
    char *line = NULL;

    g_file_get_contents("/proc/sys/kernel/random/boot_id", &line, NULL, NULL);
    return line;
}

uint64_t cordon_os_network_id(void)
{
    struct stat status;

    return stat("/proc/self/ns/net", &status) == 0 ? status.st_ino : 0;
}
