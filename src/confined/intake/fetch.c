/*
 * The guest's .git never comes back. Its git is asked for a pack, and the host's git checks that
 * strictly, in a folder of the change set, and works out for itself which commits are new. A pack
 * that fails is asked for again in halves, so that one bad commit does not keep the others back.
 */
#include "intake/fetch.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "changes/refs.h"
#include "changes/worktree.h"
#include "intake/commits.h"
#include "intake/held.h"
#include "intake/lent.h"
#include "intake/since.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define TRIES_MAX 40
#define COMMITS_MAX 500000

typedef struct {
    CordonChanges *changes;
    CordonCommits *commits;
    const CordonGuestRepository *from;
    CordonRepository *repository;
    const GPtrArray *shared; /* what the host has of what the guest was given */
    guint tries;
    CordonFetchRoom *room;
    gint64 began; /* the first try */
} Fetch;

static gboolean refuse(GError **error)
{
    if (*error != NULL)
        (*error)->code = CORDON_ERROR_REFUSED;
    return FALSE;
}

static GStrv peel_tips(const CordonRepository *repository, const GPtrArray *tips, GError **error)
{
    g_autoptr(GPtrArray) ids = g_ptr_array_new();

    for (guint i = 0; i < tips->len; i++)
        g_ptr_array_add(ids, ((CordonTip *)tips->pdata[i])->object);
    return cordon_commits_peel(repository, ids, error);
}

/* Returns: the set of commits that are new to the host, of all @tips or only those of history. */
static GHashTable *find_new(const Fetch *fetch, const GPtrArray *tips, gboolean history_only,
                            GError **error)
{
    const GPtrArray *known = fetch->commits->known;
    g_autoptr(GString) input = g_string_new(NULL);

    for (guint i = 0; i < tips->len; i++) {
        const CordonTip *tip = tips->pdata[i];

        if (!history_only || cordon_tip_kinds[tip->kind].is_history)
            g_string_append_printf(input, "%s\n", tip->object);
    }
    for (guint i = 0; i < known->len; i++)
        g_string_append_printf(input, "^%s\n", (char *)known->pdata[i]);

    g_autofree char *most = g_strdup_printf("--max-count=%d", COMMITS_MAX + 1);
    g_autofree char **ids = cordon_repository_ask_lines(
        fetch->repository, CORDON_STRV("rev-list", most, "--ignore-missing", "--stdin"), input,
        error);
    g_autoptr(GHashTable) set = cordon_change_path_table(NULL);

    for (guint i = 0; ids != NULL && ids[i] != NULL; i++)
        g_hash_table_add(set, ids[i]);
    g_hash_table_remove(set, "");
    if (g_hash_table_size(set) <= COMMITS_MAX)
        return ids != NULL ? g_steal_pointer(&set) : NULL;
    cordon_fail(error, "there are more than %d new commits", COMMITS_MAX);
    return NULL;
}

/* Returns: @tips and those of earlier packs. They are judged as one, so the limits are for all. */
static GPtrArray *add_accepted(const Fetch *fetch, GPtrArray *tips)
{
    GPtrArray *all = g_ptr_array_new();

    g_ptr_array_extend(all, fetch->commits->tips, NULL, NULL);
    g_ptr_array_extend(all, tips, NULL, NULL);
    return all;
}

/* Keeps the tips that lead somewhere new, and any tag, which is work by itself. */
static gboolean check_tips(const Fetch *fetch, GPtrArray *tips, GError **error)
{
    g_auto(GStrv) commits = peel_tips(fetch->repository, tips, error);
    g_autoptr(GPtrArray) all = add_accepted(fetch, tips);
    g_autoptr(GHashTable) new = commits != NULL ? find_new(fetch, all, FALSE, error) : NULL;

    for (guint i = tips->len; new != NULL &&i-- > 0;) {
        CordonTip *tip = tips->pdata[i];

        if (!cordon_is_object_id(commits[i]) ||
            (tip->kind == CORDON_TIP_BRANCH && strcmp(commits[i], tip->object) != 0))
            return cordon_fail(error, "it does not lead to a commit");
        g_free(tip->commit);
        tip->commit = g_strdup(commits[i]);
        if (g_hash_table_contains(new, commits[i]))
            continue;
        if (tip->kind == CORDON_TIP_TAG || !g_str_equal(tip->commit, tip->object))
            g_clear_pointer(&tip->since, g_free);
        else
            g_ptr_array_remove_index(tips, i);
    }
    return new != NULL;
}

