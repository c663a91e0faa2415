#include "intake/renames.h"

#include "git/git.h"
#include "intake/compare.h"

#include <stdlib.h>
#include <string.h>

/* Git compares each deleted file with each new one. Past this they are shown as they are. */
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

gboolean cordon_renames_find(CordonChanges *changes, GError **error)
{
    gboolean exceeded = FALSE;
    const CordonGit git = { .dir = changes->folder,
                            .limits.seconds = SECONDS_MAX,
                            .worst_status = 1,
                            .exceeded = &exceeded };

    if (!lacks_side(changes, CORDON_OLD) || !lacks_side(changes, CORDON_NEW))
        return TRUE;

    g_autoptr(GBytes) output = cordon_git_run(
        &git,
        CORDON_STRV("-c", "core.bigFileThreshold=64m", "diff", "--no-index", "--find-renames",
                    "--diff-filter=R", "--no-ext-diff", "--raw", "--numstat", "-z", "old", "new"),
        error);
    if (output == NULL) {
        if (exceeded)
            g_clear_error(error);
        return exceeded;
    }

    g_autoptr(GPtrArray) fields = cordon_git_split(output);
    add_all(changes, fields);
    return TRUE;
}
