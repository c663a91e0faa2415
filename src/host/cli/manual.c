/* Writes the man pages from the command table, so that they cannot drift from --help. */
#include "base/error.h"
#include "cli/command.h"

static void add_text(GString *page, const char *text)
{
    for (const char *at = text; *at; at++) {
        gboolean starts_line = page->str[page->len - 1] == '\n';

        if (starts_line && (*at == '.' || *at == '\''))
            g_string_append(page, "\\&");
        if (starts_line && *at == '\n')
            g_string_append(page, ".sp\n");
        else if (*at == '\\')
            g_string_append(page, "\\e");
        else if (*at == '-')
            g_string_append(page, "\\-");
        else
            g_string_append_c(page, *at);
    }
    if (page->str[page->len - 1] != '\n')
        g_string_append_c(page, '\n');
}

static void add_item(GString *page, const char *term, const char *text)
{
    g_string_append(page, ".TP\n.B\n");
    add_text(page, term);
    add_text(page, text);
}

static void add_options(GString *page, const char *heading, const CordonOption *option)
{
    if (option)
        g_string_append_printf(page, ".SH %s\n", heading);
    for (; option && option->name; option++) {
        g_autofree char *form = cordon_option_form(option);
        add_item(page, form, option->help);
    }
}

static GString *start_page(const char *name, const char *summary, const char *usage)
{
    g_autofree char *title = g_ascii_strup(name, -1);
    GString *page = g_string_new(NULL);

    g_string_printf(page, ".TH %s 1 \"\" \"cordon " CORDON_VERSION "\"\n.SH NAME\n%s \\- ", title,
                    name);
    add_text(page, summary);
    g_string_append(page, ".SH SYNOPSIS\n.B cordon\n");
    add_text(page, usage);
    g_string_append(page, ".SH DESCRIPTION\n");
    return page;
}

static gboolean save(const char *folder, const char *name, const GString *page, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.1", folder, name);

    return g_file_set_contents(path, page->str, (gssize)page->len, error);
}

static gboolean write_command(const char *folder, const CordonCommand *command, GError **error)
{
    g_autofree char *name = g_strconcat("cordon-", command->name, NULL);
    g_autofree char *usage = g_strconcat(command->name, " ", command->usage, NULL);
    g_autoptr(GString) page = start_page(name, command->summary, usage);

    add_text(page, command->description ? command->description : command->summary);
    add_options(page, "OPTIONS", command->options);
    add_options(page, "SETTINGS", command->settings);
    g_string_append(page, ".SH EXAMPLES\n.nf\n");
    add_text(page, command->examples);
    g_string_append(page, ".fi\n.SH SEE ALSO\n.BR cordon (1)\n");
    return save(folder, name, page, error);
}

static gboolean write_overview(const char *folder, const CordonMenu *menu, GError **error)
{
    g_autoptr(GString) page = start_page(
        "cordon", "run coding agents in disposable virtual machines", "COMMAND [OPTIONS]");

    add_text(page, "The agent gets a kernel of its own, a copy of the project, only the hosts it\n"
                   "was granted and no real credentials. Its changes reach the host only after\n"
                   "review. Each command has a page of its own, such as cordon-run(1).");
    g_string_append(page, ".SH COMMANDS\n");
    for (const CordonCommandGroup *group = menu->groups; group->title; group++) {
        g_string_append_printf(page, ".SS %s\n", group->title);
        for (const CordonCommand *const *command = group->commands; *command; command++)
            add_item(page, (*command)->name, (*command)->summary);
    }
    g_string_append(page, ".SH EXIT STATUS\nThe command's own, 128+N for signal N, or:\n");
    add_item(page, "124", "A budget or the time ran out.");
    add_item(page, "125", "cordon failed.");
    add_item(page, "126", "The command is not executable.");
    add_item(page, "127", "The command was not found.");
    g_string_append(page, ".SH ENVIRONMENT\n");
    add_item(page, "CORDON_HOST", "Names this host among those that share a home folder.");
    add_item(page, "CORDON_HOME", "Holds all of cordon's files, in place of the XDG folders.");
    add_item(page, "NO_COLOR", "Turns colour off.");
    g_string_append(page, ".SH FILES\n");
    add_item(page, "~/.config/cordon/config.yaml", "The user's settings.");
    add_item(page, "cordon.yaml", "A project's settings; see cordon-trust(1).");
    return save(folder, "cordon", page, error);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(GPtrArray) commands = cordon_menu_list(args->menu);

    for (guint i = 0; i < commands->len; i++)
        if (!write_command(args->words[0], commands->pdata[i], error))
            return -1;
    return write_overview(args->words[0], args->menu, error) ? 0 : -1;
}

const CordonCommand cordon_command_manual = {
    .name = "manual",
    .usage = "FOLDER",
    .summary = "Write the man pages",
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
