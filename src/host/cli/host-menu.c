/*
 * A guest can draw a look-alike, but what is typed there goes to the guest. This one opens only on
 * a key, with the guest's output stopped, on a screen that has nothing of the guest's on it. Every
 * choice ends with Enter, which no terminal sends in reply to a query, and a number means what was
 * shown beside it when the menu opened.
 */
#include "cli/host-menu.h"

#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/process.h"
#include "base/text.h"

#include "client/forwards.h"
#include "client/grants.h"
#include "os/os.h"
#include "print/print.h"
#include "signals/signals.h"
#include "terminal/pasted.h"
#include "terminal/terminal.h"
#include "wire/boot.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#define REFUSALS_SHOWN 9

/* The alternate screen has keyboard flags of its own, which the guest may have set. */
#define OPEN_SCREEN "\033[?1049h\033[<99u\033[=0u\033[!p\033[?7h\033[H\033[2J"
#define CLOSE_SCREEN "\033[?1049l"

typedef struct {
    const CordonWorkspace *workspace;
    CordonConsole *console;
    gboolean may_detach;
    json_t *refusals; /* (nullable) as from cordon_grants_wanted() */
    GPtrArray *files;
    GString *news; /* what the last choice came to */
    gboolean done;
    CordonLeft left;
} Menu;

static void put(const char *text)
{
    cordon_write_all(STDOUT_FILENO, text, strlen(text));
}

static void hear(CordonNoticeKind kind G_GNUC_UNUSED, const char *text, gpointer data)
{
    g_autofree char *shown = cordon_text_escape(text);

    g_string_append_printf(((Menu *)data)->news, "%s\n", shown);
}

static guint count_refusals(const Menu *menu)
{
    return (guint)MIN(json_array_size(menu->refusals), REFUSALS_SHOWN);
}

/* Returns: the number from 1 to @count that @text is, or 0. */
static guint read_number(const char *text, guint count)
{
    guint64 number = 0;

    return count > 0 && g_ascii_string_to_unsigned(text, 10, 1, count, &number, NULL)
               ? (guint)number
               : 0;
}

static gboolean grant_rule(Menu *menu, const char *text, gboolean save, GError **error)
{
    guint number = read_number(text, count_refusals(menu));
    json_t *refusal = number > 0 ? json_array_get(menu->refusals, number - 1) : NULL;
    const CordonGrants grants = { CORDON_STRV(refusal ? cordon_json_string(refusal, "rule")
                                                      : text) };

    if (refusal == NULL && text[strspn(text, G_CSET_DIGITS)] == '\0')
        return cordon_fail(error, "give the number of a refusal, or a rule such as example.com");
    if ((save && !cordon_grants_save(menu->workspace->project, &grants, error)) ||
        !cordon_grants_add(menu->workspace, &grants, error))
        return FALSE;
    cordon_grants_mark_given(menu->workspace->name, menu->refusals);
    return TRUE;
}

static gboolean grant(Menu *menu, const char *text, GError **error)
{
    return grant_rule(menu, text, FALSE, error);
}

static gboolean save(Menu *menu, const char *text, GError **error)
{
    return grant_rule(menu, text, TRUE, error);
}

/*
 * What waits for the guest is done by a cordon of its own, which Ctrl-C ends however the guest
 * stalls it. It has the terminal, unless @hushed. Returns: its status, or -1.
 */
static int run_command(const char *const *words, gboolean hushed, GError **error)
{
    g_autofree char *program = cordon_os_self_path();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(CordonOutput) output = { 0 };

    g_strv_builder_add(builder, program != NULL ? program : "cordon");
    g_strv_builder_addv(builder, (const char **)words);

    g_auto(GStrv) argv = g_strv_builder_end(builder);
    const CordonSpawn how = { .argv = (const char *const *)argv,
                              .fds = (int[]){ STDIN_FILENO, STDOUT_FILENO,
                                              hushed ? -1 : STDERR_FILENO },
                              .n_fds = 3 };
    if (!cordon_run(&how, NULL, 0, &output, error))
        return -1;
    if (hushed)
        cordon_tell("%s", output.err);
    return output.status;
}

/* Returns: whether the menu goes on as if no signal had come, as it does when it is resized. */
static gboolean take_signals(Menu *menu)
{
    gboolean resized = FALSE;

    for (int number; (number = cordon_signals_next()) != 0;) {
        resized = number == SIGWINCH;
        if (number == SIGHUP || number == SIGTERM) {
            menu->left = cordon_console_signal(menu->console, number);
            menu->done = TRUE;
        }
    }
    return resized && !menu->done;
}

