#include "batch/results.h"

#include "base/error.h"
#include "base/file.h"
#include "base/host.h"
#include "store/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* With the random number at its end, no one else can foresee the name of a task's workspace. */
#define WORKSPACE_PREFIX "batch-"

enum {
    STEM_LENGTH = 33 /* of the task's name, between those two */
};

char *cordon_results_own_path(const char *results, const char *entry)
{
    return g_build_filename(results, ".batch", entry, NULL);
}

/* Making a file that must be new is one step on a network's file system too. */
static gboolean become_owner(const char *results, GError **error)
{
    g_autofree char *path = cordon_results_own_path(results, "owner");
    g_autoptr(json_t) earlier = cordon_json_load(path, CORDON_BATCH_VERSION, NULL);
    g_autoptr(json_t) stamp = cordon_host_stamp(results);
    const char *host = cordon_host_stamp_other(earlier, results);

    if (earlier != NULL && host == NULL)
        return TRUE;

    cordon_autofd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST)
        return cordon_fail_as(
            error, CORDON_ERROR_BUSY,
            "a batch on %s is using %s; wait for it, or if it was killed, delete %s",
            host != NULL ? host : "another host", results, path);
    if (fd < 0)
        return cordon_fail_errno(error, "cannot create %s", path);
    if (cordon_json_save(path, stamp, CORDON_BATCH_VERSION, error))
        return TRUE;
    unlink(path);
    return FALSE;
}

static gboolean check_entry(const char *path, const char *own, GError **error)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return errno == ENOENT || cordon_fail_errno(error, "cannot read %s", path);
    return (!S_ISLNK(status.st_mode) && status.st_uid == geteuid()) ||
           cordon_fail(error, "%s is %s; delete %s, or give -o another folder", path,
                       S_ISLNK(status.st_mode) ? "a link, which no batch makes" : "another user's",
                       own);
}

/* The folder may have come with a project, whose links would choose what is written and deleted. */
static gboolean check_own_folder(const char *own, GError **error)
{
    g_auto(GStrv) entries = check_entry(own, own, error) ? cordon_list_folder(own, error) : NULL;

    for (char **entry = entries; entry != NULL && *entry != NULL; entry++) {
        g_autofree char *path = g_build_filename(own, *entry, NULL);

        if (!check_entry(path, own, error))
            return FALSE;
    }
    return entries != NULL;
}

int cordon_results_claim(const char *results, GError **error)
{
    g_autofree char *own = cordon_results_own_path(results, NULL);
    g_autofree char *path = cordon_results_own_path(results, "lock");
    g_autoptr(GError) failure = NULL;

    if (!cordon_make_dir(own, error) || !check_own_folder(own, error))
        return -1;

    cordon_autofd int lock = cordon_lock(path, LOCK_EX | LOCK_NB, &failure);
    if (lock >= 0)
        return become_owner(results, error) ? g_steal_fd(&lock) : -1;
    if (cordon_error_code(failure) == CORDON_ERROR_BUSY)
        cordon_fail_as(error, CORDON_ERROR_BUSY,
                       "another batch is using %s; wait for it, or give -o another folder",
                       results);
    else
        g_propagate_error(error, g_steal_pointer(&failure));
    return -1;
}

void cordon_results_release(const char *results, int claim)
{
    g_autofree char *path = cordon_results_own_path(results, "owner");

    unlink(path);
    close(claim);
}

json_t *cordon_results_load(const char *results, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(results, name, CORDON_BATCH_RESULT, NULL);

    return cordon_json_load(path, CORDON_BATCH_VERSION, error);
}

gboolean cordon_results_has(const char *results, const char *name)
{
    g_autofree char *path = g_build_filename(results, name, CORDON_BATCH_RESULT, NULL);

    return access(path, F_OK) == 0;
}

gboolean cordon_results_retire(const char *results, const char *name, GError **error)
{
    g_autoptr(json_t) result = cordon_results_load(results, name, NULL);
    g_autofree char *folder = g_build_filename(results, name, NULL);
    g_autofree char *shelf = cordon_results_own_path(results, "replaced");
    g_autofree char *place = NULL;

    for (guint n = 1; place == NULL || g_file_test(place, G_FILE_TEST_EXISTS); n++) {
        g_free(place);
        place = g_strdup_printf("%s/%s.%u", shelf, name, n);
    }
    /* Moved first in any case, so that half of it is never taken for something of the user's. */
    return cordon_make_dir(shelf, error) && cordon_move(folder, place, error) &&
           (result == NULL || cordon_json_bool(result, "finished") ||
            cordon_remove_tree(place, error));
}

