#include "policy/environment.h"
#include "policy/devcontainer-values.h"
#include "policy/features.h"
#include "policy/settings.h"

#include "base/process.h"
#include "base/text.h"

void cordon_policy_take_devcontainer(CordonPolicy *policy, CordonDevcontainer *file)
{
    policy->devcontainer = file;
    policy->inherited_steps = policy->prepare.run->len;
    policy->prepare.allow_given = FALSE;
    if (file->image || file->build.dockerfile) {
        g_clear_pointer(&policy->image, g_free);
        g_clear_pointer(&policy->build.dockerfile, g_free);
    }
}

static void take_build(CordonBuild *build, const CordonBuild *weaker)
{
    build->dockerfile = g_strdup(weaker->dockerfile);
    build->text = g_bytes_ref(weaker->text);
    if (!build->context)
        build->context = g_strdup(weaker->context);
    if (!build->target)
        build->target = g_strdup(weaker->target);
    for (guint i = 0; i < weaker->args->len; i++)
        g_ptr_array_insert(build->args, (int)i, g_strdup(weaker->args->pdata[i]));
}

static void settle_devcontainer(CordonPolicy *policy, CordonDevcontainer *file)
{
    file->gives_image =
        !policy->image && !policy->build.dockerfile && (file->image || file->build.dockerfile);
    file->creates = policy->prepare.run->len == policy->inherited_steps;
    if (file->gives_image && file->build.dockerfile)
        take_build(&policy->build, &file->build);
    for (const char *const *key = cordon_create_commands; file->creates && *key; key++) {
        g_autofree char *line = cordon_devcontainer_command(json_object_get(file->settings, *key));

        if (line && !policy->prepare.allow_given)
            cordon_steps_imply_grants(&policy->prepare, line, policy->project);
    }
    if (file->ignored->len > 0) {
        g_autofree char *list = g_strjoinv(", ", (char **)file->ignored->pdata);
        cordon_policy_notice(policy, "%s asks for what cordon does not obey: %s", file->path, list);
    }
}

static gboolean settle_build(CordonPolicy *policy, CordonBuild *build, GError **error)
{
    g_autofree char *context =
        cordon_build_path(policy->project, build->context ? build->context : ".", error);

    if (!context)
        return FALSE;
    g_free(build->context);
    build->context = g_strdup(*context ? context : ".");
    if (!build->text &&
        !(build->text = cordon_build_read(policy->project, build->dockerfile, error)))
        return FALSE;

    g_autoptr(CordonDockerfile) file =
        cordon_dockerfile_parse(build->text, build, cordon_policy_arch(policy), error);
    if (file)
        cordon_steps_imply_grants(&(CordonSteps){ .allow = build->allow }, file->commands->str,
                                  NULL);
    return file != NULL;
}

gboolean cordon_policy_settle_environment(CordonPolicy *policy, GError **error)
{
    if (policy->devcontainer)
        settle_devcontainer(policy, policy->devcontainer);
    return !policy->project || !policy->build.dockerfile ||
           settle_build(policy, &policy->build, error);
}

gboolean cordon_policy_forwards(const CordonPolicy *policy, guint16 port)
{
    for (guint i = 0; i < policy->publish->len; i++) {
        CordonPublish ports = g_array_index(policy->publish, CordonPublish, i);

        if (ports.host_port == port || ports.guest_port == port)
            return FALSE;
    }
    return TRUE;
}

G_GNUC_PRINTF(2, 3) static void add(json_t *lines, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = cordon_text_escape(line);
    json_array_append_new(lines, json_string(shown));
}

static void add_list(json_t *lines, const char *title, const char *const *words)
{
    g_autofree char *list = words && *words ? g_strjoinv(", ", (char **)words) : NULL;

    if (list)
        add(lines, "%s: %s", title, list);
}

static void add_value(json_t *lines, const char *title, const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY);

    if (text)
        add(lines, "%s: %s", title, text);
}

static void describe_build(json_t *lines, const CordonBuild *build, CordonArch arch)
{
    g_autoptr(CordonDockerfile) file = cordon_dockerfile_parse(build->text, build, arch, NULL);

    add(lines, "build, in a VM: %s, with the files of %s%s%s", build->dockerfile, build->context,
        build->target ? ", as far as " : "", build->target ? build->target : "");
    add_list(lines, "its arguments", (const char *const *)build->args->pdata);
    add_list(lines, "its images, pulled by this host with your logins",
             (const char *const *)file->images->pdata);
}

static void describe_features(json_t *lines, const GPtrArray *features)
{
    for (guint i = 0; i < features->len; i++) {
        const CordonFeature *feature = features->pdata[i];
        g_autofree char *title =
            g_strconcat("feature ", feature->id,
                        feature->files ? "" : ", fetched by this host with your logins", NULL);

        add_value(lines, title, feature->options);
    }
    if (features->len > 0)
        add_list(lines, "features may reach", CORDON_STRV(CORDON_FEATURE_GRANTS));
}

static void describe_commands(json_t *lines, const CordonDevcontainer *file)
{
    for (const char *const *key = cordon_create_commands; *key; key++) {
        if (file->creates)
            add_value(lines, *key, json_object_get(file->settings, *key));
        else if (json_object_get(file->settings, *key))
            add(lines, "%s: overruled by `prepare:`", *key);
    }
    add_value(lines, CORDON_START_COMMAND, json_object_get(file->settings, CORDON_START_COMMAND));
}

static void describe_devcontainer(json_t *lines, const CordonPolicy *policy,
                                  const CordonDevcontainer *file)
{
    if (file->gives_image && file->image)
        add(lines, "image, pulled by this host with your logins: %s", file->image);
    else if (!file->gives_image && (file->image || file->build.dockerfile))
        add(lines, "%s: overruled by cordon's own settings", file->image ? "image" : "build");
    describe_features(lines, file->features);
    add_value(lines, "containerEnv", json_object_get(file->settings, "containerEnv"));
    add_value(lines, "remoteEnv", json_object_get(file->settings, "remoteEnv"));
    if (file->user)
        add(lines, "remoteUser: %s", file->user);
    describe_commands(lines, file);
    for (guint i = 0; i < file->ports->len; i++) {
        guint16 port = g_array_index(file->ports, guint16, i);

        add(lines, "forwardPorts: %u%s", port,
            cordon_policy_forwards(policy, port) ? ", on this host's loopback"
                                                 : ", overruled by `publish`");
    }
    add_list(lines, "not obeyed", (const char *const *)file->ignored->pdata);
}

json_t *cordon_policy_describe_environment(const CordonPolicy *policy)
{
    json_t *lines = json_array();

    if (policy->build.dockerfile && policy->build.text)
        describe_build(lines, &policy->build, cordon_policy_arch(policy));
    add_list(lines, "a build or feature may reach",
             (const char *const *)policy->build.allow->pdata);
    if (policy->devcontainer)
        describe_devcontainer(lines, policy, policy->devcontainer);
    return lines;
}
