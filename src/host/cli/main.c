#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "apply/undo.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/menu.h"
#include "cli/parse.h"
#include "os/os.h"
#include "print/print.h"

/* macOS starts a program with a quarter of this. */
#define USUAL_DESCRIPTORS 1024

/* With one of these closed, the next file opened would take its place and be printed to. */
static void open_standard_fds(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            _exit(CORDON_EXIT_FAILURE);
}

static int dispatch(char **argv, GError **error)
{
    if (!argv[0] || g_str_equal(argv[0], "--help") || g_str_equal(argv[0], "-h")) {
        cordon_help_overview(&cordon_menu);
        return 0;
    }
    if (g_str_equal(argv[0], "--version")) {
        puts("cordon " CORDON_VERSION);
        return 0;
    }
    const CordonCommand *command = cordon_menu_find(&cordon_menu, argv[0], error);
    g_autoptr(GError) stuck = NULL;

    /* Only a warning: one project's trouble must not stop work on the others. */
    if (command && !cordon_apply_recover(&stuck))
        cordon_say("%s", stuck->message);
    return command ? cordon_parse_and_run(&cordon_menu, command, argv, error) : -1;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    open_standard_fds();
    cordon_os_allow_descriptors(USUAL_DESCRIPTORS);
    cordon_print_notices();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    int status = dispatch(argv + MIN(argc, 1), &error);
    if (fflush(stdout) != 0 && errno != EPIPE && !error)
        cordon_fail_errno(&error, "cannot write the output");
    if (error) {
        g_autofree char *line = cordon_text_escape(error->message);
        cordon_say("%s", line);
    }
    return status < 0 || (error && status == 0) ? CORDON_EXIT_FAILURE : status;
}