/* Commits that cannot be judged could never be applied. */
static gboolean check_paths(const Fetch *fetch, GPtrArray *tips, GError **error)
{
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_candidate_free);
    g_autoptr(GPtrArray) all = add_accepted(fetch, tips);
    CordonCommits these = *fetch->commits;

    these.tips = all;
    return tips->len == 0 || cordon_commits_gather(fetch->changes, &these, candidates, error);
}

static void spend(CordonFetchRoom *room, off_t bytes)
{
    room->bytes -= MIN((guint64)MAX(bytes, 0), room->bytes);
}

static gboolean receive(Fetch *fetch, const char *file, const GPtrArray *tips, GError **error)
{
    cordon_autofd int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return cordon_worktree_fail(error, "create", file);

    gboolean ok = cordon_guest_git_export(fetch->from, "pack", (CordonTip *const *)tips->pdata,
                                          tips->len, fetch->shared, fd, fetch->room->bytes, error);
    spend(fetch->room, lseek(fd, 0, SEEK_CUR));
    return ok;
}

static gboolean check_pack(const Fetch *fetch, const char *file, GPtrArray *tips, GError **error)
{
    g_autofree char *id = cordon_repository_ask(fetch->repository,
                                                CORDON_STRV("index-pack", "--strict", file), error);

    return (id != NULL && check_tips(fetch, tips, error) && check_paths(fetch, tips, error)) ||
           refuse(error);
}

static gboolean try_pack(Fetch *fetch, CordonTip *const *wanted, guint count, GError **error)
{
    g_autofree char *folder = cordon_changes_quarantine(fetch->changes, fetch->commits);
    g_autofree char *stem =
        g_strdup_printf("%s/objects/pack/pack-guest%02u", folder, fetch->tries++);
    g_autofree char *pack = g_strconcat(stem, ".pack", NULL);
    g_autofree char *index = g_strconcat(stem, ".idx", NULL);
    g_autoptr(GPtrArray) tips = g_ptr_array_new();

    for (guint i = 0; i < count; i++)
        g_ptr_array_add(tips, wanted[i]);

    gboolean ok = receive(fetch, pack, tips, error) && check_pack(fetch, pack, tips, error);
    for (guint i = 0; ok && i < tips->len; i++)
        g_ptr_array_add(fetch->commits->tips, cordon_tip_copy(tips->pdata[i]));
    if (ok && tips->len > 0)
        return TRUE;
    /* A pack that was not accepted must never be imported. */
    return cordon_remove_tree(index, ok ? error : NULL) &&
           cordon_remove_tree(pack, ok ? error : NULL) && ok;
}

/* Each try has limits of its own, and one that ran into them would do so again in each half. */
static gboolean has_time(Fetch *fetch, GError **error)
{
    if (fetch->tries == 0)
        fetch->began = g_get_monotonic_time();
    return g_get_monotonic_time() - fetch->began < CORDON_GUEST_GIT_SECONDS * G_TIME_SPAN_SECOND ||
           cordon_fail(error, "git takes more than %d minutes to check the commits",
                       CORDON_GUEST_GIT_SECONDS / 60);
}

