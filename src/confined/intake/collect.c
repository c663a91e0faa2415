/*
 * The guest's tree is the packs plus its listing. The change set is that tree against the base as
 * it is now, which apply and sync may have advanced. The host decides what stays behind before it
 * asks for any bytes, so an ignored build folder costs little more than its names.
 *
 * What no real file system could hold ends the collection. What a careless program could make, such
 * as a huge file or a malformed commit, makes the set incomplete, so that the rest can be applied.
 */
#include "intake/collect.h"

#include "base/error.h"
#include "base/file.h"
#include "changes/manifest.h"
#include "changes/patterns.h"
#include "intake/commits.h"
#include "intake/fetch.h"
#include "intake/held.h"
#include "intake/patch.h"
#include "intake/receive.h"
#include "review/kept.h"
#include "review/stored.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    CordonEvidence evidence;
    CordonListing *listing;
    int stream;
    CordonChanges *changes, *spares;
    char *series;
    GPtrArray *repositories; /* CordonGuestRepository */
} Collecting;

static void collecting_clear(Collecting *work)
{
    cordon_close(&work->stream);
    g_clear_pointer(&work->listing, cordon_listing_free);
    g_clear_pointer(&work->changes, cordon_changes_free);
    g_clear_pointer(&work->spares, cordon_changes_free);
    g_hash_table_unref(work->evidence.claimed);
    g_hash_table_unref(work->evidence.worktrees);
    g_hash_table_unref(work->evidence.strays);
    g_ptr_array_unref(work->repositories);
    g_free(work->series);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Collecting, collecting_clear)

/* Dependency folders are entered only on the way to one of @paths. */
static gboolean ask_for_listing(Collecting *work, const char *const *paths, GError **error)
{
    const CordonCollection *collection = work->evidence.collection;
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);

    cordon_close(&work->stream);
    if (patterns == NULL || (work->stream = collection->open(collection->data, error)) < 0)
        return FALSE;

    const CordonTreeRequest request = { .flags = collection->last ? CORDON_TREE_KILL : 0,
                                        .paths = paths,
                                        .skip = cordon_patterns_left_behind(patterns) };
    if (!cordon_tree_request_send(work->stream, &request))
        return cordon_fail_errno(error, "cannot ask the guest for its changes");
    work->evidence.listing = work->listing =
        cordon_listing_receive(work->stream, collection->base, error);
    return work->listing != NULL;
}

static void add_all(GHashTable *set, const GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++)
        g_hash_table_add(set, g_strdup(paths->pdata[i]));
}

static gboolean changes_ignore_rules(const CordonListing *listing)
{
    GHashTableIter iter;
    gpointer path;

    g_hash_table_iter_init(&iter, listing->paths);
    while (g_hash_table_iter_next(&iter, &path, NULL)) {
        if (g_str_equal(cordon_change_path_name(path), ".gitignore"))
            return TRUE;
    }
    return FALSE;
}

static gboolean list_repository(Collecting *work, const char *path, GPtrArray *links,
                                GError **error)
{
    CordonGuestRepository *repository = cordon_guest_git_list(
        work->evidence.collection, path, work->repositories->len, links, error);

    if (repository == NULL)
        return FALSE;
    g_ptr_array_add(work->repositories, repository);
    g_ptr_array_extend(links, repository->links, NULL, NULL);
    add_all(work->evidence.worktrees, repository->worktrees);
    add_all(work->evidence.strays, repository->strays);
    add_all(work->evidence.claimed, repository->tracked);
    if (repository->failed)
        cordon_changes_fall_short(work->changes,
                                  "the guest's git cannot read an index or a worktree%s%s",
                                  *path != '\0' ? " of " : "", path);
    return TRUE;
}

/* The guest's git may now see files that the host's rules, which it has changed, still ignore. */
static void claim_unignored(Collecting *work)
{
    const CordonCollection *collection = work->evidence.collection;
    g_autoptr(GPtrArray) paths =
        changes_ignore_rules(work->listing) ? cordon_guest_git_unignored(collection, NULL) : NULL;

    /* If it cannot say, they are left behind and named like any ignored file. */
    if (paths != NULL)
        add_all(work->evidence.claimed, paths);
}

