/*
 * Starts from what runs by itself: the files that data/held.txt marks "run", git's hooks and
 * settings, and install scripts. Each is read for the paths that it names (references-words.c),
 * and scripts found that way are read in turn, as are package scripts and Makefile targets.
 *
 * Any version of a file may be the one that stays, so all are read: the host's, the guest's, and
 * those in the guest's commits. This finds what people write, not a path that a script computes.
 */
#include "intake/references-private.h"

#include "base/json.h"
#include "changes/path.h"
#include "changes/worktree.h"

#include <string.h>
#include <sys/stat.h>

#define TRIED_MAX 1000000
#define SPENT_MAX (G_GINT64_CONSTANT(256) << 20)
#define ROUNDS_MAX 64
#define COST_OF_A_FILE 1024
#define COST_OF_GIT (128 << 10)

typedef struct {
    CordonNaming naming;
    const char *by;
} Reference;

void cordon_references_free(CordonReferences *references)
{
    g_hash_table_unref(references->named);
    g_hash_table_unref(references->folders);
    g_hash_table_unref(references->scripts);
    g_ptr_array_unref(references->wildcards);
    g_hash_table_unref(references->search_paths);
    g_hash_table_unref(references->tried);
    g_hash_table_unref(references->done);
    g_queue_clear(&references->unread);
    g_queue_clear(&references->unread_prose);
    g_string_chunk_free(references->strings);
    g_clear_error(&references->error);
    g_free(references);
}

const char *cordon_references_keep(CordonReferences *references, const char *text)
{
    return g_string_chunk_insert(references->strings, text);
}

gboolean cordon_references_claim(CordonReferences *references, const char *path, const char *what)
{
    return g_hash_table_add(references->done, g_strconcat(what, "\n", path, NULL));
}

gboolean cordon_references_spend(CordonReferences *references, gsize size)
{
    references->spent += (gint64)size;
    references->gave_up |= references->spent > SPENT_MAX;
    return !references->gave_up;
}

static void queue(CordonReferences *references, const char *path)
{
    if (cordon_references_claim(references, path, "file"))
        g_queue_push_tail(&references->unread, (char *)cordon_references_keep(references, path));
}

static void queue_as(CordonReferences *references, const char *path, gboolean prose)
{
    if (!prose)
        queue(references, path);
    else if (cordon_references_claim(references, path, "prose"))
        g_queue_push_tail(&references->unread_prose,
                          (char *)cordon_references_keep(references, path));
}

void cordon_references_add(CordonReferences *references, const char *path, CordonNaming naming,
                           const char *by)
{
    g_autofree char *folded = cordon_change_path_fold(path);
    const Reference *known = g_hash_table_lookup(references->named, folded);

    if (*path != '\0' && naming >= CORDON_NAMED_PROSE)
        queue_as(references, path, naming == CORDON_NAMED_PROSE);
    if (*path == '\0' || (known != NULL && known->naming >= naming))
        return;
    g_hash_table_insert(references->named, g_strdup(folded),
                        g_memdup2(&(Reference){ naming, by }, sizeof(Reference)));
    while (naming != CORDON_NAMED_MAYBE && cordon_change_path_ascend(folded) && *folded != '\0')
        g_hash_table_insert(references->folders, g_strdup(folded), (gpointer)by);
}

/* A program need not look like a script to name one, unless it is a binary. */
static gboolean is_program(const CordonReferences *references, const char *path)
{
    const GPtrArray *versions = g_hash_table_lookup(references->survey->versions, path);

    for (guint i = 0; versions != NULL && i < versions->len; i++) {
        if (((CordonCandidate *)versions->pdata[i])->mode[CORDON_NEW] == CORDON_MODE_PROGRAM)
            return TRUE;
    }

    guint32 mode = cordon_worktree_mode(references->survey->root, path);
    return S_ISREG(mode) && (mode & S_IXUSR) != 0;
}

