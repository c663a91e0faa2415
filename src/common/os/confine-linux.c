/*
 * Two layers, neither of which needs a privilege. Landlock limits which paths can be opened.
 * seccomp allows a list of system calls, which closes what Landlock leaves open on older kernels:
 * sockets, signals, ptrace, io_uring, truncation and changes to a file's metadata.
 */
#include "os/os.h"

#include <errno.h>
#include <glib.h>
#include <linux/capability.h>
#include <linux/kvm.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The oldest supported headers stop at ABI 2. */
#define ACCESS_FS_ABI_1 ((1ULL << 13) - 1)
#define ACCESS_FS_REFER (1ULL << 13)
#define ACCESS_FS_TRUNCATE (1ULL << 14)
#define ACCESS_FS_IOCTL_DEV (1ULL << 15)
#define ACCESS_NET_TCP 3ULL
#define SCOPE_SOCKETS_AND_SIGNALS 3ULL

typedef struct {
    guint64 files, network, scopes;
} Ruleset;

/* One list serves every architecture: libseccomp passes over a call that this one lacks. */
/* clang-format off */
#define S(name) SCMP_SYS(name)
static const int worker_calls[] = {
    S(read), S(readv), S(pread64), S(preadv), S(write), S(writev), S(pwrite64), S(pwritev),
    S(lseek), S(close), S(dup), S(dup2), S(dup3), S(pipe), S(pipe2), S(ftruncate),
    S(fsync), S(fdatasync), S(fadvise64), S(copy_file_range), S(sendfile), S(splice),
    S(fstat), S(newfstatat), S(statx), S(fstatfs), S(getdents64),
    S(recvfrom), S(recvmsg), S(shutdown), S(getsockname), S(getpeername), S(getsockopt),
    S(poll), S(ppoll), S(select), S(pselect6), S(epoll_create1), S(epoll_ctl), S(epoll_wait),
    S(epoll_pwait), S(eventfd2),
    S(brk), S(mremap), S(munmap), S(mprotect), S(madvise),
    S(futex), S(set_robust_list), S(rseq), S(sched_yield), S(sched_getaffinity), S(membarrier),
    S(rt_sigaction), S(rt_sigprocmask), S(rt_sigreturn), S(sigaltstack), S(restart_syscall),
    S(clock_gettime), S(clock_getres), S(clock_nanosleep), S(nanosleep), S(gettimeofday), S(time),
    S(getpid), S(gettid), S(getuid), S(geteuid), S(getgid), S(getegid), S(getrandom), S(getrusage),
    S(getcpu), S(sysinfo), S(uname), S(exit), S(exit_group),
};

static const int program_calls[] = {
    S(execve), S(arch_prctl), S(set_tid_address), S(access), S(faccessat), S(faccessat2), S(stat),
    S(lstat), S(statfs), S(readlink), S(readlinkat), S(getcwd), S(msync),
};

static const int files_calls[] = {
    S(fork), S(vfork), S(wait4), S(waitid), S(getppid), S(getpgrp), S(getpgid), S(close_range),
    S(chdir), S(fchdir), S(umask), S(memfd_create), S(setitimer), S(alarm),
    S(mkdir), S(mkdirat), S(rmdir), S(unlink), S(unlinkat), S(rename), S(renameat), S(renameat2),
    S(link), S(linkat), S(symlink), S(symlinkat), S(sync_file_range),
};

/*
 * These succeed and do nothing. Landlock would let a mode be changed anywhere, and a process that
 * left its group could outlive the job.
 */
static const int files_idle_calls[] = { S(chmod), S(fchmod), S(fchmodat), S(setsid) };

static const int vmm_calls[] = {
    S(preadv2), S(pwritev2), S(signalfd4), S(rt_sigtimedwait), S(rt_sigpending), S(timerfd_create),
    S(timerfd_settime), S(epoll_pwait2), S(get_mempolicy), S(mbind), S(seccomp),
};

static const int fcntl_commands[] = {
    F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_ADD_SEALS,
};

/* Not PR_SET_PDEATHSIG: a confined process stays tied to its parent. */
static const int prctl_options[] = {
    PR_SET_NAME, PR_GET_NAME, PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, PR_SET_TIMERSLACK,
    PR_CAPBSET_READ, PR_MCE_KILL,
};
/* clang-format on */

