/*
 * Building a layer: boot what lies beneath it, run the steps, and keep what they wrote.
 *
 * The cache key covers the disks beneath, which never change, and the recipe. Its grants, aids and
 * check are not in it: they decide whether steps succeed, not what they are meant to leave.
 */
#include "client/layer.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/notice.h"
#include "base/process.h"
#include "client/layer-receive.h"
#include "client/package-settings.h"
#include "client/prepare.h"
#include "client/progress.h"
#include "client/secrets.h"
#include "client/session-exec.h"
#include "client/session-private.h"
#include "image/library.h"
#include "image/stage.h"
#include "os/os.h"

/* Raise it when layers made before a change to cordon would no longer be right. */
enum {
    LAYER_VERSION = 1
};

enum {
    LINE_MAX_SHOWN = 1024,
    STEP_MAX_SHOWN = 100,
    CHECK_LIMIT_MS = 15 * 60 * 1000
};

static char *key_of(const CordonImage *base, const CordonLayerRecipe *recipe)
{
    g_autoptr(json_t) image = cordon_image_to_json(base);
    g_autoptr(json_t) facts = json_pack(
        "[i O O o o o o O*]", LAYER_VERSION, json_object_get(image, "disks"),
        json_object_get(image, "env"), cordon_json_from_strv(recipe->steps),
        cordon_json_from_strv(recipe->env), cordon_json_from_bytes(recipe->project),
        cordon_json_from_bytes(recipe->inputs), recipe->project != NULL ? base->manner : NULL);
    g_autofree char *text = json_dumps(facts, JSON_COMPACT);

    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

typedef struct {
    int from;
    CordonProgress *to;
} Relay;

static void show_line(GString *line, CordonProgress *to)
{
    if (line->len > 0)
        cordon_progress_quote(to, line->str, line->len);
    g_string_truncate(line, 0);
}

/* The steps' output appears among cordon's own, so it is marked and may not drive the terminal. */
static gpointer show_output(gpointer data)
{
    const Relay *relay = data;
    g_autoptr(GString) line = g_string_new(NULL);
    char chunk[4096], previous = '\n';

    for (gssize count; (count = read(relay->from, chunk, sizeof chunk)) > 0;) {
        for (gssize i = 0; i < count; previous = chunk[i++]) {
            /* Of a line that a progress meter redraws, only the last state is shown. */
            if (previous == '\r' && chunk[i] != '\r' && chunk[i] != '\n')
                g_string_truncate(line, 0);
            if (chunk[i] != '\r' && chunk[i] != '\n')
                g_string_append_c(line, chunk[i]);
            if (chunk[i] == '\n' || line->len >= LINE_MAX_SHOWN)
                show_line(line, relay->to);
        }
    }
    show_line(line, relay->to);
    return NULL;
}

static gboolean fail_step(const CordonSession *session, const CordonLayerRecipe *recipe,
                          const char *step, const CordonExit *exit, GError **error)
{
    g_autoptr(json_t) state = cordon_session_status(session, NULL);
    const json_t *refusals = json_object_get(json_object_get(state, "network"), "refusals");
    const char *refused = cordon_json_string(json_array_get(refusals, 0), "target");
    g_autofree char *shown = g_strndup(step, MIN(strcspn(step, "\n"), STEP_MAX_SHOWN));

    if (exit->end == CORDON_END_TIMEOUT)
        return cordon_fail(error, "`%s` did not finish in time; raise --timeout", shown);
    if (refused == NULL)
        return cordon_fail(error, "`%s` failed with status %d", shown, exit->status);
    return cordon_fail(error, "`%s` failed with status %d, and was refused %.200s; %s", shown,
                       exit->status, refused,
                       recipe->grant_hint != NULL
                           ? recipe->grant_hint
                           : "list all that the steps need in their own `allow:`, as in "
                             "{run: npm ci, allow: [\"@npm\", HOST]}");
}

static gboolean run_shown(const CordonSession *session, const CordonExec *exec,
                          CordonProgress *progress, CordonExit *exit, GError **error)
{
    int output[2];

    if (cordon_os_pipe(output, 0) < 0)
        return cordon_fail_errno(error, "cannot make a pipe");

    Relay relay = { output[0], progress };
    GThread *thread = g_thread_new("steps", show_output, &relay);
    gboolean ran =
        cordon_session_exec(session, exec, (int[]){ -1, output[1], output[1] }, exit, error);

    close(output[1]);
    g_thread_join(thread);
    close(output[0]);
    return ran;
}

static gboolean run_step(const CordonSession *session, const CordonLayerRecipe *recipe,
                         const char *step, CordonProgress *progress, GError **error)
{
    const CordonExec exec = {
        .argv = CORDON_STRV("sh", "-ec", step),
        .env = recipe->env,
        .cwd = recipe->project != NULL ? NULL : "/",
        .root = recipe->project == NULL,
    };
    CordonExit exit = { 0 };

    cordon_progress_step(progress, step);
    return run_shown(session, &exec, progress, &exit, error) &&
           (exit.status == 0 || fail_step(session, recipe, step, &exit, error));
}

static gboolean run_check(const CordonSession *session, const CordonLayerRecipe *recipe,
                          CordonProgress *progress, GError **error)
{
    const CordonExec exec = {
        .argv = CORDON_STRV("sh", "-ec", recipe->check, recipe->title),
        .env = recipe->env,
        .last = TRUE,
        .timeout_ms = CHECK_LIMIT_MS,
    };
    CordonExit exit = { 0 };

    cordon_progress_step(progress, "checking that it runs");
    return run_shown(session, &exec, progress, &exit, error) &&
           (exit.status == 0 ||
            cordon_fail(error,
                        "what was installed does not run (status %d), so it is not kept; add what "
                        "it lacks with `setup:`, or give its profile another `release:`",
                        exit.status));
}

static GStrv environment_of(const CordonLayerRecipe *recipe)
{
    g_autoptr(GStrvBuilder) env = g_strv_builder_new();

    g_strv_builder_add_many(env, "NO_COLOR=1", "DEBIAN_FRONTEND=noninteractive", NULL);
    if (recipe->aids != NULL)
        g_strv_builder_addv(env, (const char **)recipe->aids);
    return g_strv_builder_end(env);
}

static CordonSession *start(const CordonImage *base, const CordonPolicy *policy,
                            const CordonLayerRecipe *recipe, GError **error)
{
    g_autoptr(GPtrArray) allow = g_ptr_array_new();

    for (const char *const *rule = recipe->allow; rule != NULL && *rule != NULL; rule++)
        g_ptr_array_add(allow, (gpointer)*rule);

    g_auto(GStrv) env = environment_of(recipe);
    g_autoptr(CordonPolicy) own =
        cordon_policy_for_steps(policy, &(CordonSteps){ .allow = allow }, error);
    const CordonSessionSpec spec = {
        .policy = own,
        .project = recipe->project,
        .internal = TRUE,
        .image = base,
        .env = (const char *const *)env,
    };

    for (guint i = 0; own != NULL && i < own->notices->len; i++)
        cordon_tell("%s", (char *)own->notices->pdata[i]);

    g_autoptr(CordonSecrets) secrets = own != NULL ? cordon_secrets_read(own, NULL, error) : NULL;
    CordonSession *session = secrets != NULL ? cordon_session_create(&spec, secrets, error) : NULL;

    if (session != NULL)
        cordon_package_settings_write(session, own);
    return session;
}

gboolean cordon_layer_build(const CordonImage *base, const CordonPolicy *policy,
                            const CordonLayerRecipe *recipe, int fd, GError **error)
{
    g_autoptr(CordonProgress) progress = cordon_progress_begin(recipe->title);
    g_autoptr(CordonSession) session = start(base, policy, recipe, error);
    gboolean ok = session != NULL &&
                  (recipe->furnish == NULL || recipe->furnish(session, recipe->data, error));

    for (const char *const *step = recipe->steps; ok && *step != NULL; step++)
        ok = run_step(session, recipe, *step, progress, error);
    if (ok)
        cordon_progress_step(progress,
                             recipe->harvest != NULL ? "saving the result" : "saving the layer");
    /* The check comes last, so that what it writes is no part of the layer. */
    ok = ok && cordon_package_settings_remove(session, error) &&
         (recipe->harvest != NULL ? recipe->harvest : cordon_layer_receive)(session, fd, error) &&
         (recipe->check == NULL || run_check(session, recipe, progress, error));
    return session != NULL && cordon_session_close(session, ok ? error : NULL) && ok;
}

static char *build_and_keep(const CordonImage *base, const CordonPolicy *policy,
                            const CordonLayerRecipe *recipe, const char *key, GError **error)
{
    g_autoptr(CordonStage) stage = cordon_stage_new(error);
    cordon_autofd int fd = stage != NULL ? cordon_stage_create(stage, "layer", error) : -1;

    cordon_tell("building the layer \"%s\" in a VM; later runs will reuse it", recipe->title);
    if (fd < 0 || !cordon_layer_build(base, policy, recipe, fd, error))
        return NULL;

    g_autofree char *disk = cordon_stage_keep_disk(stage, "layer", error);
    if (disk == NULL || !cordon_image_catalog_save_layer(key, recipe->title, base, disk, error))
        return NULL;
    if (recipe->afresh)
        cordon_image_catalog_remove_layers(recipe->title, base->arch, key);
    return g_steal_pointer(&disk);
}

/* Stacks on @image the layer that @recipe gives when run on @base. */
static gboolean add_built_on(CordonImage *image, const CordonImage *base,
                             const CordonPolicy *policy, const CordonLayerRecipe *recipe,
                             GError **error)
{
    g_autofree char *key = key_of(base, recipe);
    char *disk = recipe->afresh ? NULL : cordon_image_catalog_find_layer(key);

    if (disk == NULL) {
        cordon_autofd int claim = cordon_stage_claim(key, recipe->title, error);

        if (claim >= 0 && (recipe->afresh || (disk = cordon_image_catalog_find_layer(key)) == NULL))
            disk = build_and_keep(base, policy, recipe, key, error);
    }
    if (disk == NULL) {
        g_prefix_error(error, "%s: ", recipe->title);
        return FALSE;
    }
    g_ptr_array_add(image->disks, disk);
    return TRUE;
}

gboolean cordon_layer_add(CordonImage *image, const CordonPolicy *policy,
                          const CordonLayerRecipe *recipe, GError **error)
{
    return add_built_on(image, image, policy, recipe, error);
}

static CordonLayerRecipe recipe_for(const char *title, const CordonSteps *steps)
{
    return (CordonLayerRecipe){
        .title = title,
        .steps = (const char *const *)steps->run->pdata,
        .allow = (const char *const *)steps->allow->pdata,
    };
}

static gboolean add_prepared(CordonImage *image, const CordonImage *base,
                             const CordonPolicy *policy, const char *project, GError **error)
{
    if (policy->prepare.run->len == 0) {
        cordon_prepare_suggest(policy, project);
        return TRUE;
    }

    CordonLayerRecipe recipe = recipe_for("prepare", &policy->prepare);
    g_autofree char *inputs = cordon_prepare_digest(policy, project, error);

    recipe.project = project;
    recipe.inputs = inputs;
    if (policy->devcontainer != NULL && policy->devcontainer->creates)
        recipe.grant_hint = "list all that they need in cordon.yaml, as in "
                            "`prepare: {allow: [\"@npm\", HOST]}`";
    return inputs != NULL && add_built_on(image, base, policy, &recipe, error);
}

static gboolean is_cached(const CordonImage *base, const CordonLayerRecipe *recipe)
{
    g_autofree char *key = key_of(base, recipe);
    g_autofree char *disk = cordon_image_catalog_find_layer(key);

    return disk != NULL;
}

/*
 * An agent is installed on the @bare image, so that no change to `setup:` installs it again. It
 * then lies beneath that layer, whose files win. Only one that needs `setup:` is installed on
 * @base.
 */
static gboolean add_agent(CordonImage *image, const CordonImage *bare, const CordonImage *base,
                          const CordonPolicy *policy, const CordonLayerRecipe *agent,
                          GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (base->disks->len == bare->disks->len || is_cached(base, agent))
        return add_built_on(image, base, policy, agent, error);
    if (!add_built_on(image, bare, policy, agent, &failure)) {
        cordon_tell("%s", failure->message);
        cordon_tell("%s: trying again, with what `setup:` adds", agent->title);
        return add_built_on(image, base, policy, agent, error);
    }

    char *disk = g_ptr_array_steal_index(image->disks, image->disks->len - 1);
    g_ptr_array_insert(image->disks, (int)bare->disks->len, disk);
    return TRUE;
}

CordonImage *cordon_layer_stack(const CordonImage *bare, const CordonPolicy *policy,
                                const CordonLayerRecipe *agent, const char *project, GError **error)
{
    g_autoptr(CordonImage) base = cordon_image_copy(bare);
    const CordonLayerRecipe setup = recipe_for("setup", &policy->setup);

    if (policy->setup.run->len > 0 && !cordon_layer_add(base, policy, &setup, error))
        return NULL;

    g_autoptr(CordonImage) image = cordon_image_copy(base);
    if ((agent != NULL && !add_agent(image, bare, base, policy, agent, error)) ||
        (project != NULL && !add_prepared(image, base, policy, project, error)))
        return NULL;
    return g_steal_pointer(&image);
}
