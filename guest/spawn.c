/* Starting a command, and ending them all. */
#include "init.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

static _Noreturn void give_up(int status, const char *subject, const char *reason)
{
    dprintf(STDERR_FILENO, "cordon: %s: %s\n", subject, reason);
    _exit(status);
}

/* Emulated x86 vector instructions are several times slower than OpenSSL's plain code. */
static void spare_emulator(void)
{
#ifdef __x86_64__
    const unsigned hypervisor_leaf = 0x40000000;
    unsigned highest, vendor[3];

    __cpuid(hypervisor_leaf, highest, vendor[0], vendor[1], vendor[2]);
    if (memcmp(vendor, "TCGTCGTCGTCG", sizeof vendor) == 0)
        setenv("OPENSSL_ia32cap", "0:0", 1);
#endif
}

static Account choose_account(const CordonExecRequest *request)
{
    Account account;

    if (request->user == NULL)
        return request->flags & CORDON_EXEC_ROOT ? account_root : account_user;
    if (!account_find(request->user, &account))
        give_up(125, request->user, "no such user in the guest");
    /* Or it could not open /dev/stdout. */
    for (int i = 0; i < 3; i++) {
        if (fchown(i, account.uid, (gid_t)-1) < 0)
            give_up(125, request->user, strerror(errno));
    }
    return account;
}

static void set_environment(const CordonExecRequest *request, const Account *account)
{
    bool ordinary = account->uid == CORDON_GUEST_UID;

    clearenv();
    setenv("PATH", ordinary ? CORDON_GUEST_USER_PATH : CORDON_GUEST_ROOT_PATH, 1);
    setenv("HOME", account->home, 1);
    setenv("USER", account->name, 1);
    setenv("LOGNAME", account->name, 1);
    setenv("SHELL", system_shell(), 1);
    spare_emulator();
    if (ordinary)
        installs_set_variables();
    locale_set_variables(request->env);
    for (size_t i = 0; request->env[i] != NULL; i++)
        putenv(format("%s", request->env[i]));
    installs_remember_path();
}

static void change_folder(const char *cwd)
{
    const char *home = getenv("HOME");
    /* A system's account, such as nobody, may have a home that does not exist. */
    const char *start = project_path() != NULL ? project_path() : exists(home) ? home : "/";

    /* Whatever happens, the command must not stay in init's own folder. */
    if (chdir("/") < 0 || (cwd[0] != '/' && chdir(start) < 0))
        give_up(125, start, strerror(errno));
    if (cwd[0] != '\0' && chdir(cwd) < 0)
        give_up(125, cwd, strerror(errno));
}

static _Noreturn void become(const CordonExecRequest *request, const int stdio[3])
{
    const char *const shell[] = { system_shell(), NULL };
    const char *const *argv = request->argv[0] != NULL ? request->argv : shell;
    sigset_t none;

    setsid();
    for (int i = 0; i < 3; i++)
        dup2(stdio[i], i);
    if (request->flags & CORDON_EXEC_TTY)
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    /* Until exec this is a copy of init, and would keep other commands' pipes open. */
    syscall(SYS_close_range, 3, ~0u, 0);

    const Account account = choose_account(request);
    set_environment(request, &account);
    setpriority(PRIO_PROCESS, 0, 0);
    if (!account_become(&account))
        give_up(125, "cannot become the user", strerror(errno));
    change_folder(request->cwd);
    trust_set_variables();

    signal(SIGPIPE, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    run_program(argv[0], argv);
    if (errno == ENOENT || errno == ENOTDIR)
        give_up(127, argv[0], "command not found in the guest");
    give_up(126, argv[0], strerror(errno));
}

pid_t spawn(const CordonExecRequest *request, const int stdio[3])
{
    pid_t pid = fork();

    if (pid == 0)
        become(request, stdio);
    return pid;
}

static bool has_children(void)
{
    siginfo_t info;

    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void kill_everything(void (*reap)(void))
{
    /* Bounded, since a process can be stuck in the kernel beyond the reach of any signal. */
    for (int tries = 0; tries < 2000 && has_children(); tries++) {
        kill(-1, SIGKILL);
        usleep(5000);
        if (reap != NULL)
            reap();
    }
}
