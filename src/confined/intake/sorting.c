/*
 * Every path that the guest lists ends in one of three places: the change set; its list of what is
 * left behind, under the topmost folder that is left whole; or the reason why it is incomplete. Of
 * what is left behind, the smallest are kept as spares.
 */
#include "intake/sorting.h"

#include "base/hash.h"
#include "base/path.h"
#include "git/ignore.h"
#include "intake/lent.h"
#include "wire/service.h"

#include <string.h>
#include <sys/stat.h>

#define WARNINGS_MAX 10
#define SPARES_SIZE_MAX (16 << 20)
#define SPARE_COST_MIN 4096
#define LARGE_SIZE (64 << 20)

typedef struct {
    const char *path, *top;
    guint64 cost;
    const char *held;
} Spare;

typedef struct {
    const CordonEvidence *evidence;
    const CordonBase *base;
    CordonChanges *changes;
    GHashTable *ignored; /* files by path, and folders by path and a slash */
    GHashTable *tops;    /* path -> guint64: what keeping all beneath it would cost */
    GArray *wanted, *spares;
    gboolean large_stayed; /* on the disk, for a limit */
} Sorter;

static const CordonListed *find(const Sorter *sorter, const char *path)
{
    return g_hash_table_lookup(sorter->evidence->listing->paths, path);
}

static gboolean is_new(const Sorter *sorter, const char *path)
{
    return !cordon_base_lookup(sorter->base, CORDON_BASE_CURRENT, path, NULL);
}

static gboolean is_folder(const Sorter *sorter, const char *path)
{
    const CordonListed *listed = find(sorter, path);

    return listed != NULL && S_ISDIR(listed->mode);
}

static void add_questions(const Sorter *sorter, GHashTable *questions, const char *path)
{
    g_autofree char *above = g_strdup(path);

    if (!is_new(sorter, path) || !cordon_change_path_check(path, NULL))
        return;
    g_hash_table_add(questions, g_strconcat(path, is_folder(sorter, path) ? "/" : "", NULL));
    while (cordon_change_path_ascend(above) && *above != '\0' &&
           g_hash_table_add(questions, g_strconcat(above, "/", NULL)))
        continue;
}

static gboolean find_ignored(Sorter *sorter, const GPtrArray *paths, const GPtrArray *skipped,
                             GError **error)
{
    g_autoptr(GHashTable) questions = cordon_change_path_table(NULL);

    for (guint i = 0; i < paths->len; i++)
        add_questions(sorter, questions, paths->pdata[i]);
    for (guint i = 0; i < skipped->len; i++)
        add_questions(sorter, questions, skipped->pdata[i]);
    if (g_hash_table_size(questions) == 0)
        return TRUE;

    g_autoptr(GPtrArray) asked = cordon_path_keys(questions);
    g_autoptr(CordonProject) project =
        cordon_lent_project(sorter->evidence->collection->project, error);
    g_autoptr(GHashTable) ignored =
        project != NULL ? cordon_project_ignored(project, asked, error) : NULL;
    for (guint i = 0; ignored != NULL && i < asked->len; i++) {
        if (g_hash_table_contains(ignored, asked->pdata[i]))
            g_hash_table_add(sorter->ignored, g_strdup(asked->pdata[i]));
    }
    return ignored != NULL;
}

static gboolean is_ignored(const Sorter *sorter, const char *path, gboolean folder)
{
    g_autofree char *key = g_strconcat(path, folder ? "/" : "", NULL);

    return g_hash_table_contains(sorter->ignored, key);
}

/* Returns: (nullable): the shortest start of @path, itself included, that @test accepts. */
static char *find_top(const Sorter *sorter, const char *path,
                      gboolean (*test)(const Sorter *, const char *))
{
    guint depth = 0;

    for (const char *end = path; *end != '\0' && depth++ <= CORDON_CHANGE_DEPTH_MAX;) {
        end += 1 + strcspn(end + 1, "/");

        g_autofree char *start = g_strndup(path, (gsize)(end - path));
        if (test(sorter, start))
            return g_steal_pointer(&start);
    }
    return NULL;
}