void cordon_references_try(CordonReferences *references, const CordonOrigin *origin,
                           const char *word, CordonNaming naming)
{
    g_autofree char *folder = g_strdup(origin->folder);

    do {
        references->gave_up |= g_hash_table_size(references->tried) >= TRIED_MAX;
        if (references->gave_up ||
            !g_hash_table_add(references->tried,
                              g_strdup_printf("%d %s\n%s", naming, folder, word)))
            return;

        g_autofree char *path = cordon_survey_resolve(references->survey, folder, word, FALSE);
        if (path == NULL)
            continue;
        cordon_references_add(references, path, naming, origin->by);
        if (naming == CORDON_NAMED_MAYBE && strchr(word, '/') && is_program(references, path))
            queue(references, path);
    } while (cordon_change_path_ascend(folder));
}

static void add_text(CordonReferences *references, GPtrArray *texts, GBytes *bytes)
{
    gsize size = bytes != NULL ? MIN(g_bytes_get_size(bytes), CORDON_CANDIDATE_SIZE_MAX) : 0;

    if (size > 0 && cordon_references_spend(references, size + COST_OF_A_FILE))
        g_ptr_array_add(texts, g_strndup(g_bytes_get_data(bytes, NULL), size));
}

/* Reading from commits takes a run of git or two. */
static gboolean fetch(CordonReferences *references, const GPtrArray *versions)
{
    const CordonCandidate *last = versions->pdata[versions->len - 1];

    return references->error == NULL &&
           cordon_references_spend(references, !last->change && !last->read ? COST_OF_GIT : 0) &&
           cordon_candidates_read(references->survey->changes, versions, &references->error);
}

static void add_versions(CordonReferences *references, GPtrArray *texts, const char *path)
{
    const CordonSurvey *survey = references->survey;
    const GPtrArray *versions = g_hash_table_lookup(survey->versions, path);
    g_auto(CordonContent) host = { 0 };

    if (cordon_worktree_read(survey->root, path, &host, NULL) && S_ISREG(host.mode))
        add_text(references, texts, host.bytes);
    references->skipped |= versions != NULL;
    if (versions == NULL || !references->guests_too || !fetch(references, versions))
        return;
    for (guint i = 0; i < versions->len; i++) {
        const CordonCandidate *version = versions->pdata[i];

        if (S_ISREG(version->mode[CORDON_NEW]))
            add_text(references, texts, version->bytes[CORDON_NEW]);
    }
}

GPtrArray *cordon_references_versions(CordonReferences *references, const char *path)
{
    g_autofree char *real = cordon_survey_resolve(references->survey, "", path, TRUE);
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

    add_versions(references, texts, path);
    if (real != NULL && strcmp(real, path) != 0)
        add_versions(references, texts, real);
    return texts;
}

static void queue_beneath(CordonReferences *references, const char *folder)
{
    g_autoptr(GHashTable) names = cordon_worktree_list(references->survey->root, folder);
    g_autoptr(GPtrArray) sorted = names != NULL ? cordon_path_keys(names) : NULL;

    for (guint i = 0; sorted != NULL && i < sorted->len; i++) {
        g_autofree char *path = cordon_change_path_join(folder, sorted->pdata[i]);

        queue(references, path);
        queue_beneath(references, path);
    }
}

/* The survey prefers the guest's link at @path, but the host's may be the one that stays. */
static void follow_host_link(CordonReferences *references, const char *path, gboolean prose)
{
    g_auto(CordonContent) link = { 0 };

    if (!cordon_worktree_read(references->survey->root, path, &link, NULL) || !S_ISLNK(link.mode))
        return;

    g_autofree char *parent = cordon_change_path_parent(path);
    g_autofree char *target =
        g_strndup(g_bytes_get_data(link.bytes, NULL), g_bytes_get_size(link.bytes));
    g_autofree char *end = cordon_survey_resolve(references->survey, parent, target, FALSE);

    if (end == NULL || *end == '\0')
        return;
    queue_as(references, end, prose);
    /* A whole folder of hooks may be a link. */
    if (g_hash_table_contains(references->survey->sources, path))
        queue_beneath(references, end);
}

