#include "intake/since.h"

#include "base/path.h"
#include "intake/commits.h"

typedef struct {
    const CordonRepository *repository; /* the user's, with the guest's packs beside it */
    const CordonGuestRepository *from;
} Sides;

/*
 * Returns: the commits between @stop and @tip, children first, that the user gave the guest on a
 * branch and has kept. The @unkept ones are on none of the user's branches today.
 */
static GPtrArray *list_kept(const Sides *sides, const CordonTip *tip, const char *stop,
                            const char *const *unkept, GError **error)
{
    const CordonGuestRepository *from = sides->from;
    g_auto(GStrv) ids = cordon_repository_ask_lines(
        sides->repository, CORDON_STRV("rev-list", "--topo-order", tip->commit, "--not", stop),
        NULL, error);
    GPtrArray *kept = ids != NULL ? g_ptr_array_new_with_free_func(g_free) : NULL;

    for (guint i = 0; ids != NULL && ids[i] != NULL; i++) {
        if ((g_hash_table_contains(from->given->branched, ids[i]) ||
             g_strcmp0(ids[i], from->start) == 0) &&
            !g_strv_contains(unkept, ids[i]))
            g_ptr_array_add(kept, g_strdup(ids[i]));
    }
    return kept;
}

/*
 * A tip that builds on commits that a sync brought in is compared with the newest of those that
 * is on a branch of the user's. What they changed before that is not the guest's doing. The newest
 * must descend from all the others, or the guest could choose it by the order of a merge's parents.
 */
static gboolean compare_with_synced(const Sides *sides, CordonTip *tip, GError **error)
{
    const CordonGiven *given = sides->from->given;

    if (tip->since == NULL || given == NULL || g_hash_table_size(given->branched) == 0)
        return TRUE;

    g_auto(GStrv) lines = cordon_repository_ask_lines(
        sides->repository,
        CORDON_STRV("rev-list", "--ignore-missing", tip->commit, "--not", "HEAD",
                    "--exclude=cordon/*", "--exclude=cordon-runs/*", "--branches", "--"),
        NULL, error);
    const char *const *unkept = (const char *const *)lines;
    g_autoptr(GPtrArray) kept =
        lines != NULL ? list_kept(sides, tip, tip->since, unkept, error) : NULL;

    if (kept == NULL || kept->len == 0)
        return kept != NULL;

    g_autoptr(GPtrArray) rivals = list_kept(sides, tip, kept->pdata[0], unkept, error);
    if (rivals != NULL && rivals->len == 0) {
        g_free(tip->since);
        tip->since = g_strdup(kept->pdata[0]);
    }
    return rivals != NULL;
}

/* Sets @newest to the last of @ids that the user's HEAD has, if there is one. */
static gboolean find_merged(const Sides *sides, const GPtrArray *ids, const char **newest,
                            GError **error)
{
    g_autoptr(GString) input = g_string_new("^HEAD\n");

    for (guint i = 0; i < ids->len; i++)
        g_string_append_printf(input, "%s\n", (char *)ids->pdata[i]);

    g_auto(GStrv) there = cordon_commits_peel(sides->repository, ids, error);
    g_auto(GStrv) unmerged =
        there != NULL
            ? cordon_repository_ask_lines(sides->repository,
                                          CORDON_STRV("rev-list", "--ignore-missing", "--stdin"),
                                          input, error)
            : NULL;

    for (guint i = ids->len; unmerged != NULL && *newest == NULL && i-- > 0;) {
        if (cordon_is_object_id(there[i]) &&
            !g_strv_contains((const char *const *)unmerged, there[i]))
            *newest = ids->pdata[i];
    }
    return unmerged != NULL;
}

/*
 * If the guest has rewritten its branch, the tip is compared with the last version of that branch
 * that the user has, since that is what a merge replaces. The host keeps the trail, not the guest.
 */
static gboolean compare_with_replaced(const Sides *sides, CordonTip *tip, GError **error)
{
    const CordonRepository *repository = sides->repository;
    const CordonGiven *given = sides->from->given;

    if (!tip->is_head || tip->since == NULL || given == NULL)
        return TRUE;
    /* A HEAD that the guest itself detached, and that lacks a commit, has only gone elsewhere. */
    if (tip->guest_name == NULL && !given->detached)
        return TRUE;

    g_autoptr(GPtrArray) trail = cordon_given_trail(given, tip->guest_name);
    gboolean has_since = cordon_repository_is_ancestor(repository, tip->since, tip->commit);
    gboolean in_trail = g_ptr_array_find_with_equal_func(trail, tip->since, g_str_equal, NULL);
    const char *merged = NULL;

    if (trail->len > (guint)in_trail && !find_merged(sides, trail, &merged, error))
        return FALSE;
    tip->had_since = has_since || in_trail || merged != NULL;
    if (merged != NULL &&
        (!has_since || !cordon_repository_is_ancestor(repository, merged, tip->commit))) {
        g_free(tip->since);
        tip->since = g_strdup(merged);
    }
    return TRUE;
}

gboolean cordon_since_is_dropped(const CordonRepository *repository, const CordonTip *tip)
{
    return tip->had_since && tip->since != NULL &&
           !cordon_repository_is_ancestor(repository, tip->since, tip->commit);
}

gboolean cordon_since_choose(const CordonRepository *repository, const CordonRefs *refs,
                             const CordonGuestRepository *from, CordonTip *tip, GError **error)
{
    const Sides sides = { repository, from };
    const char *earlier = cordon_refs_lookup(refs, tip->ref);

    if (earlier != NULL && tip->kind == CORDON_TIP_BRANCH &&
        cordon_repository_is_ancestor(repository, earlier, tip->object)) {
        g_free(tip->since);
        tip->since = g_strdup(earlier);
    }
    return compare_with_synced(&sides, tip, error) && compare_with_replaced(&sides, tip, error);
}
