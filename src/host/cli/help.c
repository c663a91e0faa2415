#include "cli/help.h"

#include <stdio.h>

static void print_options(const char *heading, const CordonOption *option)
{
    if (option)
        printf("\n%s:\n", heading);
    for (; option && option->name; option++) {
        g_autofree char *form = cordon_option_form(option);
        printf("  %-28s  %s\n", form, option->help);
    }
}

void cordon_help_overview(const CordonMenu *menu)
{
    puts("cordon runs coding agents, or any command, in disposable virtual machines.\n\n"
         "Usage: cordon COMMAND [OPTIONS]");
    for (const CordonCommandGroup *group = menu->groups; group->title; group++) {
        printf("\n%s:\n", group->title);
        for (const CordonCommand *const *command = group->commands; *command; command++)
            printf("  %-10s  %s\n", (*command)->name, (*command)->summary);
    }
    puts("\nExamples:\n  cordon claude\n  cordon run --allow @npm -- npm test\n\n"
         "`cordon COMMAND --help` says more; `cordon --version` prints the version.");
}

void cordon_help_command(const CordonCommand *command)
{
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
    if (args->n_words == 0) {
        cordon_help_overview(args->menu);
        return 0;
    }
    const CordonCommand *command = cordon_menu_find(args->menu, args->words[0], error);
    if (!command)
        return -1;
    cordon_help_command(command);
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
