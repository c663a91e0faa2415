#include "cli/command.h"

#include "base/error.h"
#include "base/text.h"
#include "discover/project.h"
#include "policy/environment.h"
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

static void show_lines(const CordonPolicy *policy)
{
    g_autoptr(json_t) lines = cordon_policy_describe_environment(policy);

    for (gsize i = 0; i < json_array_size(lines); i++)
        fprintf(stderr, "  %s\n", json_string_value(json_array_get(lines, i)));
}

static gboolean has_line(const json_t *lines, const json_t *line)
{
    for (gsize i = 0; i < json_array_size(lines); i++) {
        if (json_equal(json_array_get(lines, i), line))
            return TRUE;
    }
    return FALSE;
}

/* Trust in devcontainer.json outlasts the cordon.yaml that overrules a part of it today. */
static void show_overruled(const CordonPolicy *policy, const json_t *alone)
{
    g_autoptr(json_t) shown = cordon_policy_describe_environment(policy);
    guint count = 0;

    for (gsize i = 0; i < json_array_size(alone); i++) {
        if (has_line(shown, json_array_get(alone, i)))
            continue;
        if (count++ == 0)
            cordon_say("and whenever cordon.yaml is gone or not trusted:");
        fprintf(stderr, "  %s\n", json_string_value(json_array_get(alone, i)));
    }
}

static gboolean trust_file(CordonProjectFile *file, gboolean ask, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_project_file_try(file, NULL, error);
    g_autofree char *name = g_path_get_basename(file->settings->file);

    if (!policy)
        return FALSE;
    cordon_say("%s asks for:", file->settings->file);
    show(file->settings, 2);
    show_lines(policy);
    for (guint i = 0; i < policy->notices->len; i++)
        cordon_say("%s", (const char *)policy->notices->pdata[i]);
    if (ask && !file->trusted && !cordon_confirm("Trust it?"))
        return cordon_fail(error, "%s stays untrusted", name);
    if (!cordon_trust_grant(file, error))
        return FALSE;
    cordon_say("%s is trusted until it%s changes", name,
               file->dockerfile ? " or its Dockerfile" : "");
    return TRUE;
}

/* @word is a path in the project, or the name of a folder in .devcontainer. */
static char *choose_devcontainer(const CordonProjectFile *file, char **paths, const char *word,
                                 GError **error)
{
    g_autofree char *list = g_strjoinv(", ", paths), *shown = cordon_text_escape(list);
    char *usual = word ? NULL : cordon_trust_choose_devcontainer(file);

    if (usual || g_strcmp0(word, CORDON_DEVCONTAINER_NONE) == 0)
        return usual ? usual : g_strdup(word);
    for (; word && *paths; paths++) {
        g_autofree char *named = g_strdup_printf(".devcontainer/%s/devcontainer.json", word);
        g_autofree char *path = cordon_build_path(file->project, word, NULL);

        if (g_str_equal(*paths, named) || g_strcmp0(*paths, path) == 0)
            return g_strdup(*paths);
    }
    if (*list)
        cordon_fail(error, "choose one with `cordon trust --devcontainer PATH`, of: %s", shown);
    else
        cordon_fail(error, "this project has no devcontainer.json");
    return NULL;
}

