#include "pump/reset.h"

#include "base/file.h"
#include "messages/filter.h"
#include "os/os.h"

#include <errno.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

enum {
    QUIET_MS = 100,
    STUCK_MS = 2000,
    DRAIN_ROUNDS = 10
};

void cordon_reset_append(guint marks, GString *out)
{
    if (!(marks & CORDON_TERMINAL_STYLED))
        return;
    /* Leaving a screen that was never entered would move the cursor. */
    if (marks & CORDON_TERMINAL_ALTERNATE)
        g_string_append(out, "\033[?1049l");
    if (marks & CORDON_TERMINAL_RECOLOURED)
        g_string_append(out, "\033]104\a\033]110\a\033]111\a\033]112\a");
    g_string_append(out, "\033[?2026l"                       /* frozen output */
                         "\0337\033[?6;69l\033[r\0338"       /* margins */
                         "\033[4l\033[?5l"                   /* insertion, reverse video */
                         "\033[?7;25h\033[0 q"               /* wrapping, the cursor */
                         "\033[?9;1000;1002;1003;1006;1015l" /* the mouse */
                         "\033[?1004;2004;2031;2048l"        /* focus, paste and other reports */
                         "\033[?1l\033>\033[>4m\033[<99u\033[=0u" /* keyboard encodings */
                         "\033]8;;\033\\\033(B\017\033[0m");      /* link, character set, colours */
}

/* Answers to the guest's last queries may still be on their way, over SSH for one. */
static void drain_input(int fd)
{
    pid_t foreground = tcgetpgrp(fd);
    struct termios before;

    /* What is typed while cordon is a background job is meant for another program. */
    if ((foreground > 0 && foreground != getpgrp()) || tcgetattr(fd, &before) < 0)
        return;
    struct termios quiet = before;
    quiet.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    quiet.c_cc[VMIN] = 1;
    tcsetattr(fd, TCSANOW, &quiet);
    for (int round = 0; round < DRAIN_ROUNDS; round++) {
        tcflush(fd, TCIFLUSH);
        if (cordon_os_poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, QUIET_MS) <= 0)
            break;
    }
    tcsetattr(fd, TCSAFLUSH, &before);
}

void cordon_reset_terminal(int fd, guint marks)
{
    g_autoptr(GString) reset = g_string_new(NULL);

    cordon_reset_append(marks, reset);
    /* A terminal that would not take the filter's bytes must not hold up cordon too. */
    if (reset->len > 0 &&
        TEMP_FAILURE_RETRY(cordon_os_poll(&(struct pollfd){ fd, POLLOUT }, 1, STUCK_MS)) > 0 &&
        cordon_write_all(fd, reset->str, reset->len))
        drain_input(fd);
}

void cordon_reset_undo(int fd, guint marks)
{
    g_autoptr(GString) text = g_string_new(marks & CORDON_TERMINAL_ALTERNATE ? "\033[?1049h" : "");

    for (guint i = 0; i < CORDON_TERMINAL_MODES; i++) {
        if (marks & CORDON_TERMINAL_FIRST_MODE << i)
            g_string_append_printf(text, "\033[?%d%c", cordon_terminal_modes[i].number,
                                   cordon_terminal_modes[i].usually_set ? 'l' : 'h');
    }
    if (marks & CORDON_TERMINAL_KEYPAD)
        g_string_append(text, "\033=");
    if (marks & CORDON_TERMINAL_KITTY)
        g_string_append_printf(text, "\033[>%uu",
                               (marks & CORDON_TERMINAL_KITTY) >> CORDON_TERMINAL_KITTY_SHIFT);
    if (marks & CORDON_TERMINAL_OTHER_KEYS)
        g_string_append_printf(text, "\033[>4;%um",
                               (marks & CORDON_TERMINAL_OTHER_KEYS) >>
                                   CORDON_TERMINAL_OTHER_KEYS_SHIFT);
    cordon_write_all(fd, text->str, text->len);
}
