#define __STDC_WANT_LIB_EXT1__ 1

#include "os/os.h"

#include <glib.h>
#include <libproc.h>
#include <mach-o/dyld.h>
#include <malloc/malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysctl.h>

/* From sys/ptrace.h, which not every set of headers has. */
#define PT_DENY_ATTACH 31
int ptrace(int request, pid_t pid, caddr_t address, int data);

static mode_t first_umask;

/* It can only be read by setting it, so that is done before there are threads. */
__attribute__((constructor)) static void read_umask(void)
{
    first_umask = umask(077);
    umask(first_umask);
}

mode_t cordon_os_umask(void)
{
    return first_umask;
}

int cordon_os_hide_memory(void)
{
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0)
        return -1;
    return ptrace(PT_DENY_ATTACH, 0, NULL, 0);
}

/* The size of this process's table, which is far below its limit. */
static int descriptor_slots(void)
{
    struct proc_bsdinfo self;

    if (proc_pidinfo(getpid(), PROC_PIDTBSDINFO, 0, &self, sizeof self) != sizeof self)
        return getdtablesize();
    return (int)self.pbi_nfiles;
}

void cordon_os_close_from(int first)
{
    for (int fd = descriptor_slots() - 1; fd >= first; fd--)
        close(fd);
}

int cordon_os_close_on_exec_from(int first)
{
    for (int fd = descriptor_slots() - 1; fd >= first; fd--) {
        if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 && errno != EBADF)
            return -1;
    }
    return 0;
}

/* Here heaps belong to processors and not to threads, so they are few already. */
void cordon_os_limit_heaps(int count G_GNUC_UNUSED)
{
}

void cordon_os_wipe(void *bytes, size_t size)
{
    memset_s(bytes, size, 0, size);
}

void cordon_os_free_wiped(void *block)
{
    if (block)
        cordon_os_wipe(block, malloc_size(block));
    free(block);
}

/* Homebrew starts it through a link, and the helpers lie beside what that leads to. */
char *cordon_os_self_path(void)
{
    uint32_t size = 0;

    _NSGetExecutablePath(NULL, &size);

    g_autofree char *started = g_malloc(size);
    _NSGetExecutablePath(started, &size);

    char *real = realpath(started, NULL);
    return real != NULL ? real : g_steal_pointer(&started);
}

char *cordon_os_process_name(pid_t pid)
{
    char name[2 * MAXCOMLEN + 1] = "";

    return proc_name(pid, name, sizeof name) > 0 ? g_strdup(name) : NULL;
}

char *cordon_os_process_path(pid_t pid)
{
    char path[PROC_PIDPATHINFO_MAXSIZE];

    return proc_pidpath(pid, path, sizeof path) > 0 ? g_strdup(path) : NULL;
}

/* The answer is a count, the program's path, padding, the words, and the environment. */
char **cordon_os_process_words(pid_t pid)
{
    size_t size = (size_t)sysconf(_SC_ARG_MAX);
    g_autofree char *answer = g_malloc0(size + 1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    int count;

    if (sysctl((int[]){ CTL_KERN, KERN_PROCARGS2, pid }, 3, answer, &size, NULL, 0) < 0 ||
        size <= sizeof count)
        return NULL;
    memcpy(&count, answer, sizeof count);

    size_t at = sizeof count + strlen(answer + sizeof count);
    while (at < size && answer[at] == '\0')
        at++;
    for (int i = 0; i < count && at < size; i++, at += strlen(answer + at) + 1)
        g_strv_builder_add(words, answer + at);
    cordon_os_wipe(answer, size);
    return count > 0 ? g_strv_builder_end(words) : NULL;
}

bool cordon_os_process_may_have_terminal(pid_t pid, int number)
{
    struct vnode_fdinfowithpath file;
    struct pipe_fdinfo pipe;
    struct socket_fdinfo socket;

    if (proc_pidfdinfo(pid, number, PROC_PIDFDVNODEPATHINFO, &file, sizeof file) > 0)
        return S_ISCHR(file.pvip.vip_vi.vi_stat.vst_mode) &&
               strcmp(file.pvip.vip_path, "/dev/null") != 0;
    return proc_pidfdinfo(pid, number, PROC_PIDFDPIPEINFO, &pipe, sizeof pipe) <= 0 &&
           proc_pidfdinfo(pid, number, PROC_PIDFDSOCKETINFO, &socket, sizeof socket) <= 0;
}

char *cordon_os_boot_id(void)
{
    char id[64] = "";
    size_t size = sizeof id - 1;

    if (sysctlbyname("kern.bootsessionuuid", id, &size, NULL, 0) < 0)
        return NULL;
    return g_strconcat(id, "\n", NULL);
}

/* There are no namespaces: every process sees the same one. */
uint64_t cordon_os_network_id(void)
{
    return 1;
}
