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
#include "base/path.h"
#include "changes/manifest.h"
#include "changes/patterns.h"
#include "changes/worktree.h"
#include "intake/fetch.h"
#include "intake/guest-script.h"
#include "intake/receive.h"
#include "intake/settled.h"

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

    const CordonTreeRequest request = { .flags = (collection->last ? CORDON_TREE_KILL : 0) |
                                                 (collection->live ? CORDON_TREE_SETTLED : 0),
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

static guint count_patches(GBytes *series)
{
    static const char mark[] = " Mon Sep 17 00:00:00 2001\nFrom: ";
    gsize size;
    const char *at = g_bytes_get_data(series, &size), *end = at + size;
    guint count = 0;

    for (; (at = memmem(at, (gsize)(end - at), mark, strlen(mark))) != NULL; at++)
        count++;
    return count;
}

static gboolean count_series(const Collecting *work, GError **error)
{
    if (cordon_is_missing(work->series))
        return TRUE;

    g_autoptr(GBytes) series = cordon_content_map(work->series, error);
    if (series == NULL)
        return FALSE;
    /* A tag with no commit is still something to be told of. */
    work->changes->n_patches = MAX(count_patches(series), g_bytes_get_size(series) > 0);
    return TRUE;
}

/* Whether the files of the commit @id are those that the guest's are compared with. */
static gboolean is_expected(const CordonGiven *given, const char *id)
{
    return g_strcmp0(id, given->host_head) == 0 || cordon_given_ends_trail(given, id);
}

/* A HEAD with no new commit is no tip, and yet it accounts for files in the set. */
static void explain_head(CordonChanges *changes, const CordonGuestRepository *own)
{
    if (own->unfinished != NULL) {
        g_ptr_array_add(changes->warnings,
                        g_strdup_printf("The guest's git is in the middle of a %s, and its files "
                                        "are as that left them.",
                                        own->unfinished));
    } else if (own->head == NULL || own->given == NULL ||
               cordon_changes_find_head(changes) != NULL) {
        return;
    } else if (is_expected(own->given, own->head)) {
        changes->end_branch = g_strdup(own->branch);
    } else {
        g_ptr_array_add(
            changes->warnings,
            g_strdup_printf("The guest's HEAD (%.200s) moved to %.12s, a commit that "
                            "you have. What that changed comes back as uncommitted edits.",
                            own->branch != NULL ? own->branch : "detached", own->head));
    }
}

static gboolean fill(Collecting *work, GError **error)
{
    const CordonCollection *collection = work->evidence.collection;
    CordonChanges *changes = work->changes;

    for (const char *const *path = collection->claimed; path != NULL && *path != NULL; path++)
        g_hash_table_add(work->evidence.claimed, g_strdup(*path));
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
    for (guint i = 0; i < work->repositories->len; i++) {
        CordonGuestRepository *repository = work->repositories->pdata[i];

        cordon_fetch(changes, repository, work->series, &room);
        if (*repository->path == '\0' && changes->incomplete == NULL)
            explain_head(changes, repository);
    }
    return count_series(work, error);
}

static gboolean fill_live(Collecting *work, GError **error)
{
    if (!ask_for_listing(work, NULL, error))
        return FALSE;
    cordon_settled_narrow(work->listing, &work->evidence);

    g_autoptr(GArray) wanted =
        cordon_sort_listing(&work->evidence, work->changes, work->spares, error);
    return wanted != NULL &&
           cordon_settled_receive(&work->evidence, work->stream, wanted, work->changes, error);
}

gboolean cordon_collect_into(const CordonCollection *collection, const char *folder, GError **error)
{
    g_autofree char *set = g_build_filename(folder, "set", NULL);
    g_autofree char *spares = g_build_filename(folder, "spares", NULL);
    g_auto(Collecting) work = {
        .evidence = { collection, NULL, cordon_change_path_table(NULL),
                      cordon_change_path_table(NULL), cordon_change_path_table(NULL) },
        .stream = -1,
        .changes = cordon_changes_new(collection->name, set, collection->project, error),
        .series = g_build_filename(folder, "series", NULL),
        .repositories =
            g_ptr_array_new_with_free_func((GDestroyNotify)cordon_guest_repository_free),
    };

    if (work.changes != NULL)
        work.spares = cordon_changes_new(collection->name, spares, collection->project, error);
    return work.spares != NULL && (collection->live ? fill_live : fill)(&work, error) &&
           cordon_changes_hand_over(work.changes, error) &&
           cordon_changes_hand_over(work.spares, error);
}

static int open_stream(gpointer data G_GNUC_UNUSED, GError **error)
{
    g_auto(CordonMessage) answer = { 0 };

    if (!cordon_task_ask(json_pack("{ss}", "ask", "stream"), NULL, 0, &answer, error))
        return -1;
    if (answer.n_fds == 1)
        return g_steal_fd(&answer.fds[0]);
    cordon_fail(error, "cannot receive a stream: too many open files");
    return -1;
}

gboolean cordon_task_receive(CordonTask *task, GError **error)
{
    g_autofree char *project = cordon_task_text(task, "project");
    g_autofree char *workspace = cordon_task_text(task, "workspace");
    g_auto(GStrv) out = cordon_json_to_strv(json_object_get(task->arguments, "out"));
    g_auto(GStrv) claimed = cordon_json_to_strv(json_object_get(task->arguments, "claimed"));
    g_autoptr(CordonBase) base = cordon_base_load(workspace, error);
    const CordonCollection collection = {
        .name = cordon_json_string(task->arguments, "name"),
        .project = project,
        .base = base,
        .out = (const char *const *)out,
        .last = cordon_json_bool(task->arguments, "last"),
        .claimed = (const char *const *)claimed,
        .open = open_stream,
        .git = cordon_guest_script_ask,
        .live = cordon_json_bool(task->arguments, "live"),
        .stamps = cordon_task_fd(0),
    };

    return base != NULL && cordon_collect_into(&collection, task->folder, error);
}
