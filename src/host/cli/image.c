#include <stdio.h>
#include <unistd.h>

#include "agent/install.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "client/default-image.h"
#include "client/images.h"
#include "client/load-policy.h"
#include "client/prune.h"
#include "image/library.h"
#include "image/transfer.h"
#include "print/print.h"

static const CordonOption options[] = {
    { "output", 'o', "FILE", "Where export writes; - for standard output" },
    { "name", 0, "NAME", "What build, import and pull call the image" },
    { "image", 0, "IMAGE", "What build and fetch start from" },
    { "arch", 0, "amd64|arm64", "Act on the images of this architecture, not the host's" },
    { "debian-mirror", 0, "URL", "Where the kernel and the default image come from" },
    { "debian-security-mirror", 0, "URL", "Where their security updates come from" },
    { "dockerfile", 0, "PATH", "Start from the image that this file of the project builds" },
    { "build-context", 0, "PATH", "The folder that the Dockerfile copies from" },
    { "build-target", 0, "STAGE", "The stage of the Dockerfile to build" },
    { "build-arg", 0, "NAME=VALUE", "Set an ARG of the Dockerfile" },
    { "build-allow", 0, "RULE", "Grant this to the Dockerfile's build and to features" },
    { "memory", 0, "SIZE", "Memory for the VM that runs steps" },
    { "disk", 0, "SIZE", "Disk for the VM that runs steps" },
    { "timeout", 0, "DURATION", "How long the steps may take" },
    { "resolve", 0, "HOST:PORT=ADDR:PORT", "Where a name granted to the steps leads" },
    { "upstream-ca", 0, "FILE", "An extra CA to trust for the steps' connections" },
    { "json", 0, NULL, "Make ls print JSON" },
    { NULL },
};

static void print_row(const json_t *entry, int width)
{
    g_autoptr(GDateTime) created =
        g_date_time_new_from_unix_local(cordon_json_int(entry, "created"));
    g_autofree char *date = created != NULL ? g_date_time_format(created, "%F") : g_strdup("");
    g_autofree char *size = cordon_text_size((guint64)cordon_json_int(entry, "size"));
    g_autofree char *name = cordon_text_escape(cordon_json_string(entry, "name"));
    g_autofree char *source = cordon_text_escape(cordon_json_string(entry, "source"));
    gboolean is_layer = g_str_equal(cordon_json_string(entry, "kind"), "layer");

    printf("%-*s  %-5s  %10s  %-10s  %s%s\n", width, name, cordon_json_string(entry, "arch"), size,
           date, is_layer ? "layer on " : "", source);
}

static gboolean list(const CordonArgs *args, G_GNUC_UNUSED const char *word,
                     G_GNUC_UNUSED GError **error)
{
    g_autoptr(json_t) entries = cordon_image_catalog_list();
    int width = (int)strlen("NAME");

    if (cordon_args_has(args, "json")) {
        cordon_json_print(entries);
        return TRUE;
    }
    for (gsize i = 0; i < json_array_size(entries); i++)
        width = MAX(width, (int)strlen(cordon_json_string(json_array_get(entries, i), "name")));
    printf("%-*s  %-5s  %10s  %-10s  %s\n", width, "NAME", "ARCH", "SIZE", "MADE", "SOURCE");
    for (gsize i = 0; i < json_array_size(entries); i++)
        print_row(json_array_get(entries, i), width);
    return TRUE;
}

/* Images serve every project, so only the user's own settings say which are meant. */
static CordonPolicy *load_own_policy(const CordonArgs *args, GError **error)
{
    return cordon_policy_load(args->options, NULL, NULL, error);
}

static gboolean import(const CordonArgs *args, const char *path, GError **error)
{
    g_autoptr(CordonPolicy) policy = load_own_policy(args, error);

    return policy != NULL &&
           cordon_images_import(path, STDIN_FILENO, cordon_args_value(args, "name"),
                                cordon_policy_arch(policy), error);
}

static gboolean pull(const CordonArgs *args, const char *reference, GError **error)
{
    g_autoptr(CordonPolicy) policy = load_own_policy(args, error);

    return policy != NULL && cordon_images_pull(reference, cordon_args_value(args, "name"),
                                                cordon_policy_arch(policy), error);
}

