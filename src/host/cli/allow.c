/* cordon allow */
#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "client/grants.h"
#include "discover/project.h"
#include "policy/presets.h"
#include "policy/saved.h"
#include "print/print.h"

#include <stdio.h>

static const CordonOption options[] = {
    { "save", 0, NULL, "Keep the rules for this project's later runs too" },
    { "deny", 0, "RULE", "Refuse what this rule matches, whatever grants it; repeatable" },
    { "forget", 0, "RULE", "Drop a saved rule; repeatable" },
    { NULL },
};

static gboolean list_saved(const char *project, GError **error)
{
    g_autoptr(json_t) saved = cordon_saved_load(project, error);
    const char *const kinds[] = { "allow", "deny" };
    const json_t *rule;
    gsize i, count = 0;

    for (gsize kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        json_array_foreach (json_object_get(saved, kinds[kind]), i, rule) {
            printf("%-5s  %s\n", kinds[kind], json_string_value(rule));
            count++;
        }
    }
    if (saved != NULL && count == 0)
        cordon_say("no rule is saved for this project; `cordon allow --save RULE` keeps one");
    return saved != NULL;
}

static gboolean forget(const char *project, char **rules, GError **error)
{
    for (; *rules != NULL; rules++) {
        if (!cordon_saved_forget(project, *rules, error))
            return FALSE;
        cordon_say("this project's later runs go without %s", *rules);
    }
    return TRUE;
}

/* No name has a dot, an @ or a colon, and nearly every rule has one. */
static gboolean starts_with_name(const CordonArgs *args)
{
    if (args->n_words == 0)
        return FALSE;

    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(args->words[0], NULL);
    return workspace != NULL || (args->n_words > !cordon_args_has(args, "deny") &&
                                 cordon_workspace_check_name("name", args->words[0], NULL) &&
                                 cordon_preset_check_spelling(args->words[0], NULL));
}

static gboolean grant(const CordonWorkspace *workspace, const CordonGrants *grants, gboolean save,
                      GError **error)
{
    if (save && !cordon_grants_save(workspace->project, grants, error))
        return FALSE;
    if (!save || cordon_workspace_state(workspace) == CORDON_WORKSPACE_RUNNING)
        return cordon_grants_add(workspace, grants, error);
    if (workspace->lasting && *grants->allow != NULL)
        cordon_say("%s itself is stopped; to grant it that, run this again once it has started",
                   workspace->name);
    return TRUE;
}

static gboolean grant_in(const char *project, const CordonGrants *grants, gboolean save,
                         GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(CordonWorkspace) workspace = cordon_grants_find_running(project, &failure);

    if (workspace != NULL)
        return grant(workspace, grants, save, error);
    if (save && cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND)
        return cordon_grants_save(project, grants, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static gboolean allow(const CordonArgs *args, GError **error)
{
    g_auto(GStrv) deny = cordon_args_values(args, "deny");
    g_auto(GStrv) unwanted = cordon_args_values(args, "forget");
    gboolean named = starts_with_name(args), save = cordon_args_has(args, "save");
    const CordonGrants grants = { args->words + named, (const char *const *)deny };
    gboolean has_rules = *grants.allow != NULL || *deny != NULL;

    if (*unwanted != NULL && (has_rules || named || save))
        return cordon_fail(error, "--forget stands alone; run it in the project");
    if (!has_rules && (named || save))
        return cordon_fail(error, "a rule is missing, as in `cordon allow docs.example.com`");
    if (!named && *grants.allow != NULL && !cordon_preset_check_spelling(*grants.allow, error))
        return FALSE;
    if (named) {
        g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(args->words[0], error);

        return workspace != NULL && grant(workspace, &grants, save, error);
    }

    g_autofree char *project = cordon_project_find_root(NULL, error);
    if (project == NULL)
        return FALSE;
    if (has_rules)
        return grant_in(project, &grants, save, error);
    return *unwanted != NULL ? forget(project, unwanted, error) : list_saved(project, error);
}

static int run(const CordonArgs *args, GError **error)
{
    return allow(args, error) ? 0 : -1;
}

const CordonCommand cordon_command_allow = {
    .name = "allow",
    .usage = "[NAME] [RULE...] [--deny RULE]... [--save] | --forget RULE",
    .summary = "Grant a running workspace, or a project, more of the network",
    .description =
        "RULE takes every form of --allow. It holds from the guest's next connection\n"
        "or request until the run ends or the workspace is removed. NAME may be left out\n"
        "if the project has one running workspace. Each refusal in `cordon log` comes\n"
        "with the line that would grant it.\n\n"
        "With --save the project's later runs get the rule too, and nothing need be\n"
        "running. Without a rule, the saved ones are listed.",
    .examples = "cordon allow docs.example.com\n"
                "cordon allow --save @npm\n"
                "cordon allow brisk-otter 'POST api.example.com/v1/search'\n"
                "cordon allow --save --deny telemetry.example.com",
    .options = options,
    .max_words = G_MAXUINT,
    .run = run,
};
