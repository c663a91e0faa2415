/* cordon claude, codex and the rest: `run` with a profile. */
#include "agent/agent.h"

#include "agent/comfort.h"
#include "agent/install.h"
#include "agent/login.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/resume.h"
#include "cli/run.h"
#include "client/continue.h"
#include "client/load-policy.h"
#include "discover/project.h"
#include "project/hide.h"

static const CordonOption options[] = {
    { "detach", 0, NULL, "Run in the background, for `cordon attach`" },
    { "resume", 0, "[ID]", "Take up an earlier conversation; without an ID, choose from a list" },
    { NULL },
};

typedef struct {
    CordonKit *kit;
    CordonLogin *login; /* or NULL */
} Agent;

static gboolean furnish_home(CordonSession *session, gpointer data, GError **error)
{
    const Agent *agent = data;

    if (!cordon_comfort_copy(agent->kit, session, error))
        return FALSE;

    return agent->login == NULL || cordon_login_hand_over(agent->login, session, error);
}

/* Of cordon's own options the record has the policy, which leaves out the values of -e. */
static GStrv as_typed(const CordonArgs *args, const CordonPolicy *policy)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    g_strv_builder_add_many(words, "cordon", args->name, policy->continue_run ? "--continue" : NULL,
                            NULL);
    if (args->rest != NULL && args->rest[0] != NULL) {
        g_strv_builder_add(words, "--");
        g_strv_builder_addv(words, (const char **)args->rest);
    }
    return g_strv_builder_end(words);
}

static int run_profile(const CordonArgs *args, const char *session, const CordonProfile *profile,
                       const CordonAccess *access, const CordonPolicy *policy, CordonKit *kit,
                       GError **error)
{
    gboolean uses_login = access != NULL && access == profile->login;
    g_auto(GStrv) argv = cordon_agent_command(profile, access, profile->start, args->rest);
    g_auto(GStrv) typed = as_typed(args, policy);
    g_auto(GStrv) env = cordon_agent_environment(profile, access, policy, error);
    g_autoptr(CordonImage) image = env != NULL ? cordon_agent_image(profile, policy, error) : NULL;
    g_autoptr(CordonLogin) login =
        image != NULL && uses_login ? cordon_login_open(profile, args->flags, error) : NULL;

    if (image == NULL || (uses_login && login == NULL))
        return CORDON_EXIT_FAILURE;
    if (session != NULL)
        env = g_environ_setenv(env, "CORDON_SESSION", session, TRUE);
    return cordon_run_workspace(&(CordonRun){
        .session = { .policy = policy,
                     .project = policy->project,
                     .image = image,
                     .login = login != NULL ? cordon_login_for_gateway(login) : NULL,
                     .agent = profile->name,
                     .conversation = (const char *const *)profile->history },
        .argv = (const char *const *)argv,
        .typed = (const char *const *)typed,
        .env = (const char *const *)env,
        .detach = cordon_args_has(args, "detach"),
        .before = furnish_home,
        .data = &(Agent){ kit, login },
    });
}

static int run_in(const char *project, const CordonArgs *args, const char *session,
                  const CordonProfile *profile, GError **error)
{
    const CordonAccess *access = NULL;
    g_autoptr(CordonPolicy) policy =
        cordon_agent_policy(profile, args->flags, project, &access, error);

    if (policy == NULL || !cordon_agent_check_access(profile, access, error) ||
        !cordon_hide_check(policy, error) || !cordon_continue_prepare(policy, profile->name, error))
        return CORDON_EXIT_FAILURE;

    g_autoptr(CordonKit) kit = cordon_comfort_pack(profile, access, policy, error);
    if (kit == NULL)
        return CORDON_EXIT_FAILURE;
    cordon_load_policy_tell(policy);
    cordon_comfort_tell(kit);
    return run_profile(args, session, profile, access, policy, kit, error);
}

/* Behind an alias, `claude mcp add` would report a success that is gone with the machine. */
static gboolean check_subcommand(const CordonArgs *args, const CordonProfile *profile,
                                 GError **error)
{
    for (char **command = profile->host_commands; *command != NULL; command++) {
        g_auto(GStrv) words = g_strsplit(*command, " ", -1);
        guint same = 0;

        while (words[same] != NULL && same < args->n_passed &&
               g_str_equal(words[same], args->rest[same]))
            same++;
        if (same > 0 && words[same] == NULL)
            return cordon_fail(
                error,
                "what `%s %s` changes in a VM would be thrown away; run `command %s %s` on the "
                "host, and the next run gets it. To run it in the VM, put it after \"--\"",
                profile->name, *command, profile->name, *command);
    }
    return TRUE;
}

static int run(const CordonArgs *args, GError **error)
{
    g_autoptr(CordonProfile) profile = cordon_profile_load(args->name, error);
    g_autofree char *project = profile != NULL ? cordon_project_find_root(NULL, error) : NULL;
    g_auto(CordonResume) resume = { 0 };
    CordonArgs meant = *args;

    if (project == NULL || !check_subcommand(args, profile, error) ||
        !cordon_resume_read(&resume, args, profile, project, error))
        return CORDON_EXIT_FAILURE;
    meant.flags = &g_array_index(resume.flags, CordonFlag, 0);
    meant.rest = (const char *const *)resume.words->pdata;
    return run_in(project, &meant, resume.session, profile, error);
}

#define AGENT_COMMAND(id, title, needs, task) \
    const CordonCommand cordon_command_##id = { \
        .name = #id, \
        .usage = "[OPTIONS] [WORDS...] [-- WORDS...]", \
        .summary = "Run " title " in a disposable VM", \
        .description = \
            "Like `cordon run`, with the agent installed, its approvals off and only its\n" \
            "model within reach. A key stays on the host. Your own settings, skills and MCP\n" \
            "servers come along, and --continue brings back the conversation.\n\n" \
            "Whatever is not one of the options below goes to the agent, and so does all\n" \
            "that follows \"--\". -p is the agent's unless a port follows it.\n\n" \
            "It needs " needs ".", \
        .examples = "cordon " #id "\ncordon " #id " --allow @npm " task " 'fix the tests'", \
        .options = options, \
        .settings = cordon_policy_options, \
        .takes_rest = TRUE, \
        .passes_on = TRUE, \
        .run = run, \
    }

AGENT_COMMAND(claude, "Claude Code", "ANTHROPIC_API_KEY, --local-model or `cordon login claude`",
              "-p");
AGENT_COMMAND(codex, "Codex", "OPENAI_API_KEY, --local-model or `cordon login codex`", "exec");
AGENT_COMMAND(gemini, "Gemini CLI", "GEMINI_API_KEY or `cordon login gemini`", "-p");
AGENT_COMMAND(cline, "Cline", "ANTHROPIC_API_KEY, --local-model or `cordon login cline`", "--yolo");
AGENT_COMMAND(opencode, "OpenCode", "a provider's key, --local-model or `cordon login opencode`",
              "run");
AGENT_COMMAND(aider, "Aider", "ANTHROPIC_API_KEY, OPENAI_API_KEY or --local-model", "--message");
AGENT_COMMAND(copilot, "GitHub Copilot CLI", "COPILOT_GITHUB_TOKEN or --local-model", "-p");
AGENT_COMMAND(qwen, "Qwen Code", "DASHSCOPE_API_KEY or --local-model", "-p");
AGENT_COMMAND(pi, "pi", "a provider's key or --local-model", "-p");
/* Stands for every profile of the user's own. */
AGENT_COMMAND(AGENT, "your own agent", "whatever its profile names", "WORDS");
