/*
 * Trust is one small file per project, outside it. It holds a hash for each thing accepted, so that
 * trust in one never covers another. A file is read once, and the same bytes are hashed and used.
 */
#include "policy/trust.h"
#include "policy/environment.h"
#include "policy/locate.h"
#include "policy/settings.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"

#include <errno.h>
#include <unistd.h>

enum {
    TRUST_VERSION = 1
};

static char *trust_path(const char *project)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, project, -1);

    return cordon_dir_path(CORDON_DIR_DATA, "trusted", name, NULL);
}

static json_t *digest_of(GBytes *bytes)
{
    g_autofree char *digest = bytes ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes) : NULL;

    return digest ? json_string(digest) : json_null();
}

static gboolean is_stored(const CordonProjectFile *file, const char *key, GBytes *bytes)
{
    g_autoptr(json_t) digest = digest_of(bytes);

    return bytes && json_equal(digest, json_object_get(file->entry, key));
}

static gboolean look_up(CordonProjectFile *file, GError **error)
{
    g_autofree char *path = trust_path(file->project);
    const char *dockerfile = cordon_yaml_get_text(file->settings, "dockerfile");

    file->entry = g_file_test(path, G_FILE_TEST_EXISTS)
                      ? cordon_json_load(path, TRUST_VERSION, error)
                      : json_object();
    if (dockerfile)
        file->dockerfile = cordon_build_read(file->project, dockerfile, NULL);

    gboolean same = is_stored(file, "sha256", file->bytes);
    file->dockerfile_changed =
        same && dockerfile && !is_stored(file, "dockerfile", file->dockerfile);
    file->trusted = same && !file->dockerfile_changed;
    return file->entry != NULL;
}

CordonProjectFile *cordon_project_file_read(const char *project, GError **error)
{
    g_autoptr(CordonProjectFile) file = g_new0(CordonProjectFile, 1);
    g_autofree char *path = NULL;
    g_autoptr(GError) failure = NULL;

    file->project = g_strdup(project);
    if (cordon_settings_locate_project(project, &path, &failure) && !path)
        return look_up(file, error) ? g_steal_pointer(&file) : NULL;
    file->bytes = path ? cordon_yaml_read(path, FALSE, &failure) : NULL;
    if (!file->bytes) {
        cordon_fail(error, "%s; fix that, or pass --untrusted to ignore it", failure->message);
        return NULL;
    }
    file->settings = cordon_yaml_parse(path, g_bytes_get_data(file->bytes, NULL),
                                       g_bytes_get_size(file->bytes), error);
    return file->settings && look_up(file, error) ? g_steal_pointer(&file) : NULL;
}

void cordon_project_file_free(CordonProjectFile *file)
{
    g_clear_pointer(&file->settings, cordon_yaml_free);
    g_clear_pointer(&file->bytes, g_bytes_unref);
    g_clear_pointer(&file->dockerfile, g_bytes_unref);
    json_decref(file->entry);
    g_free(file->project);
    g_free(file);
}

char *cordon_trust_choose_devcontainer(const CordonProjectFile *file)
{
    g_autofree char *chosen = cordon_json_to_bytes(json_object_get(file->entry, "devcontainer"));
    g_auto(GStrv) paths = cordon_devcontainer_list(file->project);

    if (chosen && (g_str_equal(chosen, CORDON_DEVCONTAINER_NONE) ||
                   g_strv_contains((const char *const *)paths, chosen)))
        return g_steal_pointer(&chosen);
    return g_strdup(cordon_devcontainer_usual(paths));
}

gboolean cordon_trust_covers(const CordonProjectFile *file, const CordonDevcontainer *devcontainer)
{
    return g_strcmp0(cordon_json_string(file->entry, "devcontainer_sha256"),
                     devcontainer->digest) == 0;
}

