#include "terminal/console.h"

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "os/os.h"
#include "pump/reset.h"
#include "signals/signals.h"
#include "terminal/terminal.h"
#include "wire/protocol.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    UNSEEN_MAX = 256 * 1024,
    REDRAW_MS = 300,
    BELL_REST_S = 5,
};
enum {
    SIGNALS,
    LISTENER,
    KEYS,
    STREAM,
    BELL,
    N_WAITS
};

static CordonConsole *console_new(CordonConsoleKind kind, GError **error)
{
    CordonConsole console = { .kind = kind, .baton = CORDON_BATON_INIT, .bell = -1 };

    console.signals = cordon_signals_catch(error);
    return console.signals >= 0 ? g_memdup2(&console, sizeof console) : NULL;
}

void cordon_console_free(CordonConsole *console)
{
    cordon_signals_release();
    if (console->running != NULL && console->running->why != NULL)
        cordon_tell("%s", console->running->why);
    g_clear_pointer(&console->running, cordon_running_free);
    cordon_baton_clear(&console->baton);
    cordon_keyboard_clear(&console->keyboard);
    cordon_close(&console->bell);
    g_free(console);
}

static void silence(int bell)
{
    char rings[256];

    while (read(bell, rings, sizeof rings) > 0)
        continue;
}

CordonConsole *cordon_console_launch(const CordonSession *session, const CordonExec *exec,
                                     gboolean detached, GError **error)
{
    gboolean has_terminal = cordon_terminal_available();
    g_auto(GStrv) environment = cordon_terminal_environment();
    CordonTty tty = { .env = (const char *const *)environment,
                      .has_errors = detached || isatty(STDERR_FILENO) };
    CordonExec attended = *exec;
    g_autoptr(CordonConsole) console = console_new(detached       ? CORDON_CONSOLE_UNSEEN
                                                   : has_terminal ? CORDON_CONSOLE_TERMINAL
                                                                  : CORDON_CONSOLE_PIPES,
                                                   error);

    if (console == NULL)
        return NULL;
    if (console->kind == CORDON_CONSOLE_TERMINAL)
        silence(console->bell = cordon_session_bell(session));
    console->keyboard.keys.detaches = exec->keep;
    attended.attended = TRUE;
    /* Only now that signals are caught, so that no change of size goes unnoticed. */
    cordon_terminal_size(&tty.rows, &tty.columns);
    console->running = cordon_session_launch(
        session, &attended, console->kind != CORDON_CONSOLE_PIPES ? &tty : NULL, error);
    return console->running != NULL ? g_steal_pointer(&console) : NULL;
}

CordonConsole *cordon_console_take(const char *name, CordonConsoleKind kind,
                                   CordonSession **session, GError **error)
{
    g_auto(CordonBaton) baton = CORDON_BATON_INIT;
    g_autoptr(CordonRunning) running = NULL;

    /* Signals are caught only afterwards: a Ctrl-C during the wait is not meant for the guest. */
    *session = cordon_handover_take(name, &running, &baton, error);
    g_autoptr(CordonConsole) console = *session != NULL ? console_new(kind, error) : NULL;
    if (console == NULL)
        return NULL;
    console->running = g_steal_pointer(&running);
    console->baton = baton;
    baton = (CordonBaton)CORDON_BATON_INIT;
    if (kind == CORDON_CONSOLE_TERMINAL) {
        console->bell = cordon_session_bell(*session);
        console->keyboard.keys.detaches = console->stale = TRUE;
    }
    return g_steal_pointer(&console);
}

/* With @less, a column less: few programs draw again unless their size has changed. */
static void send_size(const CordonConsole *console, gboolean less)
{
    guint16 rows, columns;

    cordon_terminal_size(&rows, &columns);
    cordon_running_resize(console->running, rows, (guint16)(columns - (less && columns > 1)));
}

CordonLeft cordon_console_signal(CordonConsole *console, int number)
{
    if ((number == SIGHUP || number == SIGTERM) && console->keyboard.keys.detaches &&
        cordon_running_is_at_work(console->running))
        return CORDON_LEFT_DETACHING;
    if (number == SIGWINCH && console->kind == CORDON_CONSOLE_TERMINAL)
        send_size(console, FALSE);
    else if (number != SIGWINCH && number != 0)
        cordon_running_relay(console->running, number);
    return CORDON_LEFT_NOT;
}

/* One spell of serving. */
typedef struct {
    CordonConsole *console;
    int keys;          /* standard input, while it is a terminal that is there; else -1 */
    gint64 redraw_at;  /* monotonic, or 0 */
    gint64 quiet_till; /* the bell's */
} Spell;