bool cordon_os_has_seccomp(void)
{
    return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) >= 0;
}

int cordon_os_landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    return abi < 0 ? 0 : (int)abi;
}

bool cordon_os_can_restrict_paths(void)
{
    return cordon_os_landlock_abi() > 0;
}

static gboolean runs_programs(CordonConfineRole role)
{
    return role == CORDON_CONFINE_FILES || role == CORDON_CONFINE_VMM;
}

int cordon_os_forbid_new_privileges(void)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static void close_quietly(const int *fd)
{
    int cause = errno;

    if (*fd >= 0)
        close(*fd);
    errno = cause;
}
#define autofd __attribute__((cleanup(close_quietly)))

static bool grant(int ruleset, const char *const *paths, guint64 access, const char **culprit)
{
    for (; paths != NULL && *paths != NULL; paths++) {
        autofd int fd = open(*paths, O_PATH | O_CLOEXEC);
        struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = fd };
        struct stat info;

        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0 || fstat(fd, &info) < 0) {
            *culprit = *paths;
            return false;
        }
        if (S_ISDIR(info.st_mode))
            rule.allowed_access |= LANDLOCK_ACCESS_FS_READ_DIR;
        if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
            return false;
    }
    return true;
}

int cordon_os_restrict_paths(const CordonConfinement *confinement, const char **culprit)
{
    int abi = cordon_os_landlock_abi();
    const Ruleset handled = {
        .files = ACCESS_FS_ABI_1 | (abi >= 2 ? ACCESS_FS_REFER : 0) |
                 (abi >= 3 ? ACCESS_FS_TRUNCATE : 0) | (abi >= 5 ? ACCESS_FS_IOCTL_DEV : 0),
        .network = abi >= 4 ? ACCESS_NET_TCP : 0,
        .scopes = abi >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0,
    };
    guint64 read = LANDLOCK_ACCESS_FS_READ_FILE;
    guint64 write = handled.files & ~LANDLOCK_ACCESS_FS_EXECUTE;
    guint64 device = read | LANDLOCK_ACCESS_FS_WRITE_FILE | (handled.files & ACCESS_FS_IOCTL_DEV);
    autofd int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);

    if (ruleset < 0)
        return -1;
    if (runs_programs(confinement->role))
        read |= LANDLOCK_ACCESS_FS_EXECUTE;
    if (!grant(ruleset, confinement->read, read, culprit) ||
        !grant(ruleset, confinement->devices, device, culprit) ||
        !grant(ruleset, (const char *[]){ confinement->write, NULL }, write, culprit) ||
        !grant(ruleset, (const char *[]){ confinement->temporary, NULL }, write, culprit))
        return -1;
    return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

/* These helpers return non-zero on failure, so that a run of them can be checked once. */
static int allow_all(scmp_filter_ctx filter, const int *calls, gsize count)
{
    int failed = 0;

    for (gsize i = 0; i < count; i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
    return failed;
}

static int allow_if(scmp_filter_ctx filter, int call, guint argument, guint64 mask, guint64 value)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
                            SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value));
}

static int allow_worker(scmp_filter_ctx filter)
{
    int failed = allow_all(filter, worker_calls, G_N_ELEMENTS(worker_calls));

    /* Threads but no processes. A filter cannot read clone3's flags; libc falls back to clone. */
    failed |= allow_if(filter, S(clone), 0, CLONE_THREAD, CLONE_THREAD);
    failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), S(clone3), 0);
    failed |= allow_if(filter, S(tgkill), 0, G_MAXUINT32, (guint64)getpid());
    failed |= allow_if(filter, S(sendto), 4, G_MAXUINT64, 0);
    failed |= allow_if(filter, S(prlimit64), 2, G_MAXUINT64, 0);
    /* Shared anonymous pages outlive their mapping, and so would escape the limit on memory. */
    failed |= allow_if(filter, S(mmap), 3, MAP_SHARED, 0);
    failed |= allow_if(filter, S(mmap), 3, MAP_ANONYMOUS, 0);
    /* Space that is inserted, or reserved past a file's end, would escape the limit on its size. */
    failed |= allow_if(filter, S(fallocate), 1, G_MAXUINT32 & ~FALLOC_FL_ZERO_RANGE, 0);
    failed |= allow_if(filter, S(fallocate), 1, FALLOC_FL_PUNCH_HOLE, FALLOC_FL_PUNCH_HOLE);
    failed |= allow_if(filter, S(ioctl), 1, G_MAXUINT32, FIONREAD);
    failed |= allow_if(filter, S(ioctl), 1, G_MAXUINT32, FIONBIO);
    /* On a terminal, that flag has the kernel signal the foreground processes. */
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, S(fcntl), 2,
                               SCMP_A1(SCMP_CMP_MASKED_EQ, G_MAXUINT32, F_SETFL),
                               SCMP_A2(SCMP_CMP_MASKED_EQ, O_ASYNC, 0));
    for (gsize i = 0; i < G_N_ELEMENTS(fcntl_commands); i++)
        failed |= allow_if(filter, S(fcntl), 1, G_MAXUINT32, (guint64)fcntl_commands[i]);
    for (gsize i = 0; i < G_N_ELEMENTS(prctl_options); i++)
        failed |= allow_if(filter, S(prctl), 0, G_MAXUINT32, (guint64)prctl_options[i]);
    return failed;
}