/* One that is not trusted is not even read, so that nothing in it can stop a run. */
static void apply_devcontainer(const CordonProjectFile *file, CordonPolicy *policy)
{
    g_autofree char *path = cordon_trust_choose_devcontainer(file);
    g_auto(GStrv) paths = cordon_devcontainer_list(file->project);
    gboolean once_trusted = cordon_json_string(file->entry, "devcontainer_sha256") != NULL;

    if (!paths[0] || g_strcmp0(path, CORDON_DEVCONTAINER_NONE) == 0)
        return;

    g_autoptr(CordonDevcontainer) found =
        path && once_trusted ? cordon_devcontainer_read(file->project, path, NULL) : NULL;
    if (found && cordon_trust_covers(file, found))
        cordon_policy_take_devcontainer(policy, g_steal_pointer(&found));
    else
        cordon_policy_notice(
            policy, "%s is not trusted%s, so skipped. Read it, then run: cordon trust",
            path ? path : paths[0], once_trusted ? " since it or a file of its changed" : "");
}

static gboolean apply_settings(const CordonProjectFile *file, CordonPolicy *policy,
                               gboolean trusted, GError **error)
{
    if (file->settings &&
        !cordon_policy_apply_file(policy, file->settings,
                                  trusted ? CORDON_AUTHOR_PROJECT : CORDON_AUTHOR_STRANGER, FALSE,
                                  error))
        return FALSE;
    if (trusted && file->dockerfile && policy->build.dockerfile)
        policy->build.text = g_bytes_ref(file->dockerfile);
    return TRUE;
}

gboolean cordon_project_file_apply(const CordonProjectFile *file, CordonPolicy *policy,
                                   GError **error)
{
    apply_devcontainer(file, policy);
    if (file->dockerfile_changed)
        cordon_policy_notice(policy, "%s has changed since it was trusted",
                             cordon_yaml_get_text(file->settings, "dockerfile"));
    return apply_settings(file, policy, file->trusted, error);
}

/* Steps can have grants that the file only implies. */
static void note_reach(CordonPolicy *policy, const char *title, const CordonSteps *steps)
{
    g_autofree char *list = g_strjoinv(", ", (char **)steps->allow->pdata);

    if (steps->allow->len > 0)
        cordon_policy_notice(policy, "its %s steps may reach %s", title, list);
}

CordonPolicy *cordon_project_file_try(const CordonProjectFile *file,
                                      CordonDevcontainer *devcontainer, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();

    policy->project = g_strdup(file->project);
    if (devcontainer)
        cordon_policy_take_devcontainer(policy, devcontainer);
    if (!apply_settings(file, policy, TRUE, error) ||
        !cordon_policy_settle_environment(policy, error))
        return NULL;
    note_reach(policy, "setup", &policy->setup);
    note_reach(policy, "prepare", &policy->prepare);
    return g_steal_pointer(&policy);
}

json_t *cordon_trust_describe_alone(const char *project, CordonDevcontainer *devcontainer,
                                    GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();

    policy->project = g_strdup(project);
    cordon_policy_take_devcontainer(policy, devcontainer);

    json_t *lines = cordon_policy_settle_environment(policy, error)
                        ? cordon_policy_describe_environment(policy)
                        : NULL;
    policy->devcontainer = NULL;
    return lines;
}

/* Takes @members. */
static gboolean store(CordonProjectFile *file, json_t *members, GError **error)
{
    g_autofree char *path = trust_path(file->project);
    g_autofree char *folder = g_path_get_dirname(path);

    json_object_update_new(file->entry, members);
    json_object_set_new(file->entry, "project", cordon_json_from_bytes(file->project));
    return cordon_make_dir(folder, error) &&
           cordon_json_save(path, file->entry, TRUST_VERSION, error);
}

gboolean cordon_trust_grant(CordonProjectFile *file, GError **error)
{
    return store(file,
                 json_pack("{s:o, s:o}", "sha256", digest_of(file->bytes), "dockerfile",
                           digest_of(file->dockerfile)),
                 error);
}

gboolean cordon_trust_grant_devcontainer(CordonProjectFile *file,
                                         const CordonDevcontainer *devcontainer, GError **error)
{
    const char *path = devcontainer ? devcontainer->path : CORDON_DEVCONTAINER_NONE;

    return store(file,
                 json_pack("{s:o, s:s?}", "devcontainer", cordon_json_from_bytes(path),
                           "devcontainer_sha256", devcontainer ? devcontainer->digest : NULL),
                 error);
}

gboolean cordon_trust_revoke(const char *project, GError **error)
{
    g_autofree char *path = trust_path(project);

    return unlink(path) == 0 || errno == ENOENT ||
           cordon_fail_errno(error, "cannot remove %s", path);
}