/* Fails with the first reason, having fetched what it could. */
static gboolean fetch_tips(Fetch *fetch, CordonTip *const *tips, guint count, GError **error)
{
    g_autoptr(GError) failure = NULL;

    if (has_time(fetch, &failure) && try_pack(fetch, tips, count, &failure))
        return TRUE;
    if (count > 1 && failure->code == CORDON_ERROR_REFUSED && fetch->tries < TRIES_MAX &&
        fetch->room->bytes > 0 && !fetch->commits->is_new) {
        gboolean first = fetch_tips(fetch, tips, count / 2, error);

        return fetch_tips(fetch, tips + count / 2, count - count / 2, first ? error : NULL) &&
               first;
    }
    if (count == 1)
        g_prefix_error(&failure,
                       "%s: ", tips[0]->guest_name != NULL ? tips[0]->guest_name : tips[0]->object);
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

/* What an earlier apply put there was approved then, and need not be again. */
static gboolean take_earlier(Fetch *fetch, GPtrArray *tips, GError **error)
{
    g_autoptr(CordonRefs) refs = cordon_refs_read(fetch->repository, error);

    for (guint i = tips->len; refs != NULL && i-- > 0;) {
        CordonTip *tip = tips->pdata[i];
        g_autoptr(GPtrArray) earlier = cordon_refs_earlier(refs, tip->ref);

        if (!fetch->commits->is_new && tip->kind != CORDON_TIP_NOTES &&
            tip->kind != CORDON_TIP_NESTED)
            tip->since = g_strdup(fetch->from->start);
        for (guint n = 0; n < earlier->len; n++)
            g_ptr_array_add(fetch->commits->known, g_strdup(earlier->pdata[n]));
        if (g_ptr_array_find_with_equal_func(earlier, tip->object, g_str_equal, NULL))
            g_ptr_array_remove_index(tips, i);
    }
    return refs != NULL;
}

static gboolean finish(Fetch *fetch, GError **error)
{
    const GPtrArray *tips = fetch->commits->tips;
    g_autoptr(CordonRefs) refs = cordon_refs_read(fetch->repository, error);
    g_autoptr(GHashTable) new = refs != NULL ? find_new(fetch, tips, TRUE, error) : NULL;

    for (guint i = 0; new != NULL &&i < tips->len; i++) {
        if (!cordon_since_choose(fetch->repository, refs, fetch->from, tips->pdata[i], error))
            return FALSE;
    }

    const CordonTip *first = tips->pdata[0];
    if (new != NULL && * fetch->from->path == '\0' &&
        cordon_since_is_dropped(fetch->repository, first))
        g_ptr_array_add(fetch->changes->warnings,
                        g_strdup_printf("The guest rewrote its branch, which no longer has your "
                                        "commit %.12s. `diff --commits` ends with what a merge "
                                        "would change.",
                                        first->since));
    if (new != NULL)
        fetch->changes->n_commits += g_hash_table_size(new);
    return new != NULL;
}

/* The user may have pruned some of what the guest was given, which the pack must then bring. */
static GPtrArray *find_shared(Fetch *fetch, GPtrArray *tips, GError **error)
{
    g_autoptr(GPtrArray) known = cordon_guest_git_known(fetch->from);
    g_auto(GStrv) commits = cordon_commits_peel(fetch->repository, known, error);
    GPtrArray *shared = commits != NULL ? g_ptr_array_new() : NULL;

    for (guint i = 0; commits != NULL && i < known->len; i++) {
        if (cordon_is_object_id(commits[i])) {
            g_ptr_array_add(shared, known->pdata[i]);
            g_ptr_array_add(fetch->commits->known, g_strdup(known->pdata[i]));
        } else if (g_strcmp0(known->pdata[i], fetch->from->start) == 0) {
            for (guint n = 0; n < tips->len; n++)
                g_clear_pointer(&((CordonTip *)tips->pdata[n])->since, g_free);
        }
    }
    return shared;
}

static gboolean fetch_packs(CordonChanges *changes, CordonGuestRepository *from,
                            CordonFetchRoom *room, GError **error)
{
    CordonCommits *commits = *from->path == '\0'
                                 ? cordon_changes_own_commits(changes)
                                 : cordon_changes_add_repository(changes, from->path, !from->given);
    g_autofree char *folder = cordon_changes_quarantine(changes, commits);
    g_autofree char *packs = g_build_filename(folder, "objects/pack", NULL);
    g_autoptr(CordonRepository) repository =
        cordon_make_dir(packs, error)
            ? cordon_refs_open_repository(cordon_lent_project, changes->project,
                                          cordon_commits_home(commits), folder, error)
            : NULL;
    Fetch fetch = { changes, commits, from, repository, .room = room };

    if (repository == NULL || !take_earlier(&fetch, from->tips, error))
        return FALSE;
    if (from->tips->len == 0)
        return TRUE;

    g_autoptr(GPtrArray) shared = find_shared(&fetch, from->tips, error);
    fetch.shared = shared;

    gboolean ok = shared != NULL &&
                  fetch_tips(&fetch, (CordonTip *const *)from->tips->pdata, from->tips->len, error);
    return (commits->tips->len == 0 || finish(&fetch, ok ? error : NULL)) && ok;
}

static gboolean fetch_series(const CordonGuestRepository *from, const char *series,
                             CordonFetchRoom *room, GError **error)
{
    g_autoptr(GPtrArray) known = cordon_guest_git_known(from);
    cordon_autofd int fd = open(series, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    off_t size = fd >= 0 ? lseek(fd, 0, SEEK_END) : -1;

    if (size < 0)
        return cordon_worktree_fail(error, "create", series);

    gboolean ok = cordon_guest_git_export(from, "series", (CordonTip *const *)from->tips->pdata,
                                          from->tips->len, known, fd, room->bytes, error);
    spend(room, lseek(fd, 0, SEEK_END) - size);
    return ok;
}

/* A branch at a commit that the guest was given is no work, and needs no pack to tell. */
static void drop_given(CordonGuestRepository *from)
{
    g_autoptr(GPtrArray) known = cordon_guest_git_known(from);

    for (guint i = from->tips->len; known->len > 0 && i-- > 0;) {
        const CordonTip *tip = from->tips->pdata[i];

        if (tip->kind != CORDON_TIP_TAG &&
            bsearch(&tip->object, known->pdata, known->len, sizeof(gpointer), cordon_path_compare))
            g_ptr_array_remove_index(from->tips, i);
    }
}

static gboolean has_home(const CordonChanges *changes, const CordonGuestRepository *from)
{
    if (from->given != NULL || *from->path == '\0')
        return from->given != NULL;

    g_autoptr(CordonProject) project = cordon_lent_project(changes->project, NULL);
    return project != NULL && project->git_dir != NULL;
}

static gboolean fetch_all(CordonChanges *changes, CordonGuestRepository *from, const char *series,
                          CordonFetchRoom *room, GError **error)
{
    if (!has_home(changes, from))
        return fetch_series(from, series, room, error);
    if (fetch_packs(changes, from, room, error))
        return TRUE;

    /* A new repository may be shallow, or have another kind of id than the project's. */
    if (from->given != NULL || (*error)->code != CORDON_ERROR_REFUSED)
        return FALSE;
    g_clear_error(error);
    return fetch_series(from, series, room, error);
}

void cordon_fetch(CordonChanges *changes, CordonGuestRepository *from, const char *series,
                  CordonFetchRoom *room)
{
    g_autoptr(GError) error = NULL;

    drop_given(from);
    if (from->overflowed || from->tips->len > room->tips) {
        cordon_changes_fall_short(changes, "the guest has more than %d new refs", CORDON_TIPS_MAX);
        g_ptr_array_set_size(from->tips, (gint)MIN(from->tips->len, room->tips));
    }
    room->tips -= from->tips->len;
    if (from->tips->len > 0 && !fetch_all(changes, from, series, room, &error))
        cordon_changes_fall_short(changes, "cannot fetch the guest's commits%s%.200s: %s",
                                  *from->path != '\0' ? " in " : "", from->path, error->message);
}