static gboolean is_worktree(const Sorter *sorter, const char *path)
{
    return g_hash_table_contains(sorter->evidence->worktrees, path);
}

static gboolean is_stray(const Sorter *sorter, const char *path)
{
    return g_hash_table_contains(sorter->evidence->strays, path);
}

static gboolean is_left_whole(const Sorter *sorter, const char *path)
{
    return is_ignored(sorter, path, TRUE) || is_worktree(sorter, path) ||
           cordon_base_boundary(sorter->base, path) == CORDON_BOUNDARY_ONE_WAY;
}

static void leave_behind(Sorter *sorter, const char *path, gboolean keep, const char *held)
{
    const CordonListed *listed = find(sorter, path);
    g_autofree char *above = find_top(sorter, path, is_left_whole);
    const char *top = above != NULL ? above : path;
    guint64 *total;

    if (!g_hash_table_contains(sorter->tops, top))
        g_hash_table_insert(sorter->tops, g_strdup(top), g_new0(guint64, 1));
    g_hash_table_lookup_extended(sorter->tops, top, (gpointer *)&top, (gpointer *)&total);
    if (!keep || listed == NULL || listed->mode == 0 || S_ISDIR(listed->mode) ||
        !cordon_change_path_check(path, NULL))
        return;

    Spare spare = { path, top, CLAMP(listed->size, SPARE_COST_MIN, SPARES_SIZE_MAX + 1), held };
    *total += spare.cost;
    g_array_append_val(sorter->spares, spare);
}

static void warn(Sorter *sorter, const char *path, const char *why)
{
    if (sorter->changes->warnings->len < WARNINGS_MAX)
        g_ptr_array_add(sorter->changes->warnings,
                        g_strdup_printf("%.200s stays behind: %s", path, why));
}

static gboolean is_output(const Sorter *sorter, const char *path)
{
    const char *const *out = sorter->evidence->collection->out;

    for (gsize i = 0; out != NULL && out[i] != NULL; i++) {
        if (cordon_path_is_within(path, out[i]))
            return TRUE;
    }
    return FALSE;
}

/* A second listing opens a whole dependency folder for the sake of the few files that are claimed.
 */
static gboolean was_skipped(const Sorter *sorter, const char *path)
{
    return g_hash_table_contains(sorter->evidence->listing->opened, path);
}

static gboolean names_git(const Sorter *sorter G_GNUC_UNUSED, const char *path)
{
    return cordon_change_path_enters_git(cordon_change_path_name(path));
}

/* Returns: whether @path is one that can be written to a project at all. */
static gboolean check_limits(Sorter *sorter, const char *path)
{
    const CordonListed *listed = find(sorter, path);
    g_autoptr(GError) fault = NULL;
    gboolean plain = cordon_change_path_check(path, &fault);
    g_autofree char *git = plain ? NULL : find_top(sorter, path, names_git);

    if (git != NULL) {
        if (!g_hash_table_contains(sorter->tops, git))
            warn(sorter, git, "it is named like git's own folder");
        leave_behind(sorter, git, FALSE, NULL);
    } else if (!plain) {
        cordon_changes_fall_short(sorter->changes, "%s", fault->message);
    } else if (listed != NULL && listed->size > CORDON_FILE_SIZE_MAX) {
        cordon_changes_fall_short(sorter->changes, "%.200s is larger than 4 GiB", path);
        sorter->large_stayed = TRUE;
    } else {
        return TRUE;
    }
    return FALSE;
}

/* What a sync is writing, or was when the machine died, is half a file of the user's. */
static gboolean is_half_put(const Sorter *sorter, const char *path)
{
    const char *name = cordon_change_path_name(path);
    const CordonListed *listed = find(sorter, path);

    return listed != NULL && S_ISREG(listed->mode) && is_new(sorter, path) &&
           g_str_has_prefix(name, CORDON_PUT_PREFIX) &&
           g_ascii_string_to_unsigned(name + strlen(CORDON_PUT_PREFIX), 10, 0, G_MAXINT, NULL,
                                      NULL);
}

