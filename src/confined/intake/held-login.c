/*
 * Commits are searched as git stores them, object by object. That covers every version of every
 * file, and also messages, authors and the names in trees. This reason replaces any other, since
 * whoever approves a file for the one would not expect the other.
 */
#include "intake/held-login.h"

#include "base/error.h"
#include "changes/fingerprints.h"
#include "intake/commits.h"

#include <string.h>

#define REASON "contains the token of your login"
#define BATCH_SIZE ((gsize)32 * 1024 * 1024)
#define OBJECT_SIZE_MAX ((gsize)512 * 1024 * 1024)
#define SHORT_ID 12

typedef struct {
    const CordonFingerprints *prints;
    const CordonRepository *repository;
    const char *folder; /* of that repository */
    CordonChanges *changes;
    GString *ids;       /* of the next batch, one a line */
    GPtrArray *objects; /* Object, likewise */
    gsize size;         /* of git's answer to that batch */
} Search;

typedef struct {
    gsize size;
    char label[]; /* its path; for what has none, a name that --approve can match */
} Object;

static gboolean finds_text(const CordonFingerprints *prints, const char *text)
{
    return text != NULL && cordon_fingerprints_find(prints, text, strlen(text));
}

static void hold_file(CordonChange *change, const char *reason)
{
    g_clear_pointer(&change->note, g_free);
    g_clear_pointer(&change->held_anyway, g_free);
    change->loses_work = FALSE;
    g_free(change->held);
    change->held = g_strdup(reason);
}

/* Approving a held file approves it in the commits too, so its reason must speak for both. */
static void hold_in_commits(CordonChanges *changes, const char *label, const char *reason)
{
    CordonChange *change = cordon_changes_find(changes, label);

    g_hash_table_insert(changes->held_in_commits, g_strdup(label), g_strdup(reason));
    g_hash_table_add(changes->logins_in_commits, g_strdup(label));
    if (change != NULL && change->held != NULL && !change->applied && !change->has_login)
        hold_file(change, REASON " in a commit");
}