/* The filter writes whole sequences, so this falls between two of the guest's. */
static void ring(Spell *spell)
{
    static const char notice[] = "\a\033]9;cordon refused a request. Ctrl-] can grant it\a";

    silence(spell->console->bell);
    if (g_get_monotonic_time() < spell->quiet_till ||
        cordon_os_poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, 0) <= 0)
        return;
    spell->quiet_till = g_get_monotonic_time() + BELL_REST_S * G_TIME_SPAN_SECOND;
    cordon_write_all(STDOUT_FILENO, notice, strlen(notice));
}

static CordonLeft on_keys(Spell *spell)
{
    static const CordonLeft meanings[] = { [CORDON_HOTKEY_MENU] = CORDON_LEFT_FOR_MENU,
                                           [CORDON_HOTKEY_SUSPEND] = CORDON_LEFT_FOR_SHELL,
                                           [CORDON_HOTKEY_DETACH] = CORDON_LEFT_DETACHING };
    CordonHotkey hotkey;

    if (!cordon_keyboard_read(&spell->console->keyboard, &hotkey)) {
        spell->keys = -1;
        return cordon_console_signal(spell->console, SIGHUP);
    }
    return hotkey != CORDON_HOTKEY_DETACH || cordon_running_is_at_work(spell->console->running)
               ? meanings[hotkey]
               : CORDON_LEFT_NOT;
}

static CordonLeft take_turn(Spell *spell, GError **error)
{
    CordonConsole *console = spell->console;
    CordonRunning *running = console->running;
    int stream = running->streams.fds[CORDON_EXEC_STDIO];
    struct pollfd waits[N_WAITS] = {
        [SIGNALS] = { console->signals, POLLIN },
        [LISTENER] = { cordon_running_is_at_work(running) ? console->baton.listener : -1, POLLIN },
        [KEYS] = { spell->keys, POLLIN },
        [STREAM] = { cordon_keyboard_has_waiting(&console->keyboard) ? stream : -1, POLLOUT },
        [BELL] = { console->bell, POLLIN },
    };
    CordonLeft left = CORDON_LEFT_NOT;

    /* With its filter gone, a terminal in raw mode would show nothing and seem dead. */
    if (!cordon_running_wait(running, waits, N_WAITS, spell->redraw_at ? REDRAW_MS : -1, error) ||
        (running->out_done && console->kind != CORDON_CONSOLE_PIPES &&
         !cordon_pump_check(running->out, error)))
        return CORDON_LEFT_FAILED;
    if (spell->redraw_at != 0 && g_get_monotonic_time() >= spell->redraw_at) {
        spell->redraw_at = 0;
        send_size(console, FALSE);
    }
    if (waits[BELL].revents & POLLIN)
        ring(spell);
    else if (waits[BELL].revents != 0)
        cordon_close(&console->bell);
    if (waits[KEYS].revents != 0)
        left = on_keys(spell);
    cordon_keyboard_send(&console->keyboard, stream);
    if (left == CORDON_LEFT_NOT && waits[SIGNALS].revents != 0)
        left = cordon_console_signal(console, cordon_signals_next());
    if (left == CORDON_LEFT_NOT && waits[LISTENER].revents && cordon_running_is_at_work(running))
        left = CORDON_LEFT_WANTED;
    return left == CORDON_LEFT_NOT && cordon_running_is_over(running) ? CORDON_LEFT_OVER : left;
}

static CordonLeft watch(Spell *spell, GError **error)
{
    CordonLeft left;

    while ((left = take_turn(spell, error)) == CORDON_LEFT_NOT)
        continue;
    return left;
}

static CordonLeft serve_pipes(CordonConsole *console, GError **error)
{
    const int fds[] = { cordon_terminal_is_background(STDIN_FILENO) ? -1 : STDIN_FILENO,
                        STDOUT_FILENO, STDERR_FILENO };

    if (!cordon_session_pump(console->running, fds, error))
        return CORDON_LEFT_FAILED;

    gboolean ok = watch(&(Spell){ console, -1 }, error) == CORDON_LEFT_OVER;
    return cordon_running_stop_pumps(console->running, ok ? error : NULL) && ok
               ? CORDON_LEFT_OVER
               : CORDON_LEFT_FAILED;
}

static gboolean start_filter(CordonConsole *console, int stream, int to, CordonPump **pump,
                             GError **error)
{
    /* Modes are followed on the terminal's own stream alone. */
    const CordonFilterOrder order = { stream == CORDON_EXEC_STDIO ? console->baton.marks : 0,
                                      console->kind == CORDON_CONSOLE_UNSEEN };

    *pump = cordon_pump_filter(console->running->streams.fds[stream], to, order, error);
    return *pump != NULL;
}

