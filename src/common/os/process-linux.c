#include "os/os.h"

#include <glib.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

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

static char *read_about(pid_t pid, const char *name, gsize *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

char *cordon_os_process_name(pid_t pid)
{
    char *line = read_about(pid, "comm", NULL);

    return line != NULL ? g_strchomp(line) : NULL;
}

char *cordon_os_process_path(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);

    return g_file_read_link(link, NULL);
}

char **cordon_os_process_words(pid_t pid)
{
    gsize size = 0;
    g_autofree char *line = read_about(pid, "cmdline", &size);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (gsize at = 0; at < size; at += strlen(line + at) + 1)
        g_strv_builder_add(words, line + at);
    return size > 0 ? g_strv_builder_end(words) : NULL;
}

bool cordon_os_process_may_have_terminal(pid_t pid, int number)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, number);
    struct stat info;

    if (stat(path, &info) == 0 && !S_ISCHR(info.st_mode))
        return false;

    int fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return true;

    bool terminal = isatty(fd);
    close(fd);
    return terminal;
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
