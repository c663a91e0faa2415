#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/agent.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/command.h"
#include "client/layer.h"
#include "discover/project.h"
#include "image/bootstrap.h"
#include "image/catalog.h"
#include "image/open.h"
#include "image/transfer.h"
#include "policy/settings.h"
#include "print/print.h"
#include "store/workspace.h"

static const CordonOption options[] = {
    { "output", 'o', "FILE", "Where export writes; - for standard output" },
    { "name", 0, "NAME", "What build, import and pull call the image" },
    { "image", 0, "IMAGE", "What build and fetch start from" },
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

    printf("%-*s  %10s  %-10s  %s%s\n", width, name, size, date, is_layer ? "layer on " : "",
           source);
}

static gboolean list(const CordonArgs *args, G_GNUC_UNUSED const char *word,
                     G_GNUC_UNUSED GError **error)
{
    g_autoptr(json_t) entries = cordon_catalog_list();
    int width = (int)strlen("NAME");

    if (cordon_args_has(args, "json")) {
        cordon_json_print(entries);
        return TRUE;
    }
    for (gsize i = 0; i < json_array_size(entries); i++)
        width = MAX(width, (int)strlen(cordon_json_string(json_array_get(entries, i), "name")));
    printf("%-*s  %10s  %-10s  %s\n", width, "NAME", "SIZE", "MADE", "SOURCE");
    for (gsize i = 0; i < json_array_size(entries); i++)
        print_row(json_array_get(entries, i), width);
    return TRUE;
}

/* Takes @name, which is NULL after a failure. */
static gboolean announce(char *name)
{
    g_autofree char *taken = name;

    if (taken != NULL)
        cordon_say("image %s is ready: cordon run --image %s", taken, taken);
    return taken != NULL;
}

static gboolean import(const CordonArgs *args, const char *path, GError **error)
{
    return announce(cordon_image_import(path, cordon_args_value(args, "name"), error));
}

static gboolean pull(const CordonArgs *args, const char *reference, GError **error)
{
    return announce(cordon_image_pull(reference, cordon_args_value(args, "name"), error));
}

static gboolean export_to_file(const CordonImage *image, const char *path, GError **error)
{
    g_autofree char *partial = g_strconcat(path, ".XXXXXX", NULL);
    cordon_autofd int fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0666);

    if (fd < 0)
        return cordon_fail_errno(error, "cannot create %s", path);
    if (cordon_image_export(image, fd, error) &&
        (rename(partial, path) == 0 || cordon_fail_errno(error, "cannot create %s", path)))
        return TRUE;
    unlink(partial);
    return FALSE;
}

static gboolean export(const CordonArgs *args, const char *name, GError **error)
{
    const char *path = cordon_args_value(args, "output");

    if (path == NULL)
        return cordon_fail(error, "say where to write: cordon image export [NAME] -o FILE");

    g_autoptr(CordonImage) image = cordon_image_open(name, error);
    if (image == NULL)
        return FALSE;
    return g_str_equal(path, "-") ? cordon_image_export(image, STDOUT_FILENO, error)
                                  : export_to_file(image, path, error);
}

/* The settings that a run here would have, with those of @file (may be NULL) instead of the
 * project's. */
static CordonPolicy *load_policy(const CordonArgs *args, const char *file, GError **error)
{
    g_autofree char *project = file == NULL ? cordon_project_find_root(NULL, NULL) : NULL;
    g_autoptr(CordonPolicy) policy = cordon_policy_load(args->options, project, NULL, error);

    if (policy != NULL && file != NULL) {
        g_autoptr(CordonYaml) settings = cordon_yaml_load(file, error);

        /* Naming the file is the user's consent. The flags go on again, to have the last word. */
        if (settings == NULL ||
            !cordon_policy_apply_file(policy, settings, CORDON_AUTHOR_PROJECT, FALSE, error))
            return NULL;
        for (const CordonFlag *flag = args->options; flag->name != NULL; flag++) {
            if (g_strv_contains(CORDON_STRV("image", "memory", "disk", "timeout"), flag->name) &&
                !cordon_policy_set(policy, flag->name, flag->value, error))
                return NULL;
        }
    }
    for (guint i = 0; policy != NULL && i < policy->notices->len; i++)
        cordon_say("%s", (char *)policy->notices->pdata[i]);
    return g_steal_pointer(&policy);
}