static gboolean start_output(CordonConsole *console, int out, int err, GError **error)
{
    CordonRunning *running = console->running;

    if (!start_filter(console, CORDON_EXEC_STDIO, out, &running->out, error))
        return FALSE;
    if (err == out)
        return start_filter(console, CORDON_EXEC_STDERR, err, &running->err, error);
    running->err = cordon_pump_out(running->streams.fds[CORDON_EXEC_STDERR], err, error);
    return running->err != NULL;
}

static CordonLeft serve_unseen(CordonConsole *console, GError **error)
{
    int ends[2];
    gboolean cut = FALSE;

    if (cordon_os_stream_pair(ends) < 0) {
        cordon_fail_errno(error, "cannot make a socket");
        return CORDON_LEFT_FAILED;
    }
    cordon_autofd int from = ends[0], to = ends[1];
    CordonPump *tail = cordon_pump_keep_last(from, UNSEEN_MAX);
    CordonLeft left = start_output(console, to, to, error) ? watch(&(Spell){ console, -1 }, error)
                                                           : CORDON_LEFT_FAILED;

    console->baton.marks = cordon_running_let_go(console->running);
    cordon_pump_stop(tail);

    g_autoptr(GBytes) unseen = cordon_pump_take(tail, &cut);
    cordon_pump_free(tail);
    cordon_close(&console->baton.unseen);
    console->baton.unseen =
        cordon_memory_file(g_bytes_get_data(unseen, NULL), g_bytes_get_size(unseen));
    return left;
}

static gboolean give_terminal(CordonConsole *console, Spell *spell, GError **error)
{
    cordon_autofd int unseen = g_steal_fd(&console->baton.unseen);
    g_autoptr(GString) reset = g_string_new(NULL);
    guint32 shown = 0;

    if (!cordon_terminal_make_raw(error))
        return FALSE;
    /* What was drawn on the alternate screen is about to be drawn again, and belongs nowhere else.
     */
    if (unseen >= 0 && !(console->baton.marks & CORDON_TERMINAL_ALTERNATE) &&
        !cordon_pump_show(unseen, STDOUT_FILENO, &shown, error))
        return FALSE;
    /* That output asked the terminal nothing, so what has been typed meanwhile is the user's. */
    cordon_reset_append(shown, reset);
    cordon_write_all(STDOUT_FILENO, reset->str, reset->len);
    cordon_reset_undo(STDOUT_FILENO, console->baton.marks);
    cordon_keys_restart(&console->keyboard.keys);
    if (console->stale) {
        cordon_running_signal(console->running, SIGCONT);
        send_size(console, TRUE);
        spell->redraw_at = g_get_monotonic_time() + REDRAW_MS * G_TIME_SPAN_MILLISECOND;
    }
    console->stale = TRUE;
    return start_output(console, STDOUT_FILENO, STDERR_FILENO, error);
}

static CordonLeft serve_terminal(CordonConsole *console, GError **error)
{
    Spell spell = { console, STDIN_FILENO };
    CordonLeft left =
        give_terminal(console, &spell, error) ? watch(&spell, error) : CORDON_LEFT_FAILED;

    if (left == CORDON_LEFT_OVER) {
        left = cordon_running_stop_pumps(console->running, error) ? left : CORDON_LEFT_FAILED;
    } else {
        console->baton.marks = cordon_running_let_go(console->running);
        /* However slow the terminal is, the menu is not drawn in the guest's colours. */
        if (left == CORDON_LEFT_FOR_MENU)
            TEMP_FAILURE_RETRY(cordon_os_poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, -1));
        cordon_reset_terminal(STDOUT_FILENO, console->baton.marks);
    }
    cordon_terminal_restore();
    return left;
}

CordonLeft cordon_console_serve(CordonConsole *console, GError **error)
{
    /* It may have been closed while cordon was suspended, or had its menu open. */
    if (console->kind == CORDON_CONSOLE_TERMINAL && !isatty(STDIN_FILENO)) {
        console->kind = CORDON_CONSOLE_UNSEEN;
        cordon_running_signal(console->running, SIGCONT);
        if (cordon_console_signal(console, SIGHUP) == CORDON_LEFT_DETACHING)
            return CORDON_LEFT_DETACHING;
    }
    if (console->kind == CORDON_CONSOLE_PIPES)
        return serve_pipes(console, error);
    return console->kind == CORDON_CONSOLE_UNSEEN ? serve_unseen(console, error)
                                                  : serve_terminal(console, error);
}

void cordon_console_suspend(CordonConsole *console)
{
    cordon_running_signal(console->running, SIGSTOP);
    kill(0, SIGTSTP);
}
