#include "terminal/terminal.h"

#include "base/error.h"
#include "base/file.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static struct termios saved;
static pid_t keeper;
static int keeper_line = -1;

gboolean cordon_terminal_is_background(int fd)
{
    pid_t foreground = tcgetpgrp(fd);

    return foreground > 0 && foreground != getpgrp();
}

gboolean cordon_terminal_available(void)
{
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
           !cordon_terminal_is_background(STDIN_FILENO);
}

void cordon_terminal_size(guint16 *rows, guint16 *columns)
{
    struct winsize size = { 0 };

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *rows = size.ws_row != 0 ? size.ws_row : 24;
    *columns = size.ws_col != 0 ? size.ws_col : 80;
}

char **cordon_terminal_environment(void)
{
    /* The types that even a minimal image has a description of. */
    static const char *const common[] = { "dumb",  "linux",          "screen", "screen-256color",
                                          "tmux",  "tmux-256color",  "vt100",  "vt220",
                                          "xterm", "xterm-256color", NULL };
    const char *type = g_getenv("TERM"), *colours = g_getenv("COLORTERM");
    char **environment = g_environ_setenv(
        NULL, "TERM", type != NULL && g_strv_contains(common, type) ? type : "xterm-256color",
        TRUE);

    return colours != NULL ? g_environ_setenv(environment, "COLORTERM", colours, TRUE)
                           : environment;
}

/* Restores the terminal after a SIGKILL, unless a shell has already set it to its own liking. */
static G_GNUC_NORETURN void keep(int line, const struct termios *raw)
{
    struct termios now;
    sigset_t all;
    char byte;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    dup2(line, STDOUT_FILENO);
    cordon_os_close_from(STDERR_FILENO);
    if (read(STDOUT_FILENO, &byte, 1) == 0 && tcgetattr(STDIN_FILENO, &now) == 0 &&
        now.c_lflag == raw->c_lflag && now.c_oflag == raw->c_oflag)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
    _exit(0);
}

gboolean cordon_terminal_make_raw(GError **error)
{
    int line[2];

    /* This stops a job in the background, where the settings are those of the shell's line editor.
     */
    tcdrain(STDIN_FILENO);
    if (tcgetattr(STDIN_FILENO, &saved) < 0 || cordon_os_pipe(line, 0) < 0)
        return cordon_fail_errno(error, "cannot use the terminal");
    struct termios raw = saved;
    cfmakeraw(&raw);

    keeper = fork();
    if (keeper == 0)
        keep(line[0], &raw);
    close(line[0]);
    keeper_line = line[1];
    if (keeper < 0 || tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) < 0) {
        cordon_fail_errno(error, "cannot put the terminal in raw mode");
        cordon_terminal_restore();
        return FALSE;
    }
    return TRUE;
}

void cordon_terminal_restore(void)
{
    if (keeper_line < 0)
        return;
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
    if (keeper > 0) {
        kill(keeper, SIGKILL);
        while (waitpid(keeper, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(keeper_line);
    keeper_line = -1;
}

char *cordon_terminal_ask(const char *question, char stop, int cancel)
{
    struct pollfd waits[] = { { STDIN_FILENO, POLLIN }, { cancel, POLLIN } };
    struct termios before;
    char line[4096];
    ssize_t length = 0;

    if (tcgetattr(STDIN_FILENO, &before) < 0)
        return NULL;

    struct termios lines = before;
    lines.c_lflag |= ICANON | ECHO;
    lines.c_iflag |= ICRNL;
    lines.c_cc[VEOL] = (cc_t)stop;
    /* Whatever was typed ahead, or sent by the terminal on a guest's request, is no answer. */
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &lines);
    cordon_write_all(STDOUT_FILENO, question, strlen(question));
    if (TEMP_FAILURE_RETRY(cordon_os_poll(waits, G_N_ELEMENTS(waits), -1)) > 0 &&
        waits[1].revents == 0)
        length = read(STDIN_FILENO, line, sizeof line);
    tcsetattr(STDIN_FILENO, TCSANOW, &before);
    return length > 0 ? g_strndup(line, (gsize)length) : NULL;
}
