/*
 * data/collect-git.sh runs in the guest. Its listing is a line for each of these, then the line
 * "tracked", then paths that each end with a NUL:
 *
 *   ref ID NAME       head ID [NAME]      stash ID      detached ID      staged ID      worktree ID
 *   start ID          the one commit that a guest without history was given
 *   link ID           a new commit points a submodule at this
 *   folder PATH       a worktree whose edits are all in a tip
 *   stray PATH        a file or folder that such a worktree ignores, and so is in no tip
 *   unfinished WORD   a rebase, a merge or the like is under way
 *   failed            a part of the listing is missing
 */
#include "intake/guest-git.h"

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/process.h"
#include "intake/listing.h"
#include "os/os.h"

#include <string.h>
#include <unistd.h>

#define ANSWER_MAX (128 << 20)
#define NAME_LENGTH_MAX 150
#define LINKS_MAX 1000
#define WORKTREES_MAX 100
#define STRAYS_MAX 1000
/* In the guest's memory, so that a full disk does not stand in the way. */
#define SCRATCH "/run/cordon/collect/"

/* Copies of someone else's work, and what git keeps of commits that were replaced. */
static const char *const not_work[] = { "refs/remotes",   "refs/prefetch", "refs/replace",
                                        "refs/rewritten", "refs/original", "refs/bisect",
                                        "refs/stash" };

void cordon_guest_repository_free(CordonGuestRepository *repository)
{
    g_free(repository->path);
    g_free(repository->start);
    g_free(repository->head);
    g_free(repository->branch);
    g_free(repository->scratch);
    g_ptr_array_unref(repository->tips);
    g_ptr_array_unref(repository->links);
    g_ptr_array_unref(repository->worktrees);
    g_ptr_array_unref(repository->strays);
    g_ptr_array_unref(repository->tracked);
    g_free(repository);
}

static gboolean run(const CordonGuestRepository *repository, const char *verb,
                    const char *const *more, GString *input, int output, guint64 limit,
                    GError **error)
{
    const CordonCollection *collection = repository->collection;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GBytes) bytes = g_bytes_new_static(input->str, input->len);

    g_strv_builder_add_many(words, verb, repository->scratch, repository->path, NULL);
    if (more != NULL)
        g_strv_builder_addv(words, (const char **)more);

    g_auto(GStrv) args = g_strv_builder_end(words);
    return collection->git((const char *const *)args, bytes, output, limit, collection->data,
                           error);
}

static GBytes *ask(const CordonGuestRepository *repository, const char *verb,
                   const char *const *more, GString *input, GError **error)
{
    cordon_autofd int answer = cordon_os_memory_file();
    GBytes *bytes = NULL;

    if (answer >= 0 && !run(repository, verb, more, input, answer, ANSWER_MAX, error))
        return NULL;
    if (answer < 0 || lseek(answer, 0, SEEK_SET) < 0 ||
        (bytes = cordon_read_all(answer, ANSWER_MAX)) == NULL)
        cordon_fail_errno(error, "cannot hold the answer of the guest's git");
    return bytes;
}

