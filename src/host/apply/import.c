/* cordon-intake checks and indexes the packs. Here they are only copied, and never over another. */
#include "apply/import.h"

#include "base/error.h"
#include "base/file.h"
#include "changes/worktree.h"
#include "messages/set.h"
#include "os/os.h"
#include "review/incoming.h"
#include "review/lend.h"
#include "review/set-job.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATHS_MAX (128 << 20)

static gboolean is_pack(const char *name)
{
    return g_regex_match_simple("^pack-([0-9a-f]{40}|[0-9a-f]{64})\\.pack$", name,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* Whoever may read the folder may read its packs, as core.sharedRepository wants. */
static gboolean fill(int copy, const char *source, const char *folder)
{
    cordon_autofd int original = open(source, O_RDONLY | O_CLOEXEC);
    struct stat status;

    return original >= 0 && stat(folder, &status) == 0 && cordon_copy_sparse(original, copy) &&
           fchmod(copy, status.st_mode & 0444) == 0 && cordon_os_sync(copy) == 0;
}

static gboolean install(const char *from, const char *to, const char *name, GError **error)
{
    g_autofree char *source = g_build_filename(from, name, NULL);
    g_autofree char *target = g_build_filename(to, name, NULL);
    /* Git prunes such a name, if a kill leaves it there. */
    g_autofree char *draft = g_build_filename(to, "tmp_pack_XXXXXX", NULL);

    if (!cordon_is_missing(target))
        return TRUE;

    cordon_autofd int copy = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (copy < 0)
        return cordon_worktree_fail(error, "write to", to);
    if ((fill(copy, source, to) || cordon_worktree_fail(error, "write", target)) &&
        cordon_move(draft, target, error))
        return TRUE;
    unlink(draft);
    return FALSE;
}

/* Git sees a pack once it has an index, so that comes last. */
gboolean cordon_import_packs(const CordonRepository *repository, const CordonSetJob *job,
                             GError **error)
{
    g_autofree char *objects = g_build_filename(job->scratch->folder, "objects", NULL);
    g_autofree char *from = g_build_filename(objects, "pack", NULL);
    g_autofree char *to = g_build_filename(repository->project->common_dir, "objects/pack", NULL);
    g_auto(GStrv) names =
        cordon_incoming_check_tree(objects, error) ? cordon_list_folder(from, error) : NULL;

    if (names == NULL)
        return FALSE;
    if (mkdir(to, 0777) != 0 && errno != EEXIST)
        return cordon_worktree_fail(error, "create", to);
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *index = g_strdup_printf("%.*s.idx", (int)strcspn(*name, "."), *name);

        if (is_pack(*name) &&
            (!install(from, to, *name, error) || !install(from, to, index, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_import_commits(const CordonRepository *repository, const CordonChanges *changes,
                               const CordonCommits *commits, GError **error)
{
    g_autoptr(CordonSetJob) job = cordon_set_job_new_in_project(
        "import", changes, json_pack("{si}", "number", commits->number), error);
    g_autoptr(GBytes) nothing = cordon_set_job_run(job, 0, error);

    return nothing != NULL && cordon_import_packs(repository, job, error);
}

char *cordon_import_leftovers(const CordonRepository *repository, const CordonChanges *changes,
                              const GPtrArray *files, GPtrArray *user_edits, GError **error)
{
    json_t *paths = json_array();

    for (guint i = 0; i < files->len; i++)
        json_array_append_new(paths,
                              cordon_json_from_bytes(((CordonChange *)files->pdata[i])->path));

    g_autoptr(CordonSetJob) job = cordon_set_job_new_in_project(
        "commit-leftovers", changes, json_pack("{so}", "files", paths), error);

    if (job == NULL)
        return NULL;
    cordon_lend_identity(job->job, repository);

    g_autoptr(GBytes) output = cordon_set_job_run(job, PATHS_MAX, error);
    GPtrArray *edited = output != NULL ? cordon_set_read_paths(output, error) : NULL;

    if (edited == NULL)
        return NULL;
    g_ptr_array_extend_and_steal(user_edits, edited);

    const char *commit = cordon_json_string(job->result, "commit");
    if (commit == NULL || !cordon_is_object_id(commit)) {
        cordon_intake_misbehaved(error);
        return NULL;
    }
    return cordon_import_packs(repository, job, error) ? g_strdup(commit) : NULL;
}

GHashTable *cordon_import_find_filtered(const CordonChanges *changes, GError **error)
{
    g_autoptr(CordonSetJob) job =
        cordon_set_job_new_in_project("find-filtered", changes, NULL, error);
    g_autoptr(GBytes) answers = cordon_set_job_ask(job, changes->files->len, error);
    GHashTable *filtered = answers != NULL ? g_hash_table_new(NULL, NULL) : NULL;

    for (guint i = 0; filtered != NULL && i < changes->files->len; i++) {
        if (((const char *)g_bytes_get_data(answers, NULL))[i])
            g_hash_table_add(filtered, changes->files->pdata[i]);
    }
    return filtered;
}