static gboolean copy_pasted(Menu *menu, const char *source, const char *target, GError **error)
{
    int status =
        run_command(CORDON_STRV("copy-pasted", menu->workspace->name, source, target), TRUE, error);

    take_signals(menu);
    return status >= 0;
}

/* It goes where the prompt says that it is. */
static gboolean copy_file(Menu *menu, const char *text, GError **error)
{
    guint number = *text == '\0' ? menu->files->len == 1 : read_number(text, menu->files->len);
    g_autofree char *path =
        number > 0 ? g_strdup(menu->files->pdata[number - 1]) : cordon_pasted_path(text);

    if (path == NULL)
        return cordon_fail(error,
                           "give the number of a pasted file, or the path of one that exists");

    g_autofree char *source = cordon_pasted_locate(path, g_get_home_dir());
    g_autofree char *target = cordon_pasted_locate(path, CORDON_GUEST_HOME);
    return copy_pasted(menu, source, target, error);
}

static gboolean forward_port(Menu *menu, const char *text, GError **error)
{
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(menu->workspace->name, error);

    return workspace != NULL && cordon_forwards_change(workspace, CORDON_STRV(text), FALSE, error);
}

static char *ask(const Menu *menu, const char *question)
{
    return cordon_terminal_ask(question, CORDON_MENU_KEY, menu->console->signals);
}

/* What these print may be long, so it goes to the main screen, which scrolls. */
static gboolean look_and_run(Menu *menu, const char *command, GError **error)
{
    gboolean applies = g_str_equal(command, "apply");

    put(CLOSE_SCREEN "\n");
    int status = run_command(
        CORDON_STRV(applies ? "diff" : command, menu->workspace->name, applies ? "--stat" : NULL),
        FALSE, error);
    if (applies && status == 0 && cordon_workspace_has_changes(menu->workspace) &&
        cordon_confirm("Apply what is listed? Held files wait for review."))
        status = run_command(CORDON_STRV(command, menu->workspace->name), FALSE, error);
    take_signals(menu);
    if (!menu->done)
        g_free(ask(menu, "Press Enter for the menu. "));
    take_signals(menu);
    return status >= 0;
}

static gboolean show_changes(Menu *menu, const char *text G_GNUC_UNUSED, GError **error)
{
    return look_and_run(menu, "diff", error);
}

static gboolean apply(Menu *menu, const char *text G_GNUC_UNUSED, GError **error)
{
    return look_and_run(menu, "apply", error);
}

static gboolean review(Menu *menu, const char *text G_GNUC_UNUSED, GError **error)
{
    return look_and_run(menu, "review", error);
}

static gboolean suspend(Menu *menu, const char *text G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    menu->left = CORDON_LEFT_FOR_SHELL;
    return menu->done = TRUE;
}

static gboolean detach(Menu *menu, const char *text G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    menu->left = CORDON_LEFT_DETACHING;
    return menu->done = TRUE;
}

static gboolean end(Menu *menu, const char *text G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    /* An interactive shell ignores SIGTERM. */
    cordon_running_cancel(menu->console->running, SIGHUP);
    return menu->done = TRUE;
}

typedef struct {
    const char *word;
    char letter;
    const char *argument, *help;
    gboolean (*run)(Menu *menu, const char *text, GError **error);
} Choice;

static const Choice choices[] = {
    { "grant", 'g', "N|RULE", "grant for this run; N alone does too", grant },
    { "save", 's', "N|RULE", "grant, and save for the project", save },
    { "file", 'f', "N|PATH", "copy a file in", copy_file },
    { "port", 'p', "PORT", "forward a port to the guest", forward_port },
    { "changes", 'c', NULL, "show the changes so far", show_changes },
    { "apply", 'a', NULL, "apply them", apply },
    { "review", 'r', NULL, "review them file by file", review },
    { "suspend", 'z', NULL, "suspend; `fg` comes back", suspend },
    { "detach", 'd', NULL, "detach; `cordon attach` comes back", detach },
    { "end", 'e', NULL, "end the command; its changes are kept", end },
};