/* Keeps what git allows in a ref's name and a shell takes literally. */
static char *tame(const char *prefix, const char *name)
{
    char *ref = g_strdup_printf("%s%.*s", prefix, NAME_LENGTH_MAX, name);

    g_strcanon(ref, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-/", '-');
    for (char *c = ref + 1; *c != '\0'; c++) {
        if ((*c == '.' || *c == '/') &&
            (c[-1] == '.' || c[-1] == '/' || c[1] == '\0' || g_str_has_prefix(c, ".lock")))
            *c = '-';
    }
    return ref;
}

/* @tail is as in "heads/main" or "stash/1a2b". */
static char *name_on_host(const CordonGuestRepository *repository, const char *tail,
                          gboolean is_head)
{
    const char *workspace = repository->collection->name;

    if (repository->given == NULL) {
        g_autofree char *top = g_strdup_printf("refs/cordon/%s/nested/", workspace);
        g_autofree char *folder = tame(top, repository->path);
        g_autofree char *prefix = g_strconcat(folder, "/", NULL);

        return tame(prefix, tail);
    }
    if (is_head)
        return g_strconcat("refs/heads/cordon/", workspace, NULL);

    gboolean is_branch = g_str_has_prefix(tail, "heads/");
    g_autofree char *prefix = is_branch ? g_strdup_printf("refs/heads/cordon/%s-", workspace)
                                        : g_strdup_printf("refs/cordon/%s/", workspace);
    return tame(prefix, tail + (is_branch ? strlen("heads/") : 0));
}

static CordonTip *add_tip(CordonGuestRepository *repository, const char *tail, const char *object,
                          gboolean is_head)
{
    g_autofree char *kind = g_strndup(tail, strcspn(tail, "/"));

    repository->overflowed |= repository->tips->len >= CORDON_TIPS_MAX && !is_head;
    if (repository->overflowed && !is_head)
        return NULL;

    CordonTip *tip = g_new0(CordonTip, 1);
    tip->kind = is_head ? CORDON_TIP_BRANCH : cordon_tip_kind_find(kind);
    tip->ref = name_on_host(repository, tail, is_head);
    tip->object = g_strdup(object);
    tip->is_head = is_head;
    g_ptr_array_insert(repository->tips, is_head ? 0 : -1, tip);
    return tip;
}

static void add_ref(CordonGuestRepository *repository, const char *object, const char *name)
{
    const CordonGiven *given = repository->given;

    if (!g_str_has_prefix(name, "refs/") ||
        (given != NULL && g_strcmp0(g_hash_table_lookup(given->refs, name), object) == 0))
        return;
    for (guint i = 0; i < G_N_ELEMENTS(not_work); i++) {
        if (cordon_path_is_within(name, not_work[i]))
            return;
    }

    /* That is where --continue puts what has no name of its own in a repository. */
    gboolean restored = g_str_has_prefix(name, "refs/cordon/");
    CordonTip *tip =
        add_tip(repository, name + strlen(restored ? "refs/cordon/" : "refs/"), object, FALSE);
    if (tip != NULL)
        tip->guest_name = g_strndup(cordon_ref_shorten(name), PATH_MAX);
}

/* HEAD takes the place of the branch that it is on, which was listed before it. */
static void add_head(CordonGuestRepository *repository, const char *object, const char *name)
{
    gboolean on_branch = cordon_ref_is_branch(name);

    for (guint i = repository->tips->len; i-- > 0;) {
        const CordonTip *tip = repository->tips->pdata[i];

        if (tip->is_head || (on_branch && tip->kind == CORDON_TIP_BRANCH &&
                             g_strcmp0(tip->guest_name, cordon_ref_shorten(name)) == 0))
            g_ptr_array_remove_index(repository->tips, i);
    }
    repository->head = g_strdup(object);
    repository->branch = on_branch ? g_strndup(cordon_ref_shorten(name), PATH_MAX) : NULL;
    add_tip(repository, on_branch ? name + strlen("refs/") : "HEAD", object, TRUE)->guest_name =
        g_strdup(repository->branch);
}

static gboolean add_unfinished(CordonGuestRepository *repository, const char *word)
{
    static const char *const commands[] = { "rebase", "merge", "cherry-pick", "revert", "bisect" };

    for (guint i = 0; repository->unfinished == NULL && i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(word, commands[i]))
            repository->unfinished = commands[i];
    }
    return repository->unfinished != NULL;
}

static void add_worktree(CordonGuestRepository *repository, const char *folder)
{
    const char *project = repository->collection->project;

    if (repository->worktrees->len < WORKTREES_MAX && strlen(folder) < PATH_MAX &&
        cordon_path_is_within(folder, project) && folder[strlen(project)] == '/' &&
        cordon_change_path_is_plain(folder + strlen(project) + 1))
        g_ptr_array_add(repository->worktrees, g_strdup(folder + strlen(project) + 1));
}

static void add_stray(CordonGuestRepository *repository, const char *path)
{
    const char *project = repository->collection->project;
    gboolean inside = cordon_path_is_within(path, project) && path[strlen(project)] == '/';

    if (repository->strays->len < STRAYS_MAX && strlen(path) < PATH_MAX && *path == '/')
        g_ptr_array_add(repository->strays, g_strdup(inside ? path + strlen(project) + 1 : path));
}

static gboolean take_line(CordonGuestRepository *repository, const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, " ", 3);

    if (g_str_has_prefix(line, "folder ")) {
        add_worktree(repository, line + strlen("folder "));
        return TRUE;
    }
    if (g_str_has_prefix(line, "stray ")) {
        add_stray(repository, line + strlen("stray "));
        return TRUE;
    }
    if (g_str_has_prefix(line, "unfinished "))
        return add_unfinished(repository, line + strlen("unfinished "));
    if (g_str_equal(line, "failed"))
        return repository->failed = TRUE;
    if (g_strv_length(fields) < 2 || !cordon_is_object_id(fields[1]))
        return FALSE;

    const char *word = fields[0], *id = fields[1], *name = fields[2] != NULL ? fields[2] : "";
    if (g_str_equal(word, "ref")) {
        add_ref(repository, id, name);
    } else if (g_str_equal(word, "head") && repository->head == NULL) {
        add_head(repository, id, name);
    } else if (g_str_equal(word, "start") && repository->start == NULL &&
               repository->given == NULL) {
        repository->start = g_strdup(id);
    } else if (g_str_equal(word, "link")) {
        if (repository->links->len < LINKS_MAX)
            g_ptr_array_add(repository->links, g_strdup(id));
    } else if (g_strv_contains(CORDON_STRV("stash", "detached", "staged", "worktree"), word)) {
        g_autofree char *tail = g_strdup_printf("%s/%.12s", word, id);

        add_tip(repository, tail, id, FALSE);
    } else {
        return FALSE;
    }
    return TRUE;
}

/* @text ends with a NUL that @end does not count. */
static void take_paths(GPtrArray *paths, const char *folder, const char *text, const char *end)
{
    for (; text < end && paths->len < CORDON_LISTING_RECORDS_MAX; text += strlen(text) + 1) {
        if (cordon_change_path_is_plain(text) && strlen(text) < PATH_MAX)
            g_ptr_array_add(paths, cordon_change_path_join(folder, text));
    }
}

