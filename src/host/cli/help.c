#include <stdio.h>

#include "cli/command.h"

char *cordon_option_form(const CordonOption *option)
{
    GString *form = g_string_new(NULL);

    if (option->letter)
        g_string_append_printf(form, "-%c, ", option->letter);
    g_string_append_printf(form, "--%s", option->name);
    if (cordon_option_is_optional(option))
        g_string_append_printf(form, "[=%s", option->argument + 1);
    else if (option->argument)
        g_string_append_printf(form, " %s", option->argument);
    return g_string_free(form, FALSE);
}

static void print_options(const char *heading, const CordonOption *option)
{
    if (option)
        printf("\n%s:\n", heading);
    for (; option && option->name; option++) {
        g_autofree char *form = cordon_option_form(option);
        printf("  %-28s  %s\n", form, option->help);
    }
}

static void print_overview(void)
{
    puts("cordon runs coding agents, or any command, in disposable virtual machines.\n\n"
         "Usage: cordon COMMAND [OPTIONS]\n\nCommands:");
    for (const CordonCommand *const *command = cordon_commands; *command; command++)
        if (!(*command)->hidden)
            printf("  %-10s  %s\n", (*command)->name, (*command)->summary);
    puts("\nExamples:\n  cordon claude\n  cordon run --allow @npm -- npm test\n\n"
         "`cordon COMMAND --help` says more; `cordon --version` prints the version.");
}

void cordon_command_help(const CordonCommand *command)
{
    if (!command) {
        print_overview();
        return;
    }
    printf("Usage: cordon %s %s\n\n%s\n", command->name, command->usage,
           command->description ? command->description : command->summary);
    print_options("Options", command->options);
    print_options("Settings (also keys of config.yaml and cordon.yaml)", command->settings);

    g_auto(GStrv) examples = g_strsplit(command->examples ? command->examples : "", "\n", -1);
    puts("\nExamples:");
    for (char **line = examples; *line; line++)
        if (**line)
            printf("  %s\n", *line);
}

static int run(const CordonArgs *args, GError **error)
{
    const CordonCommand *command = NULL;

    if (args->n_words > 0 && !(command = cordon_command_find(args->words[0], error)))
        return -1;
    cordon_command_help(command);
    return 0;
}

const CordonCommand cordon_command_help_topic = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "List the commands, or explain one",
    .examples = "cordon help run",
    .max_words = 1,
    .run = run,
};