static gboolean is_offered(const Menu *menu, const Choice *choice)
{
    if (choice->run == detach)
        return menu->may_detach && cordon_running_is_at_work(menu->console->running);
    return menu->workspace->project != NULL || strchr("scar", choice->letter) == NULL;
}

static void draw_refusals(const Menu *menu, GString *screen)
{
    for (guint i = 0; i < count_refusals(menu); i++) {
        const json_t *refusal = json_array_get(menu->refusals, i);
        g_autofree char *rule = cordon_text_escape(cordon_json_string(refusal, "rule"));

        g_string_append_printf(screen, "%s  %u  %s%s\n",
                               i == 0 ? "\nRefused, the latest first:\n" : "", i + 1, rule,
                               cordon_json_bool(refusal, "granted") ? "  (granted)" : "");
    }
}

static void draw_files(const Menu *menu, GString *screen)
{
    for (guint i = 0; i < menu->files->len; i++) {
        g_autofree char *path = cordon_text_escape(menu->files->pdata[i]);

        g_string_append_printf(screen, "%s  f %u  %s\n",
                               i == 0 ? "\nPasted, and only on this machine:\n" : "", i + 1, path);
    }
}

/* The lists come last, where a short terminal still shows them. */
static void draw(const Menu *menu)
{
    g_autoptr(GString) screen = g_string_new(OPEN_SCREEN);

    g_string_append_printf(screen, "cordon menu for %s\n\n", menu->workspace->name);
    for (gsize i = 0; i < G_N_ELEMENTS(choices); i++) {
        const Choice *choice = &choices[i];

        if (is_offered(menu, choice))
            g_string_append_printf(screen, "  %c %-7s %s\n", choice->letter,
                                   choice->argument ? choice->argument : "", choice->help);
    }
    g_string_append(screen, "  Enter     go back; Ctrl-] goes back and sends that key\n");
    draw_refusals(menu, screen);
    draw_files(menu, screen);
    g_string_append_printf(screen, "\n%s", menu->news->str);
    put(screen->str);
}

static gboolean choose(Menu *menu, const char *line, GError **error)
{
    gsize length = strspn(line, G_CSET_a_2_z G_CSET_A_2_Z);
    g_autofree char *word = g_ascii_strdown(line, (gssize)length);
    const char *text = line + length + strspn(line + length, " ");

    if (length == 0 && line[strspn(line, G_CSET_DIGITS)] == '\0')
        return grant(menu, line, error);
    for (gsize i = 0; i < G_N_ELEMENTS(choices); i++) {
        const Choice *choice = &choices[i];
        gboolean is_named =
            g_str_equal(word, choice->word) || (length == 1 && *word == choice->letter);

        if (is_named && is_offered(menu, choice) && (choice->argument != NULL || *text == '\0'))
            return choice->run(menu, text, error);
    }
    return cordon_fail(error, "that is none of these; type a letter or a number, then Enter");
}

static void take_turn(Menu *menu)
{
    g_autoptr(GError) error = NULL;

    draw(menu);
    g_string_truncate(menu->news, 0);

    g_autofree char *line = ask(menu, "cordon> ");
    if (line == NULL) {
        menu->done = !take_signals(menu);
    } else if (strchr(line, CORDON_MENU_KEY) != NULL) {
        cordon_keyboard_type(&menu->console->keyboard, &(char){ CORDON_MENU_KEY }, 1);
        menu->done = TRUE;
    } else if (g_strv_contains(CORDON_STRV("", "q"), g_strstrip(line))) {
        menu->done = TRUE;
    } else if (!choose(menu, line, &error)) {
        cordon_tell("%s", error->message);
    }
}

CordonLeft cordon_host_menu(const CordonSession *session, CordonConsole *console,
                            gboolean may_detach)
{
    const CordonWorkspace *workspace = cordon_session_workspace(session);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) refusals = cordon_grants_wanted(workspace->name, &error);
    g_autoptr(GPtrArray) files =
        cordon_pasted_files(&console->keyboard.keys.pastes, workspace->project);
    g_autoptr(GString) news = g_string_new(NULL);
    Menu menu = { workspace, console, may_detach, refusals, files, news };
    const CordonListener listener = { hear, &menu, -1 }, *before = cordon_listener();

    cordon_listen(&listener);
    if (error != NULL)
        cordon_tell("%s", error->message);
    while (!menu.done)
        take_turn(&menu);
    cordon_listen(before);
    put(CLOSE_SCREEN);
    return menu.left;
}
