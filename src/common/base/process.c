#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "os/os.h"

#define GROUP_END_SECONDS 20

static void reset_signals(void)
{
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Moves every descriptor out of the way first, since a source may be another's target. */
static gboolean place_fds(const CordonSpawn *how)
{
    int count = MAX((int)how->n_fds, 3);
    int moved[CORDON_SPAWN_MAX_FDS];

    for (int i = 0; i < count; i++) {
        int given = i < (int)how->n_fds ? how->fds[i] : -1;

        moved[i] = given < 0 ? -1 : fcntl(given, F_DUPFD_CLOEXEC, count);
        if (given >= 0 && moved[i] < 0)
            return FALSE;
    }
    int null = fcntl(open("/dev/null", O_RDWR | O_CLOEXEC), F_DUPFD_CLOEXEC, count);
    for (int i = 0; i < count; i++)
        if (dup2(moved[i] < 0 ? null : moved[i], i) < 0)
            return FALSE;
    return cordon_os_close_on_exec_from(count) == 0;
}

/* Returns only on failure. */
static void become(const char *program, const CordonSpawn *how, pid_t parent)
{
    if (how->new_session && cordon_os_new_session() < 0)
        return;
    if (!how->outlive && (cordon_os_end_with_parent(SIGKILL) < 0 || getppid() != parent))
        return;
    if (!place_fds(how) || (how->dir && chdir(how->dir) < 0))
        return;
    reset_signals();
    if (how->setup)
        how->setup(how->data);
    execve(program, (char *const *)how->argv, how->env ? (char *const *)how->env : environ);
}

GPid cordon_spawn(const CordonSpawn *how, GError **error)
{
    const char *name = how->argv[0];
    g_autofree char *program =
        strchr(name, '/') ? g_strdup(name) : cordon_find_program(name, name, error);
    pid_t parent = getpid();
    int report[2];

    g_assert(how->n_fds <= CORDON_SPAWN_MAX_FDS);
    if (!program)
        return -1;
    if (cordon_os_pipe(report, 0) < 0) {
        cordon_fail_errno(error, "cannot start %s", name);
        return -1;
    }
    pid_t pid = cordon_os_fork();
    if (pid == 0) {
        int to = fcntl(report[1], F_DUPFD_CLOEXEC, MAX((int)how->n_fds, 3));

        if (to >= 0)
            become(program, how, parent);
        int cause = errno;
        cordon_write_all(to >= 0 ? to : report[1], &cause, sizeof cause);
        _exit(CORDON_EXIT_NOT_FOUND);
    }
    int cause = errno;
    close(report[1]);
    if (pid > 0 && cordon_read_full(report[0], &cause, sizeof cause) > 0) {
        cordon_wait(pid);
        pid = -1;
    }
    close(report[0]);
    errno = cause;
    if (pid < 0)
        cordon_fail_errno(error, "cannot start %s", name);
    return pid;
}

int cordon_wait(GPid pid)
{
    int status;

    if (cordon_os_reap(pid, &status) < 0)
        return -1;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int cordon_end_group(GPid pid)
{
    gint64 deadline = g_get_monotonic_time() + GROUP_END_SECONDS * G_TIME_SPAN_SECOND;

    /* Until it is reaped, the group's number cannot be another's. */
    kill(-pid, SIGKILL);
    int status = cordon_wait(pid);

    while (kill(-pid, 0) == 0) {
        if (g_get_monotonic_time() > deadline)
            return -1;
        g_usleep(1000);
    }
    return status;
}

void cordon_output_clear(CordonOutput *output)
{
    g_clear_pointer(&output->out, g_bytes_unref);
    g_clear_pointer(&output->err, g_free);
}

static char *read_complaint(int fd)
{
    char text[1024];
    ssize_t count = pread(fd, text, sizeof text - 1, 0);

    text[MAX(count, 0)] = '\0';
    return cordon_text_escape(g_strdelimit(g_strstrip(text), "\n\t", ' '));
}

/* Input and error output are memory files, so the one pipe cannot deadlock. */
gboolean cordon_run(const CordonSpawn *how, GBytes *input, gsize limit, CordonOutput *output,
                    GError **error)
{
    cordon_autofd int in =
        input ? cordon_memory_file(g_bytes_get_data(input, NULL), g_bytes_get_size(input)) : -1;
    cordon_autofd int err = cordon_os_memory_file();
    int fds[CORDON_SPAWN_MAX_FDS] = { -1, -1, -1 };
    int out[2];

    g_assert(how->n_fds <= CORDON_SPAWN_MAX_FDS);
    if ((input && in < 0) || err < 0 || cordon_os_pipe(out, 0) < 0)
        return cordon_fail_errno(error, "cannot start %s", how->argv[0]);
    for (guint i = 0; i < how->n_fds; i++)
        fds[i] = how->fds[i];
    fds[0] = input ? in : fds[0];
    fds[1] = fds[1] < 0 ? out[1] : fds[1];
    fds[2] = fds[2] < 0 ? err : fds[2];

    CordonSpawn piped = *how;
    piped.fds = fds;
    piped.n_fds = MAX(how->n_fds, 3);
    GPid pid = cordon_spawn(&piped, error);
    cordon_autofd int from = out[0];
    close(out[1]);
    if (pid < 0)
        return FALSE;

    output->out = cordon_read_all(from, limit);
    if (!output->out) {
        cordon_fail_errno(error, "cannot take the output of %s", how->argv[0]);
        kill(pid, SIGKILL);
    }
    /* A confined program may not signal, but this ends a writer too. */
    cordon_close(&from);
    output->status = cordon_wait(pid);
    output->err = read_complaint(err);
    /* A program that is killed says nothing itself. */
    if (*output->err == '\0' && output->status > 128 && output->status < 128 + NSIG) {
        g_free(output->err);
        output->err =
            g_strdup_printf("it was ended by a signal (%s)", g_strsignal(output->status - 128));
    }
    return output->out != NULL;
}

GBytes *cordon_run_checked(const CordonSpawn *how, gsize limit, GError **error)
{
    g_auto(CordonOutput) output = { 0 };

    if (!cordon_run(how, NULL, limit, &output, error))
        return NULL;
    if (output.status == 0)
        return g_steal_pointer(&output.out);
    cordon_fail(error, "%s ended with status %d%s%s", how->argv[0], output.status,
                *output.err ? ": " : "", output.err);
    return NULL;
}
