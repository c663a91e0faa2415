#include <stdio.h>

#include "agent/agent.h"
#include "agent/comfort.h"
#include "base/json.h"
#include "cli/command.h"
#include "discover/project.h"
#include "image/library.h"
#include "policy/environment.h"
#include "policy/trust.h"
#include "print/print.h"
#include "project/hide.h"
#include "project/plan.h"

static const CordonOption options[] = {
    { "all", 0, NULL, "Name every file that goes in, and every one that does not" },
    { "json", 0, NULL, "Print the whole plan as JSON" },
    { NULL },
};

/* @about is what there is to say about the agent, if one is named. */
static CordonPolicy *load_policy(const CordonArgs *args, const char *root, char **about,
                                 GError **error)
{
    if (args->n_words == 0)
        return cordon_policy_load(args->flags, root, NULL, error);

    g_autoptr(CordonProfile) profile = cordon_profile_load(args->words[0], error);
    const CordonAccess *access = NULL;
    g_autoptr(CordonPolicy) policy =
        profile ? cordon_agent_policy(profile, args->flags, root, &access, error) : NULL;
    g_autoptr(CordonKit) kit = policy ? cordon_comfort_pack(profile, access, policy, error) : NULL;

    if (kit == NULL)
        return NULL;
    g_autofree char *agent = cordon_agent_plan_text(profile, access, policy);
    g_autofree char *set_up = cordon_comfort_plan_text(kit);
    *about = g_strconcat(agent, set_up, NULL);
    return g_steal_pointer(&policy);
}

/* Returns: lines on what a devcontainer.json that was skipped would do once trusted. */
static json_t *describe_skipped(const CordonPolicy *policy)
{
    if (policy->devcontainer || policy->untrusted)
        return json_array();

    g_autoptr(GError) error = NULL;
    g_autoptr(CordonProjectFile) file = cordon_project_file_read(policy->project, NULL);
    g_autofree char *path = file ? cordon_trust_choose_devcontainer(file) : NULL;
    if (!path || g_str_equal(path, CORDON_DEVCONTAINER_NONE))
        return json_array();

    CordonDevcontainer *found = cordon_devcontainer_read(policy->project, path, &error);
    g_autoptr(CordonPolicy) trusted = found ? cordon_project_file_try(file, found, &error) : NULL;
    return trusted ? cordon_policy_describe_environment(trusted)
                   : json_pack("[o]", cordon_json_from_bytes(error->message));
}

/* The rest of the plan holds once the image is there, so this is no error. */
static void warn_of_image(const CordonPolicy *policy)
{
    g_autoptr(GError) error = NULL;

    if (policy->image == NULL || g_str_equal(policy->image, CORDON_IMAGE_DEFAULT))
        return;

    g_autoptr(CordonImage) image =
        cordon_image_load(policy->image, cordon_policy_arch(policy), &error);
    if (image == NULL)
        cordon_say("a run would not start: %s", error->message);
}

static int run(const CordonArgs *args, GError **error)
{
    g_autofree char *root = cordon_project_find_root(NULL, error);
    g_autofree char *agent = NULL;
    g_autoptr(CordonPolicy) policy = root ? load_policy(args, root, &agent, error) : NULL;
    g_autoptr(CordonContents) contents = policy ? cordon_contents_new(root, policy, error) : NULL;

    if (contents == NULL || !cordon_hide_check_contents(policy, contents, error))
        return -1;
    g_autoptr(GPtrArray) notices = cordon_contents_notices(contents);
    g_autoptr(json_t) skipped = describe_skipped(policy);
    gboolean has_files = contents->project->entries->len > 1 || policy->ro->len > 0;

    g_ptr_array_extend(notices, policy->notices, NULL, NULL);
    for (guint i = 0; i < notices->len; i++)
        cordon_say("%s", (const char *)notices->pdata[i]);
    warn_of_image(policy);
    if (cordon_args_has(args, "json")) {
        g_autoptr(json_t) plan = cordon_contents_plan_json(contents);

        json_object_update_new(plan, cordon_policy_plan_json(policy, has_files));
        json_object_set(plan, "environment_once_trusted", skipped);
        if (agent)
            json_object_set_new(plan, "agent", cordon_json_from_bytes(agent));
        cordon_json_print(plan);
        return 0;
    }
    g_autofree char *files = cordon_contents_plan_text(contents, cordon_args_has(args, "all"));
    g_autofree char *grants = cordon_policy_plan_text(policy, has_files);

    printf("%s%s%s", files, grants, agent ? agent : "");
    for (gsize i = 0; i < json_array_size(skipped); i++)
        printf("%s  %s\n", i == 0 ? "Once devcontainer.json is trusted:\n" : "",
               json_string_value(json_array_get(skipped, i)));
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
    .max_words = 1,
    .run = run,
};
