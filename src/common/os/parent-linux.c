#include "os/os.h"

#include <sys/prctl.h>
#include <sys/wait.h>

pid_t cordon_os_fork(void)
{
    return fork();
}

int cordon_os_end_with_parent(int signal)
{
    return prctl(PR_SET_PDEATHSIG, signal, 0, 0, 0);
}

pid_t cordon_os_reap(pid_t pid, int *status)
{
    return (pid_t)TEMP_FAILURE_RETRY(waitpid(pid, status, 0));
}

/* Where that would be an escape, the seccomp filter makes it do nothing. */
int cordon_os_new_session(void)
{
    return setsid() < 0 ? -1 : 0;
}

/* The kernel's tie costs nothing, so children get it all the same. */
void cordon_os_children_are_minded(void)
{
}