/* In path order, so that a repository comes before its submodules. */
static void list_repositories(Collecting *work)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(work->listing->repositories);
    g_autoptr(GPtrArray) links = g_ptr_array_new();

    if (paths->len > CORDON_REPOSITORIES_MAX)
        cordon_changes_fall_short(work->changes, "the guest wrote to more than %d repositories",
                                  CORDON_REPOSITORIES_MAX);
    for (guint i = 0; i < MIN(paths->len, CORDON_REPOSITORIES_MAX); i++) {
        const char *path = paths->pdata[i];
        g_autoptr(GError) error = NULL;

        if ((*path != '\0' && !cordon_change_path_check(path, &error)) ||
            !list_repository(work, path, links, &error))
            cordon_changes_fall_short(work->changes, "cannot list the guest's commits%s%.200s: %s",
                                      *path != '\0' ? " in " : "", path, error->message);
    }
}

/* What has come back once must not drop out of the set when --continue makes a new guest. */
static void claim_earlier(Collecting *work, const CordonChanges *earlier)
{

    for (guint i = 0; earlier != NULL && i < earlier->files->len; i++) {
        const CordonChange *change = earlier->files->pdata[i];

        if (!change->applied && (change->is_forced || change->is_output))
            g_hash_table_add(work->evidence.claimed, g_strdup(change->path));
    }
}

/* Returns: the skipped folders that have a claimed file in them. */
static GHashTable *find_claimed_caches(const Collecting *work)
{
    GHashTable *caches = cordon_change_path_table(NULL);
    GHashTableIter iter;
    gpointer path;

    g_hash_table_iter_init(&iter, work->evidence.claimed);
    while (g_hash_table_size(work->listing->skipped) > 0 &&
           g_hash_table_iter_next(&iter, &path, NULL)) {
        g_autofree char *above = g_strdup(path);

        while (cordon_change_path_ascend(above)) {
            if (g_hash_table_contains(work->listing->skipped, above))
                g_hash_table_add(caches, g_strdup(above));
        }
    }
    return caches;
}

static gboolean open_claimed_caches(Collecting *work, GError **error)
{
    const char *const *out = work->evidence.collection->out;
    g_autoptr(GHashTable) caches = find_claimed_caches(work);
    g_autoptr(GPtrArray) folders = cordon_path_keys(caches);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (folders->len == 0)
        return TRUE;
    if (out != NULL)
        g_strv_builder_addv(builder, (const char **)out);
    for (guint i = 0; i < folders->len; i++)
        g_strv_builder_add(builder, folders->pdata[i]);

    g_auto(GStrv) paths = g_strv_builder_end(builder);
    g_clear_pointer(&work->listing, cordon_listing_free);
    if (!ask_for_listing(work, (const char *const *)paths, error))
        return FALSE;
    add_all(work->listing->opened, folders);
    return TRUE;
}

/* The guest knows such a blob's id, and the host's repository would supply its content. */
static gboolean names_withheld_blob(const CordonCandidate *candidate, const CordonBase *base)
{
    const CordonGiven *given =
        cordon_base_repository(base, cordon_commits_home(candidate->commits));

    return given != NULL && candidate->blob[CORDON_NEW] != NULL &&
           bsearch(&candidate->blob[CORDON_NEW], given->withheld, g_strv_length(given->withheld),
                   sizeof(char *), cordon_path_compare) != NULL;
}

/* Checking such a commit out would overwrite the host's file: git does not spare ignored ones. */
static gboolean hold_withheld_in_commits(CordonChanges *changes, const CordonBase *base,
                                         GError **error)
{
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_candidate_free);

    if (!cordon_commits_add_candidates(changes, candidates, error))
        return FALSE;
    for (guint i = 0; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];

        if (cordon_base_boundary(base, candidate->path) == CORDON_BOUNDARY_WITHHELD)
            g_hash_table_insert(changes->held_in_commits, g_strdup(candidate->path),
                                g_strdup("would replace a file that was withheld from the guest"));
        else if (names_withheld_blob(candidate, base))
            g_hash_table_insert(changes->held_in_commits, g_strdup(candidate->path),
                                g_strdup("would get the content of a secret in your history"));
    }
    return TRUE;
}