static gboolean judge_file(const CordonFingerprints *prints, const CordonChanges *changes,
                           CordonChange *change, GError **error)
{
    if (change->applied || change->mode[CORDON_NEW] == 0)
        return TRUE;

    g_autoptr(GBytes) bytes = change->mode[CORDON_NEW] == CORDON_MODE_FOLDER
                                  ? g_bytes_new_static("", 0)
                                  : cordon_changes_read(changes, change, CORDON_NEW, error);
    if (bytes == NULL)
        return FALSE;
    change->has_login =
        finds_text(prints, change->path) ||
        cordon_fingerprints_find(prints, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    if (change->has_login)
        hold_file(change, REASON);
    return TRUE;
}

/* With an empty format, git puts one newline before each object and one after it. */
static gboolean search_batch(Search *search, GError **error)
{
    CordonGit git = search->repository->git;

    git.input = search->ids;
    git.limits.output = search->size + 1;

    g_autoptr(GBytes) output = cordon_git_run(&git, CORDON_STRV("cat-file", "--batch="), error);
    if (output == NULL) {
        g_prefix_error(error, "cannot read the guest's commits: ");
        return FALSE;
    }
    if (g_bytes_get_size(output) != search->size)
        return cordon_fail(error, "cannot read the guest's commits: some are missing");

    const char *next = cordon_git_text(output);
    for (guint i = 0; i < search->objects->len; i++) {
        const Object *object = search->objects->pdata[i];

        if (cordon_fingerprints_find(search->prints, next + 1, object->size))
            hold_in_commits(search->changes, object->label, REASON);
        next += object->size + 2;
    }
    g_string_truncate(search->ids, 0);
    g_ptr_array_set_size(search->objects, 0);
    search->size = 0;
    return TRUE;
}

/* @line is "ID TYPE SIZE PATH", where the path may be empty. */
static gboolean search_object(Search *search, const char *line, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(line, " ", 4);

    if (g_strv_length(fields) != 4)
        return cordon_fail(error, "an object of the guest's commits is missing");

    guint64 size = g_ascii_strtoull(fields[2], NULL, 10);
    g_autofree char *label = fields[3][0] != '\0' && !g_str_equal(fields[1], "tag")
                                 ? cordon_change_path_join(search->folder, fields[3])
                                 : g_strdup_printf("%s-%.*s", fields[1], SHORT_ID, fields[0]);
    if (size > OBJECT_SIZE_MAX) {
        hold_in_commits(search->changes, label,
                        "is too large to search for the token of your login");
        return TRUE;
    }

    Object *object = g_malloc(sizeof *object + strlen(label) + 1);
    object->size = (gsize)size;
    memcpy(object->label, label, strlen(label) + 1);
    g_ptr_array_add(search->objects, object);
    g_string_append_printf(search->ids, "%s\n", fields[0]);
    search->size += object->size + 2;
    return search->size < BATCH_SIZE || search_batch(search, error);
}

/* Returns: a line for search_object() on each object that the host does not have. */
static GPtrArray *list_objects(const CordonRepository *repository, const CordonCommits *commits,
                               GError **error)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (guint i = 0; i < commits->tips->len; i++)
        g_string_append_printf(input, "%s\n", ((CordonTip *)commits->tips->pdata[i])->object);
    for (guint i = 0; i < commits->known->len; i++)
        g_string_append_printf(input, "^%s\n", (char *)commits->known->pdata[i]);

    g_autoptr(GBytes) names = cordon_repository_run(
        repository, CORDON_STRV("rev-list", "--objects", "--ignore-missing", "--stdin"), input,
        error);
    if (names == NULL)
        return NULL;
    g_string_assign(input, cordon_git_text(names));

    g_autoptr(GBytes) lines = cordon_repository_run(
        repository,
        CORDON_STRV("cat-file", "--batch-check=%(objectname) %(objecttype) %(objectsize) %(rest)"),
        input, error);
    return lines != NULL ? cordon_git_lines(lines) : NULL;
}

static gboolean judge_commits(const CordonFingerprints *prints, CordonChanges *changes,
                              const CordonCommits *commits, GError **error)
{
    g_autoptr(CordonRepository) repository = cordon_commits_open(changes, commits, error);
    g_autoptr(GPtrArray) lines =
        repository != NULL ? list_objects(repository, commits, error) : NULL;
    g_autoptr(GString) ids = g_string_new(NULL);
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func(g_free);
    Search search = { prints, repository, commits->path, changes, ids, objects };

    if (lines == NULL)
        return FALSE;
    for (guint i = 0; i < commits->tips->len; i++) {
        const CordonTip *tip = commits->tips->pdata[i];

        if (finds_text(prints, tip->guest_name) || finds_text(prints, tip->ref))
            hold_in_commits(changes, tip->ref, REASON);
    }
    for (guint i = 0; i < lines->len; i++) {
        if (!search_object(&search, lines->pdata[i], error))
            return FALSE;
    }
    return objects->len == 0 || search_batch(&search, error);
}

gboolean cordon_held_judge_logins(CordonChanges *changes, const char *workspace, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(CordonFingerprints) prints = cordon_fingerprints_load(workspace, &failure);

    if (prints == NULL)
        return cordon_error_code(failure) == CORDON_ERROR_NOT_FOUND ||
               cordon_fail(error, "%s", failure->message);
    for (guint i = 0; i < changes->files->len; i++) {
        if (!judge_file(prints, changes, changes->files->pdata[i], error))
            return FALSE;
    }
    for (guint i = 0; i < changes->repositories->len; i++) {
        const CordonCommits *commits = changes->repositories->pdata[i];

        if (commits->tips->len > 0 && !judge_commits(prints, changes, commits, error))
            return FALSE;
    }
    return TRUE;
}
