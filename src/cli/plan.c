#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "project/plan.h"

static const CordonOption options[] = {
    { "all", 0, NULL, "Name every file that goes in, and every one that does not" },
    { "json", 0, NULL, "Print the whole plan as JSON" },
    { NULL },
};

static int run(const CordonArgs *args, GError **error)
{
    g_autofree char *root = cordon_project_find_root(NULL, error);
    g_autoptr(CordonPolicy) policy =
        root ? cordon_policy_load(args->flags, root, NULL, error) : NULL;
    g_autoptr(CordonContents) contents = policy ? cordon_contents_new(root, policy, error) : NULL;
    g_autoptr(CordonGlobs) credentials = contents ? cordon_credentials_load(error) : NULL;

    if (credentials == NULL)
        return -1;
    g_autoptr(GPtrArray) notices = cordon_contents_notices(contents);
    gboolean has_files = contents->project->entries->len > 1 || policy->ro->len > 0;

    g_ptr_array_extend(notices, policy->notices, NULL, NULL);
    for (guint i = 0; i < notices->len; i++)
        cordon_say("%s", (const char *)notices->pdata[i]);
    if (cordon_args_has(args, "json")) {
        g_autoptr(json_t) plan = cordon_contents_plan_json(contents, credentials);

        json_object_update_new(plan, cordon_policy_plan_json(policy, has_files));
        cordon_json_print(plan);
        return 0;
    }
    g_autofree char *files =
        cordon_contents_plan_text(contents, credentials, cordon_args_has(args, "all"));
    g_autofree char *grants = cordon_policy_plan_text(policy, has_files);

    printf("%s%s", files, grants);
    return 0;
}

const CordonCommand cordon_command_plan = {
    .name = "plan",
    .usage = "[AGENT] [OPTIONS]",
    .summary = "Show what a run could read and reach",
    .description =
        "Takes the options of a run, and shows which files would go in, which would stay\n"
        "out and why, and which hosts and secrets would be granted. Starts nothing.",
    .examples = "cordon plan\n"
                "cordon plan --include .env --hide 'customers/' --all\n"
                "cordon plan claude --json",
    .options = options,
    .settings = cordon_policy_options,
    .run = run,
};
