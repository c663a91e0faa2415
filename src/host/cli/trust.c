#include "cli/command.h"

#include "base/error.h"
#include "base/text.h"
#include "discover/project.h"
#include "policy/trust.h"
#include "print/print.h"

#include <stdio.h>
#include <unistd.h>

/* Shows the settings as parsed: comments and layout could make the file's text read otherwise. */
static void show(const CordonYaml *node, int indent)
{
    for (guint i = 0; i < node->items->len; i++) {
        const CordonYaml *item = node->items->pdata[i];
        g_autofree char *key = cordon_text_escape(item->key ? item->key->text : "");
        g_autofree char *text = cordon_text_escape(item->text ? item->text : "");

        fprintf(stderr, "%*s%s%s%s%s\n", indent, "", key, item->key ? ":" : "-", *text ? " " : "",
                text);
        show(item, indent + 2);
    }
}

static gboolean trust_file(const CordonProjectFile *file, gboolean ask, GError **error)
{
    g_auto(GStrv) notices = cordon_project_file_check(file, error);
    g_autofree char *name = g_path_get_basename(file->settings->file);

    if (!notices)
        return FALSE;
    cordon_say("%s asks for:", file->settings->file);
    show(file->settings, 2);
    for (gsize i = 0; notices[i]; i++)
        cordon_say("%s", notices[i]);
    if (ask && !file->trusted && !cordon_confirm("Trust it?"))
        return cordon_fail(error, "%s stays untrusted", name);
    if (!cordon_trust_grant(file, error))
        return FALSE;
    cordon_say("%s is trusted until it changes", name);
    return TRUE;
}

/* This opens another folder to the guest, so typing the command is not consent enough. */
static gboolean follow_repository(const CordonProject *project, gboolean yes, GError **error)
{
    g_autofree char *where = cordon_text_escape(project->unfollowed);

    if (!yes &&
        !cordon_confirm("This project's .git leads to %s. Show guests that history?", where))
        return cordon_fail(error, "the repository at %s is not followed; --yes follows it", where);
    if (!cordon_project_follow(project, error))
        return FALSE;
    cordon_say("the repository at %s is followed", where);
    return TRUE;
}

static gboolean trust(const char *root, gboolean yes, GError **error)
{
    g_autoptr(CordonProjectFile) file = cordon_project_file_read(root, error);
    g_autoptr(CordonProject) project = file ? cordon_project_open(root, error) : NULL;

    if (!project)
        return FALSE;
    if (!file->settings && !project->unfollowed)
        return cordon_fail(error, "%s has no cordon.yaml, so there is nothing to trust", root);
    return (!file->settings || trust_file(file, !yes && isatty(STDIN_FILENO), error)) &&
           (!project->unfollowed || follow_repository(project, yes, error));
}

static int run(const CordonArgs *args, GError **error)
{
    g_autofree char *root = cordon_project_find_root(NULL, error);

    if (root && !cordon_args_has(args, "revoke"))
        trust(root, cordon_args_has(args, "yes"), error);
    else if (root && cordon_trust_revoke(root, error))
        cordon_say("%s/cordon.yaml is not trusted", root);
    return 0;
}

const CordonCommand cordon_command_trust = {
    .name = "trust",
    .usage = "[--yes] [--revoke]",
    .summary = "Accept the project's cordon.yaml as it is now",
    .description =
        "Until you trust it, a project's cordon.yaml can only hide files, deny hosts and\n"
        "lower budgets. This command shows what the file asks for and, on a terminal, asks\n"
        "you. Any change to the file ends the trust.\n"
        "\n"
        "If the project's .git leads to another folder, it also asks whether to follow it.",
    .examples = "cordon trust\ncordon trust --revoke",
    .options =
        (const CordonOption[]){
            { "yes", 'y', NULL, "Do not ask" },
            { "revoke", 0, NULL, "Stop trusting the file" },
            { 0 },
        },
    .run = run,
};