static gboolean build(const CordonArgs *args, const char *file, GError **error)
{
    const char *name = cordon_args_value(args, "name");

    if (g_strcmp0(name, CORDON_IMAGE_DEFAULT) == 0)
        return cordon_fail(error, "give it another --name, and put `image: NAME` in config.yaml");
    if (name != NULL && !cordon_catalog_check_name(name, error))
        return FALSE;

    g_autoptr(CordonPolicy) policy = load_policy(args, file, error);
    g_autoptr(CordonImage) image =
        policy != NULL ? cordon_layer_stack(policy, NULL, NULL, error) : NULL;
    if (image == NULL)
        return FALSE;
    if (policy->setup.run->len == 0)
        cordon_say("there are no `setup:` steps to run");
    if (name == NULL)
        return TRUE;

    g_free(image->name);
    image->name = g_strdup(name);
    /* Without a kernel of its own it follows the default image's through updates. */
    if (cordon_image_exists(CORDON_IMAGE_DEFAULT))
        g_clear_pointer(&image->kernel, g_free);
    return cordon_catalog_save(image, "build", error) && announce(g_strdup(name));
}

static gboolean install(const CordonArgs *args, const char *agent, gboolean afresh, GError **error)
{
    g_autoptr(CordonPolicy) policy = load_policy(args, NULL, error);

    return policy != NULL && cordon_agent_fetch(agent, policy, afresh, error);
}

static gboolean fetch(const CordonArgs *args, const char *agent, GError **error)
{
    if (agent != NULL)
        return install(args, agent, FALSE, error);

    g_autoptr(CordonImage) image = cordon_image_open(cordon_args_value(args, "image"), error);

    return image != NULL;
}

static void free_unused(void)
{
    g_autoptr(GError) error = NULL;
    cordon_autofd int lock = cordon_caches_lock(LOCK_EX, &error);
    g_autoptr(GHashTable) pins = lock >= 0 ? cordon_workspace_pins(&error) : NULL;

    if (pins == NULL) {
        cordon_say("nothing was freed: %s", error->message);
        return;
    }

    g_autofree const char **pinned = (const char **)g_hash_table_get_keys_as_array(pins, NULL);
    g_autofree char *size = cordon_text_size(cordon_image_prune(pinned));

    cordon_say("freed %s", size);
}

static gboolean remove_named(G_GNUC_UNUSED const CordonArgs *args, const char *name, GError **error)
{
    if (!cordon_catalog_remove(name, error))
        return FALSE;
    free_unused();
    return TRUE;
}

/* Layers are keyed by the disks beneath, so a new image leaves those of the old one unused. */
static gboolean update_entry(const json_t *entry, gboolean named, GError **error)
{
    const char *name = cordon_json_string(entry, "name"),
               *source = cordon_json_string(entry, "source");

    if (g_str_equal(cordon_json_string(entry, "kind"), "layer"))
        return TRUE;
    if (g_str_equal(name, CORDON_IMAGE_DEFAULT))
        return cordon_image_bootstrap(TRUE, error);
    if (g_str_has_prefix(source, "pull "))
        return announce(cordon_image_pull(source + strlen("pull "), name, error));
    return !named ||
           cordon_fail(error, "%s came from `cordon image %s`; run that again", name, source);
}

/* Installs afresh the agents that had a layer among @entries, or only the one called @name. */
static gboolean update_agents(const CordonArgs *args, const json_t *entries, const char *name,
                              GError **error)
{
    if (name != NULL && cordon_profile_exists(name) && !cordon_image_exists(name))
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

static gboolean update(const CordonArgs *args, const char *name, GError **error)
{
    g_autoptr(json_t) entries = cordon_catalog_list();
    gboolean found = FALSE;

    for (gsize i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);

        if (name != NULL && !g_str_equal(name, cordon_json_string(entry, "name")))
            continue;
        found = TRUE;
        if (!update_entry(entry, name != NULL, error))
            return FALSE;
    }
    if (!found)
        return cordon_fail(error, "there is nothing to update; see `cordon image ls`");
    if (!update_agents(args, entries, name, error))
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
        "ls lists the images and the cached layers.\n\n"
        "fetch [AGENT] builds the default image, and installs an agent, ahead of offline\n"
        "work.\n\n"
        "build [FILE] runs the setup: steps of a policy file, or of this project, in a VM.\n"
        "With --name the result becomes an image for any project.\n\n"
        "import FILE reads an OCI layout, a `docker save` archive or an export; - is\n"
        "standard input. pull REFERENCE gets an image from a registry through skopeo.\n\n"
        "export [NAME] -o FILE writes an image and its kernel, for a host that cannot\n"
        "build one.\n\n"
        "rm NAME deletes an image or a layer. Workspaces that use it keep their copy.\n\n"
        "update [NAME] rebuilds the default image and kernel, pulls images again and\n"
        "reinstalls agents.",
    .examples = "cordon image fetch claude\n"
                "cordon image pull golang:1.24\n"
                "docker save my-app | cordon image import -\n"
                "cordon image export -o cordon-default.tar.zst",
    .options = options,
    .max_words = 2,
    .run = run,
};
