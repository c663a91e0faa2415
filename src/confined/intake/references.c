/*
 * Starts from what runs by itself: the files that data/held.txt marks "run", git's hooks and
 * settings, and install scripts. Each is read for the paths that it names (references-words.c),
 * and scripts found that way are read in turn, as are package scripts and Makefile targets.
 *
 * Any version of a file may be the one that stays, so all are read: the host's, the guest's, and
 * those in the guest's commits. This finds what people write, not a path that a script computes.
 */
#include "intake/references.h"

#include "base/json.h"
#include "base/path.h"
#include "changes/path.h"
#include "changes/worktree.h"
#include "intake/references-git.h"
#include "intake/references-packages.h"
#include "intake/references-words.h"

#include <string.h>
#include <sys/stat.h>

#define ROUNDS_MAX 64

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

static void queue_beneath(CordonReferences *references, const char *folder)
{
    g_autoptr(GHashTable) names = cordon_worktree_list(references->survey->root, folder);
    g_autoptr(GPtrArray) sorted = names != NULL ? cordon_path_keys(names) : NULL;

    for (guint i = 0; sorted != NULL && i < sorted->len; i++) {
        g_autofree char *path = cordon_change_path_join(folder, sorted->pdata[i]);

        cordon_references_queue(references, path, FALSE);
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
    cordon_references_queue(references, end, prose);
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
        cordon_references_queue(references, real, prose);
    follow_host_link(references, path, prose);
    cordon_references_add_versions(references, texts, path);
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
        cordon_references_queue(references, sources->pdata[i], FALSE);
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
    const CordonReference *reference = g_hash_table_lookup(references->named, path);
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
