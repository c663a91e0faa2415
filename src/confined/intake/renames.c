#include "intake/renames.h"

#include "base/bytes.h"
#include "git/git.h"
#include "intake/compare.h"

#include <stdlib.h>
#include <string.h>

/* Git compares each deleted file with each new one. Past these, only equal files are paired. */
#define CANDIDATES_MAX "3000"
#define SECONDS_MAX 20
/* What git says of a rename, then its "old/N" and its "new/N". */
#define FIELDS 3

static gboolean lacks_side(const CordonChanges *changes, CordonSide side)
{
    for (guint i = 0; i < changes->files->len; i++) {
        if (((CordonChange *)changes->files->pdata[i])->mode[side] == 0)
            return TRUE;
    }
    return FALSE;
}

static guint number_after(const char *text, char mark)
{
    const char *found = strchr(text, mark);

    return found != NULL ? (guint)strtoul(found + 1, NULL, 10) : 0;
}

/* Git lists them all as ":MODES IDS R90", and then all again as "ADDED\tREMOVED\t". */
static void add_all(CordonChanges *changes, const GPtrArray *fields)
{
    g_autofree CordonChange **numbered = cordon_compare_index(changes);
    guint half = fields->len / 2;

    for (guint i = 0; i + FIELDS <= half; i += FIELDS) {
        guint from = number_after(fields->pdata[i + 1], '/');
        guint to = number_after(fields->pdata[i + 2], '/');
        const char *counts = fields->pdata[half + i];

        if (MAX(from, to) < changes->files->len)
            cordon_changes_add_rename(
                changes, (CordonRename){ .from = numbered[from],
                                         .to = numbered[to],
                                         .similarity = number_after(fields->pdata[i], 'R'),
                                         .added = (guint)strtoul(counts, NULL, 10),
                                         .removed = number_after(counts, '\t') });
    }
}

/* Returns: the hash of @side, if the change has only that and is not small; else "". */
static char *hash_lone_side(const CordonChanges *changes, const CordonChange *change,
                            CordonSide side, GError **error)
{
    if (change->mode[!side] != 0 || cordon_compare_is_small(change))
        return g_strdup("");

    g_autoptr(GBytes) bytes = cordon_changes_read(changes, change, side, error);
    return bytes != NULL ? cordon_bytes_sha256(bytes) : NULL;
}

/* Git is shown only the small files. Another is renamed only if it is otherwise unchanged. */
static gboolean add_unchanged(CordonChanges *changes, GError **error)
{
    g_autoptr(GHashTable) deleted = cordon_change_path_table(NULL);

    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        for (guint i = 0;
             i < changes->files->len && (side == CORDON_OLD || g_hash_table_size(deleted) > 0);
             i++) {
            CordonChange *change = changes->files->pdata[i];
            g_autofree char *hash = hash_lone_side(changes, change, side, error);

            if (hash == NULL)
                return FALSE;
            if (side == CORDON_NEW)
                cordon_changes_add_rename(
                    changes, (CordonRename){ g_hash_table_lookup(deleted, hash), change, 100 });
            else if (*hash != '\0')
                g_hash_table_insert(deleted, g_steal_pointer(&hash), change);
        }
    }
    return TRUE;
}

/* Taking too long is no failure. */
static gboolean add_similar(CordonChanges *changes, const char *scratch, const char *option,
                            gboolean *exceeded, GError **error)
{
    const CordonGit git = {
        .dir = scratch, .limits.seconds = SECONDS_MAX, .worst_status = 1, .exceeded = exceeded
    };
    g_autoptr(GBytes) output = cordon_git_run(
        &git,
        CORDON_STRV("diff", "--no-index", option, "-l", CANDIDATES_MAX, "--diff-filter=R",
                    "--no-ext-diff", "--raw", "--numstat", "-z", "old", "new"),
        error);

    if (output == NULL) {
        if (*exceeded)
            g_clear_error(error);
        return *exceeded;
    }

    g_autoptr(GPtrArray) fields = cordon_git_split(output);
    add_all(changes, fields);
    return TRUE;
}

gboolean cordon_renames_find(CordonChanges *changes, const char *scratch, GError **error)
{
    gboolean exceeded = FALSE;

    if (!lacks_side(changes, CORDON_OLD) || !lacks_side(changes, CORDON_NEW))
        return TRUE;
    return add_unchanged(changes, error) &&
           add_similar(changes, scratch, "--find-renames", &exceeded, error) &&
           (!exceeded || add_similar(changes, scratch, "--find-renames=100%", &exceeded, error));
}