static void sort_path(Sorter *sorter, const char *path)
{
    CordonBoundary boundary = cordon_base_boundary(sorter->base, path);
    gboolean output = is_output(sorter, path), fresh = is_new(sorter, path);
    gboolean claimed = fresh && g_hash_table_contains(sorter->evidence->claimed, path);
    g_autofree char *worktree = fresh ? find_top(sorter, path, is_worktree) : NULL;
    g_autofree char *cache = fresh && !output ? find_top(sorter, path, was_skipped) : NULL;
    gboolean ignored = is_ignored(sorter, path, is_folder(sorter, path));
    CordonWanted wanted = { path, .is_output = ignored && output,
                            .is_forced = !output && (ignored || cache != NULL) };

    if (worktree != NULL && !claimed) {
        g_autofree char *stray = cache == NULL ? find_top(sorter, path, is_stray) : NULL;

        leave_behind(sorter, stray != NULL ? path : worktree, stray != NULL, NULL);
    } else if (cache != NULL && !claimed) {
        leave_behind(sorter, cache, FALSE, NULL);
    } else if (boundary == CORDON_BOUNDARY_WITHHELD) {
        if (!ignored || output || claimed)
            warn(sorter, path, "that path was withheld from the guest");
        leave_behind(sorter, path, TRUE, "would replace a file that was withheld from the guest");
    } else if (!output && !claimed &&
               (ignored || boundary == CORDON_BOUNDARY_ONE_WAY || is_half_put(sorter, path))) {
        leave_behind(sorter, path, TRUE, NULL);
    } else if (check_limits(sorter, path)) {
        if (wanted.is_forced && ignored)
            wanted.held = "is part of the project for the guest's git, but yours ignores it";
        g_array_append_val(sorter->wanted, wanted);
    }
}

static guint64 size_of(const Sorter *sorter, const CordonWanted *wanted)
{
    const CordonListed *listed = find(sorter, wanted->path);

    return listed != NULL && S_ISREG(listed->mode) ? listed->size : 0;
}

/* Past the limit the large files stay on the disk, so that they do not hold back the others. */
static void check_total(Sorter *sorter)
{
    GArray *wanted = sorter->wanted;
    guint64 total = 0;
    guint kept = 0;

    for (guint i = 0; i < wanted->len; i++)
        total += size_of(sorter, &g_array_index(wanted, CordonWanted, i));
    if (total <= CORDON_TOTAL_SIZE_MAX)
        return;
    for (guint i = 0; i < wanted->len; i++) {
        CordonWanted one = g_array_index(wanted, CordonWanted, i);

        if (size_of(sorter, &one) <= LARGE_SIZE)
            g_array_index(wanted, CordonWanted, kept++) = one;
        else if (kept == i)
            cordon_changes_fall_short(sorter->changes,
                                      "the changes are more than 32 GiB, so no file over 64 MiB "
                                      "came, such as %.200s",
                                      one.path);
    }
    sorter->large_stayed |= kept < wanted->len;
    g_array_set_size(wanted, kept);
}

static gboolean removes_large(const Sorter *sorter, const char *path)
{
    const CordonListed *listed = find(sorter, path);
    CordonBaseFile file;

    return (listed == NULL || !S_ISREG(listed->mode)) &&
           cordon_base_lookup(sorter->base, CORDON_BASE_CURRENT, path, &file) &&
           file.size > LARGE_SIZE;
}

/* A large file that stayed may have been moved, and half of a move would delete the user's copy. */
static void keep_large_sources(Sorter *sorter)
{
    GArray *wanted = sorter->wanted;
    guint kept = 0;

    for (guint i = 0; i < wanted->len; i++) {
        CordonWanted one = g_array_index(wanted, CordonWanted, i);

        if (!removes_large(sorter, one.path))
            g_array_index(wanted, CordonWanted, kept++) = one;
    }
    g_array_set_size(wanted, kept);
}

static int compare_numbers(guint64 a, guint64 b)
{
    return (a > b) - (a < b);
}