static gboolean is_claude_settings(const char *path)
{
    return g_regex_match_simple("(^|/)\\.claude/settings(\\.local)?\\.json$", path,
                                G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* A permission names a command but starts none. Text that does not parse is read whole. */
static void drop_permissions(char **text)
{
    g_autoptr(json_t) settings = json_loads(*text, JSON_REJECT_DUPLICATES, NULL);
    char *rest =
        json_object_del(settings, "permissions") == 0 ? json_dumps(settings, JSON_INDENT(1)) : NULL;

    if (rest == NULL)
        return;
    g_free(*text);
    *text = rest;
}

static void read_file(CordonReferences *references, const char *path, gboolean prose)
{
    g_autofree char *real = cordon_survey_resolve(references->survey, "", path, TRUE);
    g_autofree char *folder = cordon_change_path_parent(path);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

    if (real != NULL && strcmp(real, path) != 0)
        queue_as(references, real, prose);
    follow_host_link(references, path, prose);
    add_versions(references, texts, path);
    for (guint i = 0; i < texts->len; i++) {
        const CordonOrigin origin = { path, folder, NULL,
                                      prose ? CORDON_TEXT_PROSE
                                            : cordon_references_kind(path, texts->pdata[i]) };

        if (!prose && is_claude_settings(path))
            drop_permissions((char **)&texts->pdata[i]);
        cordon_references_read(references, &origin, texts->pdata[i]);
    }
}

static gboolean read_all(CordonReferences *references, GError **error)
{
    g_autoptr(GPtrArray) repositories = cordon_path_keys(references->survey->repositories);
    g_autoptr(GPtrArray) sources = cordon_path_keys(references->survey->sources);
    guint known, rounds = 0;

    g_hash_table_remove_all(references->done);
    g_hash_table_remove_all(references->tried);
    for (guint i = 0; i < repositories->len; i++) {
        if (!cordon_references_read_git(references, repositories->pdata[i], error))
            return FALSE;
    }
    for (guint i = 0; i < sources->len; i++)
        queue(references, sources->pdata[i]);
    do {
        while (!g_queue_is_empty(&references->unread))
            read_file(references, g_queue_pop_head(&references->unread), FALSE);
        while (!g_queue_is_empty(&references->unread_prose))
            read_file(references, g_queue_pop_head(&references->unread_prose), TRUE);
        known = g_hash_table_size(references->done);
        cordon_references_read_packages(references);
        references->gave_up |= ++rounds > ROUNDS_MAX;
    } while (g_hash_table_size(references->done) > known && !references->gave_up);

    if (references->error == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&references->error));
    return FALSE;
}

CordonReferences *cordon_references_find(const CordonSurvey *survey, GError **error)
{
    g_autoptr(CordonReferences) references = g_new(CordonReferences, 1);

    *references = (CordonReferences){
        .survey = survey,
        .strings = g_string_chunk_new(4096),
        .named = cordon_change_path_table(g_free),
        .folders = cordon_change_path_table(NULL),
        .scripts = cordon_change_path_table(NULL),
        .wildcards = g_ptr_array_new(),
        .search_paths = cordon_change_path_table(NULL),
        .tried = cordon_change_path_table(NULL),
        .done = cordon_change_path_table(NULL),
    };
    /* The host's versions go first, so that a guest cannot spend the ration on noise. */
    if (!read_all(references, error))
        return NULL;
    references->guests_too = TRUE;
    if (references->skipped && !read_all(references, error))
        return NULL;
    return g_steal_pointer(&references);
}

const char *cordon_references_lookup(const CordonReferences *references, const char *path,
                                     guint32 mode)
{
    const Reference *reference = g_hash_table_lookup(references->named, path);
    g_autofree char *folder = g_strdup(path);

    if (reference != NULL &&
        (reference->naming != CORDON_NAMED_MAYBE || mode == CORDON_MODE_PROGRAM))
        return reference->by;
    while (cordon_change_path_ascend(folder)) {
        reference = g_hash_table_lookup(references->named, folder);
        if (reference != NULL && reference->naming == CORDON_NAMED_FOLDER)
            return reference->by;
    }
    return mode == CORDON_MODE_LINK ? g_hash_table_lookup(references->folders, path) : NULL;
}

gboolean cordon_references_unsure(const CordonReferences *references, const char *path,
                                  guint32 mode)
{
    return references->gave_up &&
           (mode == CORDON_MODE_PROGRAM || cordon_references_is_script(path) ||
            cordon_candidate_is_package(path) || g_str_has_suffix(path, ".mk") ||
            strchr(cordon_change_path_name(path), '.') == NULL);
}
