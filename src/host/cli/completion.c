/*
 * Shell completion. Each shell's script is a few lines that ask `cordon complete`, so the
 * candidates always match the installed commands and the workspaces that exist.
 */
#include <stdio.h>

#include "base/dirs.h"
#include "base/error.h"
#include "cli/command.h"
#include "store/workspace.h"

static void offer_options(const CordonOption *option)
{
    for (; option && option->name; option++)
        printf("--%s\t%s\n", option->name, option->help);
}

static void offer_commands(const CordonMenu *menu)
{
    g_autoptr(GPtrArray) all = cordon_menu_list(menu);

    for (guint i = 0; i < all->len; i++) {
        const CordonCommand *command = all->pdata[i];
        printf("%s\t%s\n", command->name, command->summary);
    }
}

static void offer_workspaces(void)
{
    g_autoptr(GPtrArray) all = cordon_workspace_list(NULL);

    for (guint i = 0; i < all->len; i++) {
        const CordonWorkspace *workspace = all->pdata[i];
        printf("%s\tworkspace\n", workspace->name);
    }
}

/* The last word is the one being typed. No output leaves the shell to offer file names. */
static int complete(const CordonArgs *args, GError **error G_GNUC_UNUSED)
{
    guint count = args->rest ? g_strv_length((char **)args->rest) : 0;

    if (count <= 1 || (count == 2 && g_str_equal(args->rest[0], "help"))) {
        offer_commands(args->menu);
        return 0;
    }
    const CordonCommand *command = cordon_menu_find(args->menu, args->rest[0], NULL);
    for (guint i = 1; i + 1 < count; i++)
        if (g_str_equal(args->rest[i], "--"))
            return 0;
    if (command && args->rest[count - 1][0] == '-') {
        offer_options(command->options);
        offer_options(command->settings);
    } else if (command && count == 2 &&
               g_str_has_prefix(command->usage + (command->usage[0] == '['), "NAME")) {
        offer_workspaces();
    }
    return 0;
}

static int print_script(const CordonArgs *args, GError **error)
{
    g_autofree char *name = g_strconcat("completion/cordon.", args->words[0], NULL);
    g_autofree char *path = cordon_data_path(name);
    g_autofree char *script = NULL;

    if (!g_file_get_contents(path, &script, NULL, NULL)) {
        cordon_fail(error, "no completion for \"%s\"; choose bash, zsh or fish", args->words[0]);
        return -1;
    }
    fputs(script, stdout);
    return 0;
}

const CordonCommand cordon_command_completion = {
    .name = "completion",
    .usage = "bash|zsh|fish",
    .summary = "Print a shell's completion script",
    .description = "Prints a shell's completion script. `make install` installs all three.",
    .examples = "source <(cordon completion bash)",
    .min_words = 1,
    .max_words = 1,
    .run = print_script,
};

const CordonCommand cordon_command_complete = {
    .name = "complete",
    .usage = "-- WORDS...",
    .summary = "List what could come next",
    .takes_rest = TRUE,
    .run = complete,
};