static CordonImage *open_named(const CordonArgs *args, const char *name, GError **error)
{
    g_autoptr(CordonPolicy) policy = load_own_policy(args, error);

    return policy != NULL ? cordon_image_open(policy, name, error) : NULL;
}

static gboolean export(const CordonArgs *args, const char *name, GError **error)
{
    const char *path = cordon_args_value(args, "output");

    if (path == NULL)
        return cordon_fail(error, "say where to write: cordon image export [NAME] -o FILE");

    g_autoptr(CordonImage) image = open_named(args, name, error);
    if (image == NULL)
        return FALSE;
    return g_str_equal(path, "-") ? cordon_image_export(image, STDOUT_FILENO, error)
                                  : cordon_images_export(image, path, error);
}

static gboolean is_dockerfile(const char *path)
{
    return g_regex_match_simple("(\\A|[/.])(docker|container)file(\\.(?!ya?ml\\z)[^/]*)?\\z", path,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* The project's settings say what is hidden and granted, and add nothing to the image. */
static CordonPolicy *load_for_dockerfile(const CordonFlag *given, const char *file, GError **error)
{
    g_autofree char *here = getcwd(NULL, 0), *path = g_canonicalize_filename(file, here);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GArray) flags = g_array_new(TRUE, TRUE, sizeof(CordonFlag));
    const CordonFlag implied[] = { { .name = "dockerfile", .value = path },
                                   { .name = "build-context", .value = folder } };

    g_array_append_vals(flags, implied, G_N_ELEMENTS(implied));
    for (; given->name != NULL; given++)
        g_array_append_vals(flags, given, 1);

    CordonPolicy *policy =
        cordon_load_policy_for_build((const CordonFlag *)flags->data, NULL, error);
    if (policy != NULL) {
        g_ptr_array_set_size(policy->setup.run, 0);
        g_clear_pointer(&policy->devcontainer, cordon_devcontainer_free);
    }
    return policy;
}

static gboolean build(const CordonArgs *args, const char *file, GError **error)
{
    const char *name = cordon_args_value(args, "name");

    if (name != NULL && !cordon_images_check_name(name, error))
        return FALSE;

    g_autoptr(CordonPolicy) policy = file != NULL && is_dockerfile(file)
                                         ? load_for_dockerfile(args->options, file, error)
                                         : cordon_load_policy_for_build(args->options, file, error);
    return policy != NULL && cordon_images_build(policy, name, error);
}

static gboolean install(const CordonArgs *args, const char *agent, gboolean afresh, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_load_policy_for_build(args->options, NULL, error);

    return policy != NULL && cordon_agent_fetch(agent, policy, afresh, error);
}

static gboolean fetch(const CordonArgs *args, const char *agent, GError **error)
{
    if (agent != NULL)
        return install(args, agent, FALSE, error);

    g_autoptr(CordonImage) image = open_named(args, cordon_args_value(args, "image"), error);

    return image != NULL;
}

static void free_unused(void)
{
    g_autoptr(GError) error = NULL;
    guint64 freed;

    if (!cordon_prune_images(&freed, &error)) {
        cordon_say("nothing was freed: %s", error->message);
        return;
    }

    g_autofree char *size = cordon_text_size(freed);
    cordon_say("freed %s", size);
}

static gboolean remove_named(const CordonArgs *args, const char *name, GError **error)
{
    g_autoptr(CordonPolicy) policy = load_own_policy(args, error);

    if (policy == NULL || !cordon_image_catalog_remove(name, cordon_policy_arch(policy), error))
        return FALSE;
    free_unused();
    return TRUE;
}

/* Installs afresh the agents that had a layer among @entries, or only the one called @name. */
static gboolean update_agents(const CordonArgs *args, CordonArch arch, const json_t *entries,
                              const char *name, GError **error)
{
    if (name != NULL && cordon_profile_exists(name) && !cordon_image_exists(name, arch))
        return install(args, name, TRUE, error);
    for (gsize i = 0; name == NULL && i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *title = cordon_json_string(entry, "name");

        if (g_str_equal(cordon_json_string(entry, "kind"), "layer") &&
            cordon_profile_exists(title) && !install(args, title, FALSE, error))
            return FALSE;
    }
    return TRUE;
}

static json_t *list_entries_for(CordonArch arch)
{
    json_t *entries = cordon_image_catalog_list();

    for (gsize i = json_array_size(entries); i-- > 0;) {
        if (!g_str_equal(cordon_json_string(json_array_get(entries, i), "arch"),
                         cordon_arch_name(arch)))
            json_array_remove(entries, i);
    }
    return entries;
}

static gboolean update(const CordonArgs *args, const char *name, GError **error)
{
    g_autoptr(CordonPolicy) policy = load_own_policy(args, error);

    if (policy == NULL)
        return FALSE;

    CordonArch arch = cordon_policy_arch(policy);
    g_autoptr(json_t) entries = list_entries_for(arch);

    if (!cordon_images_update(policy, entries, name, error) ||
        !update_agents(args, arch, entries, name, error))
        return FALSE;
    free_unused();
    return TRUE;
}

static const struct {
    const char *name;
    const char *needs; /* what must follow, or NULL */
    gboolean takes_word;
    gboolean (*run)(const CordonArgs *args, const char *word, GError **error);
} verbs[] = {
    { "build", NULL, TRUE, build },      { "rm", "NAME", TRUE, remove_named },
    { "update", NULL, TRUE, update },    { "ls", NULL, FALSE, list },
    { "fetch", NULL, TRUE, fetch },      { "import", "FILE", TRUE, import },
    { "pull", "REFERENCE", TRUE, pull }, { "export", NULL, TRUE, export },
};

static gboolean dispatch(const CordonArgs *args, GError **error)
{
    const char *verb = args->n_words > 0 ? args->words[0] : "ls";
    const char *word = args->n_words > 1 ? args->words[1] : NULL;

    for (gsize i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (!g_str_equal(verb, verbs[i].name))
            continue;
        if (word == NULL && verbs[i].needs != NULL)
            return cordon_fail(error, "usage: cordon image %s %s", verb, verbs[i].needs);
        if (word != NULL && !verbs[i].takes_word)
            return cordon_fail(error, "`cordon image %s` takes no argument", verb);
        return verbs[i].run(args, word, error);
    }
    return cordon_fail(error,
                       "unknown action \"%s\"; use ls, fetch, build, import, pull, export, "
                       "rm or update",
                       verb);
}

static int run(const CordonArgs *args, GError **error)
{
    return dispatch(args, error) ? 0 : CORDON_EXIT_FAILURE;
}

const CordonCommand cordon_command_image = {
    .name = "image",
    .usage = "ls|fetch|build|import|pull|export|rm|update [ARGUMENT]",
    .summary = "Manage the images that VMs boot",
    .description =
        "ls lists the images and the cached layers. The rest act on one architecture.\n\n"
        "fetch [AGENT] builds the default image, and installs an agent, ahead of offline\n"
        "work.\n\n"
        "build [FILE] runs the setup: steps of a policy file, or of this project, in a VM.\n"
        "A FILE that is named like a Dockerfile is built as one, with the files of its\n"
        "folder. With --name the result becomes an image for any project.\n\n"
        "import FILE reads an OCI layout, a `docker save` archive or an export; - is\n"
        "standard input. pull REFERENCE gets an image from a registry through skopeo.\n\n"
        "export [NAME] -o FILE writes an image and its kernel, for a host that cannot\n"
        "build one.\n\n"
        "rm NAME deletes an image or a layer. Workspaces that use it keep their copy.\n\n"
        "update [NAME] rebuilds the default image and kernel, pulls images again and\n"
        "reinstalls agents.",
    .examples = "cordon image fetch claude\n"
                "cordon image pull golang:1.24\n"
                "cordon image build Dockerfile --name tools\n"
                "docker save my-app | cordon image import -\n"
                "cordon image export -o cordon-default.tar.zst",
    .options = options,
    .max_words = 2,
    .run = run,
};