/* An incomplete set must not take the place of commits that had come out safely. */
static gboolean has_less(const CordonChanges *changes, const CordonChanges *earlier)
{
    g_autoptr(GHashTable) now = cordon_change_path_table(NULL);
    gboolean lacks = FALSE;

    for (int pass = 0; earlier != NULL && pass <= 1; pass++) {
        const GPtrArray *repositories = (pass == 0 ? changes : earlier)->repositories;

        for (guint i = 0; i < repositories->len; i++) {
            const CordonCommits *commits = repositories->pdata[i];

            for (guint n = 0; n < commits->tips->len; n++) {
                const CordonTip *tip = commits->tips->pdata[n];
                char *key = g_strconcat(tip->ref, " ", cordon_commits_home(commits), NULL);

                lacks |= g_hash_table_add(now, key) && pass == 1 && !tip->applied;
            }
        }
    }
    return lacks;
}

static gboolean fill(Collecting *work, GError **error)
{
    const CordonCollection *collection = work->evidence.collection;
    CordonChanges *changes = work->changes;
    g_autoptr(CordonChanges) earlier = cordon_changes_load(changes->name, NULL);

    changes->has_history = cordon_base_has_history(collection->base);
    changes->start_commit = g_strdup(cordon_base_head(collection->base));
    claim_earlier(work, earlier);
    if (!ask_for_listing(work, collection->out, error))
        return FALSE;
    list_repositories(work);
    claim_unignored(work);

    g_autoptr(GArray) wanted =
        open_claimed_caches(work, error)
            ? cordon_sort_listing(&work->evidence, changes, work->spares, error)
            : NULL;
    if (wanted == NULL ||
        !cordon_receive_files(&work->evidence, work->stream, wanted, changes, work->spares, error))
        return FALSE;

    CordonFetchRoom room = { CORDON_PACKS_SIZE_MAX, CORDON_TIPS_MAX };
    for (guint i = 0; i < work->repositories->len; i++)
        cordon_fetch(changes, work->repositories->pdata[i], work->series, &room);
    if (changes->incomplete != NULL && (collection->whole_only || has_less(changes, earlier)))
        return cordon_fail(error, "%s", changes->incomplete);
    return hold_withheld_in_commits(changes, collection->base, error) &&
           cordon_kept_count_series(changes, collection->machine, work->series, error);
}

static gboolean store(Collecting *work, GError **error)
{
    CordonChanges *changes = work->changes;
    gint64 machine = work->evidence.collection->machine;

    if (!cordon_changes_pending(changes)) {
        if (!cordon_changes_discard(changes->name, error))
            return FALSE;
    } else if (!cordon_patch_count_lines(changes, error) ||
               !cordon_held_judge_given(changes, work->evidence.collection->base, error) ||
               !cordon_changes_save(changes, error) ||
               !cordon_changes_replace(changes->name, changes->folder, error)) {
        return FALSE;
    }
    g_free(changes->folder);
    changes->folder = cordon_changes_folder(changes->name);
    return cordon_kept_store_spares(changes, work->spares, machine, error) &&
           cordon_kept_store_series(changes, machine, work->series, error);
}

static gboolean collect_in(Collecting *work, const char *draft, GError **error)
{
    const CordonCollection *collection = work->evidence.collection;
    g_autofree char *set = g_build_filename(draft, "set", NULL);
    g_autofree char *spares = g_build_filename(draft, "spares", NULL);

    work->series = g_build_filename(draft, "series", NULL);
    work->changes = cordon_changes_new(collection->name, set, collection->project, error);
    if (work->changes != NULL)
        work->spares = cordon_changes_new(collection->name, spares, collection->project, error);
    return work->spares != NULL && fill(work, error) && store(work, error);
}

CordonChanges *cordon_collect(const CordonCollection *collection, GError **error)
{
    g_autofree char *folder = cordon_changes_folder(collection->name);
    g_autofree char *draft = g_strconcat(folder, ".draft", NULL);
    cordon_autofd int lock = cordon_changes_lock(collection->name, error);
    g_auto(Collecting) work = {
        .evidence = { collection, NULL, cordon_change_path_table(NULL),
                      cordon_change_path_table(NULL), cordon_change_path_table(NULL) },
        .stream = -1,
        .repositories =
            g_ptr_array_new_with_free_func((GDestroyNotify)cordon_guest_repository_free),
    };

    if (lock < 0 || !cordon_remove_tree(draft, error))
        return NULL;

    gboolean ok = collect_in(&work, draft, error);
    cordon_remove_tree(draft, NULL);
    return ok ? g_steal_pointer(&work.changes) : NULL;
}