static char *make_stem(const char *name)
{
    return g_strcanon(g_strdup_printf(WORKSPACE_PREFIX "%.*s-", STEM_LENGTH, name),
                      G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
}

char *cordon_results_begin(const char *results, const char *name, char **draft, GError **error)
{
    g_autofree char *stem = make_stem(name);
    g_autofree char *workspace = g_strdup_printf("%s%08x", stem, g_random_int());
    g_autofree char *attempts = cordon_results_own_path(results, "attempts");
    g_autofree char *drafts = cordon_results_own_path(results, "drafts");
    g_autofree char *link = g_build_filename(attempts, workspace, NULL);
    g_autofree char *target = g_build_filename("../..", name, NULL);

    *draft = g_build_filename(drafts, workspace, NULL);
    return cordon_make_dir(attempts, error) &&
                   (symlink(target, link) == 0 ||
                    cordon_fail_errno(error, "cannot create %s", link)) &&
                   cordon_make_dir(*draft, error)
               ? g_steal_pointer(&workspace)
               : NULL;
}

gboolean cordon_results_publish(const char *results, const char *name, const char *draft,
                                json_t *result, GError **error)
{
    g_autofree char *file = g_build_filename(draft, CORDON_BATCH_RESULT, NULL);
    g_autofree char *folder = g_build_filename(results, name, NULL);
    g_autoptr(GError) failure = NULL;

    if ((cordon_json_save(file, result, CORDON_BATCH_VERSION, &failure) &&
         cordon_sync_tree(draft, &failure) && cordon_move(draft, folder, &failure)) ||
        (!cordon_is_missing(draft) && cordon_results_has(results, name)))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

/* Returns: whether it has gone. Until its task has @finished, it may hold the only work on that. */
static gboolean remove_workspace(const char *name, gboolean finished, GStrvBuilder *elsewhere)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(name, &error);

    if (workspace == NULL)
        return cordon_error_code(error) == CORDON_ERROR_NOT_FOUND;
    if (finished && cordon_workspace_state(workspace) == CORDON_WORKSPACE_ELSEWHERE) {
        g_autofree char *place =
            g_strdup_printf("%s on %s", name, cordon_workspace_other_host(workspace));

        g_strv_builder_add(elsewhere, place);
    }
    if (!finished &&
        (cordon_workspace_has_changes(workspace) || cordon_workspace_has_keepsakes(workspace)))
        return FALSE;

    cordon_autofd int lock = cordon_workspace_lock(workspace, NULL);
    return lock >= 0 &&
           cordon_workspace_remove(
               workspace, finished ? CORDON_VERDICT_DROPPED : CORDON_VERDICT_INCOMPLETE, NULL);
}

static void settle_attempt(const char *results, const char *workspace, GStrvBuilder *elsewhere)
{
    g_autofree char *attempts = cordon_results_own_path(results, "attempts");
    g_autofree char *drafts = cordon_results_own_path(results, "drafts");
    g_autofree char *link = g_build_filename(attempts, workspace, NULL);
    g_autofree char *draft = g_build_filename(drafts, workspace, NULL);
    g_autoptr(json_t) result = cordon_results_load(attempts, workspace, NULL);
    gboolean finished = cordon_json_bool(result, "finished");
    gboolean kept = finished && g_strcmp0(cordon_json_string(result, "workspace"), workspace) == 0;

    if (result != NULL && (kept || remove_workspace(workspace, finished, elsewhere)) &&
        cordon_remove_tree(draft, NULL))
        unlink(link);
}

static gboolean has_number(const char *workspace)
{
    return g_regex_match_simple("-[0-9a-f]{8}$", workspace, G_REGEX_RAW, 0);
}

GStrv cordon_results_sweep(const char *results, const char *name)
{
    g_autofree char *attempts = cordon_results_own_path(results, "attempts");
    g_autofree char *stem = name != NULL ? make_stem(name) : g_strdup(WORKSPACE_PREFIX);
    g_auto(GStrv) workspaces = cordon_list_folder(attempts, NULL);
    g_autoptr(GStrvBuilder) elsewhere = g_strv_builder_new();

    for (char **workspace = workspaces; workspace != NULL && *workspace != NULL; workspace++) {
        if (g_str_has_prefix(*workspace, stem) && has_number(*workspace))
            settle_attempt(results, *workspace, elsewhere);
    }
    return g_strv_builder_end(elsewhere);
}