static gboolean trust_devcontainer(CordonProjectFile *file, char **paths, const char *word,
                                   gboolean ask, GError **error)
{
    g_autofree char *path = choose_devcontainer(file, paths, word, error);

    if (g_strcmp0(path, CORDON_DEVCONTAINER_NONE) == 0) {
        cordon_say("no devcontainer.json is used; --devcontainer PATH chooses one");
        return cordon_trust_grant_devcontainer(file, NULL, error);
    }

    g_autoptr(CordonDevcontainer) read =
        path ? cordon_devcontainer_read(file->project, path, error) : NULL;
    g_autoptr(json_t) alone = read ? cordon_trust_describe_alone(file->project, read, error) : NULL;
    g_autoptr(CordonPolicy) policy =
        alone ? cordon_project_file_try(file, g_steal_pointer(&read), error) : NULL;
    if (!policy)
        return FALSE;

    const CordonDevcontainer *found = policy->devcontainer;
    g_autofree char *name = cordon_text_escape(path);
    g_autofree char *reach = g_strjoinv(", ", (char **)policy->prepare.allow->pdata);
    cordon_say("%s asks for:", name);
    show_lines(policy);
    if (found->creates && *reach)
        cordon_say("its create commands may reach %s", reach);
    show_overruled(policy, alone);
    if (ask && !cordon_trust_covers(file, found) && !cordon_confirm("Trust it?"))
        return cordon_fail(error, "%s stays untrusted; --devcontainer none stops the reminders",
                           name);
    if (!cordon_trust_grant_devcontainer(file, found, error))
        return FALSE;
    cordon_say("%s is trusted until it, its Dockerfile or a local feature changes", name);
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

static gboolean check_choice(const CordonProjectFile *file, char **paths, const char *word,
                             GError **error)
{
    g_autofree char *path = word ? choose_devcontainer(file, paths, word, error) : NULL;

    return !word || path;
}

static gboolean trust(const char *root, const char *choice, gboolean yes, GError **error)
{
    g_autoptr(CordonProjectFile) file = cordon_project_file_read(root, error);
    g_autoptr(CordonProject) project = file ? cordon_project_open(root, error) : NULL;
    g_auto(GStrv) paths = cordon_devcontainer_list(root);
    g_autoptr(GError) failure = NULL;
    gboolean ask = !yes && isatty(STDIN_FILENO);

    if (!project || !check_choice(file, paths, choice, error) ||
        (file->settings && !trust_file(file, ask, error)) ||
        (project->unfollowed && !follow_repository(project, yes, error)))
        return FALSE;

    gboolean done = file->settings || project->unfollowed;
    if (!paths[0] && !choice)
        return done ||
               cordon_fail(
                   error,
                   "%s has no cordon.yaml or devcontainer.json, so there is nothing to trust",
                   root);
    if (!done || choice)
        return trust_devcontainer(file, paths, choice, ask, error);
    /* The project may have its devcontainer.json only for other tools. */
    if (!trust_devcontainer(file, paths, NULL, ask, &failure))
        cordon_say("devcontainer.json is not used: %s", failure->message);
    return TRUE;
}

static int run(const CordonArgs *args, GError **error)
{
    g_autofree char *root = cordon_project_find_root(NULL, error);

    if (root && !cordon_args_has(args, "revoke"))
        trust(root, cordon_args_value(args, "devcontainer"), cordon_args_has(args, "yes"), error);
    else if (root && cordon_trust_revoke(root, error))
        cordon_say("%s/cordon.yaml is not trusted, nor is any devcontainer.json", root);
    return 0;
}

const CordonCommand cordon_command_trust = {
    .name = "trust",
    .usage = "[--yes] [--devcontainer PATH] [--revoke]",
    .summary = "Accept the project's cordon.yaml and devcontainer.json",
    .description =
        "Until you trust it, a project's cordon.yaml can only hide files, deny hosts and\n"
        "lower budgets. This command shows what the file asks for and, on a terminal, asks\n"
        "you. Any change to the file ends the trust.\n"
        "\n"
        "A devcontainer.json has no effect until it is trusted in the same way, together with\n"
        "its Dockerfile and local features.\n"
        "\n"
        "If the project's .git leads to another folder, it also asks whether to follow it.",
    .examples = "cordon trust\ncordon trust --revoke",
    .options =
        (const CordonOption[]){
            { "yes", 'y', NULL, "Do not ask" },
            { "devcontainer", 0, "PATH", "Use this devcontainer.json of several, or none" },
            { "revoke", 0, NULL, "Stop trusting the files" },
            { 0 },
        },
    .run = run,
};
