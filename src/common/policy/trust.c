/*
 * Trust is one small file per project, outside it, holding the hash of the accepted cordon.yaml.
 * The file is read once, and the same bytes are hashed and parsed.
 */
#include "policy/trust.h"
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

static gboolean look_up(CordonProjectFile *file, GError **error)
{
    g_autofree char *path = trust_path(file->project);

    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;

    g_autoptr(json_t) entry = cordon_json_load(path, TRUST_VERSION, error);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->bytes);
    file->trusted = g_strcmp0(json_string_value(json_object_get(entry, "sha256")), digest) == 0;
    return entry != NULL;
}

CordonProjectFile *cordon_project_file_read(const char *project, GError **error)
{
    g_autoptr(CordonProjectFile) file = g_new0(CordonProjectFile, 1);
    g_autofree char *path = NULL;
    g_autoptr(GError) failure = NULL;

    file->project = g_strdup(project);
    if (cordon_settings_locate_project(project, &path, &failure) && !path)
        return g_steal_pointer(&file);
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
    g_free(file->project);
    g_free(file);
}

/* Steps can have grants that the file only implies. */
static void note_reach(CordonPolicy *policy, const char *title, const CordonSteps *steps)
{
    g_autofree char *list = g_strjoinv(", ", (char **)steps->allow->pdata);

    if (steps->run->len > 0 && steps->allow->len > 0)
        cordon_policy_notice(policy, "its %s steps may reach %s", title, list);
}

char **cordon_project_file_check(const CordonProjectFile *file, GError **error)
{
    g_autoptr(CordonPolicy) policy = cordon_policy_new();

    policy->project = g_strdup(file->project);
    if (!cordon_policy_apply_file(policy, file->settings, CORDON_AUTHOR_PROJECT, FALSE, error))
        return NULL;
    note_reach(policy, "setup", &policy->setup);
    note_reach(policy, "prepare", &policy->prepare);
    return g_strdupv((char **)policy->notices->pdata);
}

gboolean cordon_trust_grant(const CordonProjectFile *file, GError **error)
{
    g_autofree char *path = trust_path(file->project);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->bytes);
    g_autoptr(json_t) entry =
        json_pack("{s:o, s:s}", "project", cordon_json_from_bytes(file->project), "sha256", digest);

    return cordon_make_dir(folder, error) && cordon_json_save(path, entry, TRUST_VERSION, error);
}

gboolean cordon_trust_revoke(const char *project, GError **error)
{
    g_autofree char *path = trust_path(project);

    return unlink(path) == 0 || errno == ENOENT ||
           cordon_fail_errno(error, "cannot remove %s", path);
}
