#include "intake/references-found.h"

#include "intake/candidates.h"

#include <string.h>
#include <sys/stat.h>

#define TRIED_MAX 1000000
#define SPENT_MAX (G_GINT64_CONSTANT(256) << 20)
#define COST_OF_A_FILE 1024
#define COST_OF_GIT (128 << 10)
#define WILDCARDS_MAX 256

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

void cordon_references_queue(CordonReferences *references, const char *path, gboolean prose)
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
    const CordonReference *known = g_hash_table_lookup(references->named, folded);

    if (*path != '\0' && naming >= CORDON_NAMED_PROSE)
        cordon_references_queue(references, path, naming == CORDON_NAMED_PROSE);
    if (*path == '\0' || (known != NULL && known->naming >= naming))
        return;
    g_hash_table_insert(references->named, g_strdup(folded),
                        g_memdup2(&(CordonReference){ naming, by }, sizeof(CordonReference)));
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

void cordon_references_add_versions(CordonReferences *references, GPtrArray *texts,
                                    const char *path)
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

    cordon_references_add_versions(references, texts, path);
    if (real != NULL && strcmp(real, path) != 0)
        cordon_references_add_versions(references, texts, real);
    return texts;
}

void cordon_references_run_script(CordonReferences *references, const char *package,
                                  const char *name)
{
    char *key = g_strconcat(name, "\n", package, NULL);

    if (g_hash_table_contains(references->scripts, key)) {
        g_free(key);
        return;
    }
    g_hash_table_add(references->scripts, key);
    if (strchr(name, '*') != NULL && references->wildcards->len < WILDCARDS_MAX)
        g_ptr_array_add(references->wildcards, key);
    else
        references->gave_up |= strchr(name, '*') != NULL;
}