static gboolean take_answer(CordonGuestRepository *repository, GBytes *answer, GError **error)
{
    gsize size;
    const char *text = g_bytes_get_data(answer, &size), *end = text + size;

    /* No answer at all means that there is no repository. */
    while (size > 0) {
        gsize length = strcspn(text, "\n");
        g_autofree char *line = g_strndup(text, length);

        if (text[length] != '\n' || (!g_str_equal(line, "tracked") && !take_line(repository, line)))
            return cordon_fail(error, "the guest's list of refs is malformed");
        text += length + 1;
        if (g_str_equal(line, "tracked")) {
            /* Whole clones come and go in build folders, and the host's rules decide about those.
             */
            if (repository->given != NULL || *repository->path == '\0')
                take_paths(repository->tracked, repository->path, text, end);
            break;
        }
    }
    return TRUE;
}

GPtrArray *cordon_guest_git_known(const CordonGuestRepository *repository)
{
    g_autoptr(GHashTable) known = g_hash_table_new(cordon_hash_string, g_str_equal);
    GHashTableIter iter;
    gpointer id;

    if (repository->start != NULL)
        g_hash_table_add(known, repository->start);
    if (repository->given == NULL)
        return cordon_path_keys(known);
    g_hash_table_iter_init(&iter, repository->given->refs);
    while (g_hash_table_iter_next(&iter, NULL, &id))
        g_hash_table_add(known, id);
    g_hash_table_iter_init(&iter, repository->given->synced);
    while (g_hash_table_iter_next(&iter, &id, NULL))
        g_hash_table_add(known, id);
    return cordon_path_keys(known);
}

static void append_excluded(GString *input, char *const *ids, guint count)
{
    for (guint i = 0; i < count; i++) {
        if (*ids[i] != '\0')
            g_string_append_printf(input, "^%s\n", ids[i]);
    }
}

static GBytes *ask_for_list(const CordonGuestRepository *repository, const GPtrArray *links,
                            GError **error)
{
    const CordonGiven *given = repository->given;
    g_autoptr(GPtrArray) known = cordon_guest_git_known(repository);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) input = g_string_new(NULL);

    append_excluded(input, (char *const *)known->pdata, known->len);
    if (given != NULL)
        append_excluded(input, given->staged, g_strv_length(given->staged));
    g_strv_builder_add(words, given != NULL ? "given" : *repository->path ? "new" : "unshared");
    g_strv_builder_add(words, repository->start != NULL ? repository->start : "");
    for (guint i = 0; given != NULL && i < MIN(links->len, LINKS_MAX); i++)
        g_strv_builder_add(words, links->pdata[i]);

    g_auto(GStrv) more = g_strv_builder_end(words);
    return ask(repository, "list", (const char *const *)more, input, error);
}

CordonGuestRepository *cordon_guest_git_list(const CordonCollection *collection, const char *path,
                                             guint number, const GPtrArray *links, GError **error)
{
    const CordonGiven *given = cordon_base_repository(collection->base, path);
    g_autoptr(CordonGuestRepository) repository = g_new(CordonGuestRepository, 1);

    *repository = (CordonGuestRepository){
        .collection = collection,
        .path = g_strdup(path),
        .given = given,
        .start = g_strdup(given != NULL ? given->head : NULL),
        .tips = g_ptr_array_new_with_free_func((GDestroyNotify)cordon_tip_free),
        .links = g_ptr_array_new_with_free_func(g_free),
        .worktrees = g_ptr_array_new_with_free_func(g_free),
        .strays = g_ptr_array_new_with_free_func(g_free),
        .tracked = g_ptr_array_new_with_free_func(g_free),
        .scratch = g_strdup_printf(SCRATCH "%u", number),
    };

    g_autoptr(GBytes) answer = ask_for_list(repository, links, error);
    return answer != NULL && take_answer(repository, answer, error) ? g_steal_pointer(&repository)
                                                                    : NULL;
}

gboolean cordon_guest_git_export(const CordonGuestRepository *repository, const char *form,
                                 CordonTip *const *tips, guint n_tips, const GPtrArray *known,
                                 int output, guint64 limit, GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (guint i = 0; i < n_tips; i++)
        g_string_append_printf(input, "%s\n", tips[i]->object);
    append_excluded(input, (char *const *)known->pdata, known->len);
    return run(repository, form, NULL, input, output, limit, error);
}

GPtrArray *cordon_guest_git_unignored(const CordonCollection *collection, GError **error)
{
    g_autoptr(GString) nothing = g_string_new(NULL);
    const CordonGuestRepository own = { collection, "", .scratch = SCRATCH "unignored" };
    g_autoptr(GBytes) answer = ask(&own, "unignored", NULL, nothing, error);

    if (answer == NULL)
        return NULL;

    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    const char *text = g_bytes_get_data(answer, NULL);
    if (g_bytes_get_size(answer) > 0)
        take_paths(paths, "", text, text + g_bytes_get_size(answer));
    return paths;
}