static int allow_socket_option(scmp_filter_ctx filter, int option)
{
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, S(setsockopt), 2,
                            SCMP_A1(SCMP_CMP_MASKED_EQ, G_MAXUINT32, SOL_SOCKET),
                            SCMP_A2(SCMP_CMP_MASKED_EQ, G_MAXUINT32, option));
}

/* Other options could route a socket's packets elsewhere, or make whoever closes it wait. */
static int allow_socket_control(scmp_filter_ctx filter)
{
    /* That flag would connect a socket that was handed over, anywhere, once its peer resets it. */
    return allow_if(filter, S(sendmsg), 2, MSG_FASTOPEN, 0) |
           allow_socket_option(filter, SO_RCVTIMEO) | allow_socket_option(filter, SO_SNDTIMEO);
}

static int allow_files(scmp_filter_ctx filter)
{
    const guint64 namespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC |
                               CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
    int failed = allow_all(filter, files_calls, G_N_ELEMENTS(files_calls));

    for (gsize i = 0; i < G_N_ELEMENTS(files_idle_calls); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), files_idle_calls[i], 0);
    failed |= allow_if(filter, S(clone), 0, namespaces | CLONE_PARENT, 0);
    failed |= allow_if(filter, S(prctl), 0, G_MAXUINT32, PR_SET_PDEATHSIG);
    failed |= allow_if(filter, S(prlimit64), 0, G_MAXUINT32, 0);
    failed |= allow_if(filter, S(openat), 2, O_TRUNC, 0);
    failed |= allow_if(filter, S(openat), 2, O_ACCMODE, O_WRONLY);
    failed |= allow_if(filter, S(openat), 2, O_ACCMODE, O_RDWR);
    return failed;
}

int cordon_os_restrict_calls(CordonConfineRole role, bool opens_files)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int failed;

    if (filter == NULL) {
        errno = ENOMEM;
        return -1;
    }
    failed = allow_worker(filter);
    /* Before ABI 3, Landlock lets O_TRUNC empty a file that may only be read. */
    if (opens_files)
        failed |= allow_if(filter, S(openat), 2, O_TRUNC | O_CREAT, 0);
    /* A filter cannot read its flags; cordon_open_beneath() does without. */
    failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), S(openat2), 0);
    if (role != CORDON_CONFINE_PUMP)
        failed |= allow_socket_control(filter);
    if (runs_programs(role))
        failed |= allow_all(filter, program_calls, G_N_ELEMENTS(program_calls));
    if (role == CORDON_CONFINE_FILES)
        failed |= allow_files(filter);
    if (role == CORDON_CONFINE_VMM) {
        failed |= allow_all(filter, vmm_calls, G_N_ELEMENTS(vmm_calls));
        failed |=
            allow_if(filter, S(ioctl), 1, _IOC_TYPEMASK << _IOC_TYPESHIFT, KVMIO << _IOC_TYPESHIFT);
    }
    if (failed == 0)
        failed = seccomp_load(filter);
    seccomp_release(filter);
    if (failed == 0)
        return 0;
    errno = ENOTSUP;
    return -1;
}

/* Only root has any. With no_new_privs set, execve() does not bring them back. */
int cordon_os_drop_capabilities(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

    return (int)syscall(SYS_capset, &header, none);
}
