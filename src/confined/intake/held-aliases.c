/*
 * The other rules look at the path that the guest wrote, and would not see that SRC/.gitignore
 * lands on src/.gitignore. So such a path is held whatever it is. The exception is a rename: the
 * set deletes all that has the old spelling, so there is nothing of the user's to be reached.
 */
#include "intake/held-aliases.h"

#include "changes/worktree.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    const CordonSurvey *survey;
    GHashTable *deleted;
    GHashTable *renamed; /* a path of the host's -> whether the set deletes all of it */
} Aliases;

/* Returns: @spelled, up to the end of the first name that @path spells otherwise. */
static char *first_difference(const char *spelled, const char *path)
{
    gsize same = 0;

    while (spelled[same] != '\0' && spelled[same] == path[same])
        same++;
    return g_strndup(spelled, same + strcspn(spelled + same, "/"));
}

static gboolean is_renamed(const Aliases *aliases, const char *path)
{
    int root = aliases->survey->root;
    gpointer renamed;

    if (!g_hash_table_lookup_extended(aliases->renamed, path, NULL, &renamed)) {
        renamed = GINT_TO_POINTER(S_ISDIR(cordon_worktree_mode(root, path))
                                      ? cordon_worktree_has_room(root, path, aliases->deleted)
                                      : g_hash_table_contains(aliases->deleted, path));
        g_hash_table_insert(aliases->renamed, g_strdup(path), renamed);
    }
    return GPOINTER_TO_INT(renamed);
}

static void judge(const Aliases *aliases, CordonCandidate *candidate)
{
    g_autofree char *spelled = cordon_speller_spell(aliases->survey->speller, candidate->path);

    if (candidate->mode[CORDON_NEW] != 0 &&
        cordon_speller_may_abbreviate(aliases->survey->speller, candidate->path))
        cordon_candidate_hold(candidate, "has what Windows takes for another file's short name");
    /* Once a rename is applied, its commits still have the old spelling. */
    if (g_str_equal(spelled, candidate->path) ||
        (candidate->change == NULL && g_hash_table_contains(aliases->deleted, candidate->path)))
        return;

    g_autofree char *theirs = first_difference(spelled, candidate->path);
    if (!is_renamed(aliases, theirs))
        cordon_candidate_hold(candidate, "is another spelling of your %.200s on this file system",
                              theirs);
}

void cordon_held_judge_aliases(const CordonSurvey *survey, const GPtrArray *candidates)
{
    g_autoptr(GHashTable) deleted = cordon_change_path_table(NULL);
    g_autoptr(GHashTable) renamed = cordon_change_path_table(NULL);
    const GPtrArray *files = survey->changes->files;

    for (guint i = 0; i < files->len; i++) {
        const CordonChange *change = files->pdata[i];

        if (change->mode[CORDON_NEW] == 0)
            g_hash_table_add(deleted, g_strdup(change->path));
    }
    for (guint i = 0; i < candidates->len; i++)
        judge(&(Aliases){ survey, deleted, renamed }, candidates->pdata[i]);
}