static int compare_spares(gconstpointer a, gconstpointer b, gpointer tops)
{
    const Spare *one = a, *other = b;
    int order = compare_numbers(*(guint64 *)g_hash_table_lookup(tops, one->top),
                                *(guint64 *)g_hash_table_lookup(tops, other->top));

    if (order == 0)
        order = strcmp(one->top, other->top);
    return order != 0 ? order : compare_numbers(one->cost, other->cost);
}

/* Small trees go first, so that a build folder cannot crowd out a file that someone typed. */
static void choose_spares(Sorter *sorter, CordonChanges *spares)
{
    guint64 room = SPARES_SIZE_MAX;
    const char *cut = NULL;

    g_array_sort_with_data(sorter->spares, compare_spares, sorter->tops);
    for (guint i = 0; i < sorter->spares->len; i++) {
        const Spare *spare = &g_array_index(sorter->spares, Spare, i);
        CordonWanted wanted = { spare->path, .is_spare = TRUE, .is_output = TRUE,
                                .held = spare->held };

        if (spare->cost <= room) {
            room -= spare->cost;
            g_array_append_val(sorter->wanted, wanted);
        } else if (spare->top != cut) {
            g_ptr_array_add(spares->left_behind, g_strdup(cut = spare->top));
        }
    }
}

/* Returns: the sorted paths that may differ. They belong to the listing or the base. */
static GPtrArray *list_suspects(const CordonEvidence *evidence)
{
    g_autoptr(GPtrArray) advanced = cordon_base_list_advanced(evidence->collection->base);
    GPtrArray *paths = cordon_path_keys(evidence->listing->paths);

    for (guint i = 0; i < advanced->len; i++) {
        if (!g_hash_table_contains(evidence->listing->paths, advanced->pdata[i]))
            g_ptr_array_add(paths, advanced->pdata[i]);
    }
    g_ptr_array_sort(paths, cordon_path_compare);
    return paths;
}

/* No listing reaches them, so they can only be named. */
static void name_strays_outside(Sorter *sorter)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(sorter->evidence->strays);

    for (guint i = 0; i < paths->len; i++) {
        if (*(char *)paths->pdata[i] == '/')
            g_hash_table_insert(sorter->tops, g_strdup(paths->pdata[i]), g_new0(guint64, 1));
    }
}

/* Named only as left behind, its work would seem lost. */
static void explain_worktrees(Sorter *sorter)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(sorter->evidence->worktrees);

    for (guint i = 0; i < paths->len; i++) {
        if (g_hash_table_contains(sorter->tops, paths->pdata[i]))
            warn(sorter, paths->pdata[i],
                 "it is a git worktree, whose commits and edits come back as refs");
    }
}

static int compare_wanted(gconstpointer a, gconstpointer b)
{
    return strcmp(((const CordonWanted *)a)->path, ((const CordonWanted *)b)->path);
}

GArray *cordon_sort_listing(const CordonEvidence *evidence, CordonChanges *changes,
                            CordonChanges *spares, GError **error)
{
    g_autoptr(GPtrArray) suspects = list_suspects(evidence);
    g_autoptr(GPtrArray) skipped = cordon_path_keys(evidence->listing->skipped);
    g_autoptr(GHashTable) ignored = cordon_change_path_table(NULL);
    g_autoptr(GHashTable) tops = cordon_change_path_table(g_free);
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(CordonWanted));
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Spare));
    Sorter sorter = { evidence,  evidence->collection->base, changes, ignored, tops, wanted,
                      candidates };

    if (!find_ignored(&sorter, suspects, skipped, error))
        return NULL;
    for (guint i = 0; i < suspects->len; i++)
        sort_path(&sorter, suspects->pdata[i]);
    for (guint i = 0; i < skipped->len; i++)
        leave_behind(&sorter, skipped->pdata[i], FALSE, NULL);
    name_strays_outside(&sorter);
    explain_worktrees(&sorter);
    choose_spares(&sorter, spares);
    if (!evidence->collection->live)
        check_total(&sorter);
    if (sorter.large_stayed)
        keep_large_sources(&sorter);
    g_array_sort(wanted, compare_wanted);

    g_autoptr(GPtrArray) names = cordon_path_keys(tops);
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_add(changes->left_behind, g_strdup(names->pdata[i]));
    return g_steal_pointer(&wanted);
}
