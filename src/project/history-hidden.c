/* Whether git knows a hidden file, by its name or by its bytes. If so, all history stays out. */
#include <string.h>

#include "base/text.h"
#include "project/copies.h"
#include "project/host-git.h"
#include "project/ledger.h"

gboolean cordon_history_mentions(const CordonHistory *history, const CordonGlobs *hide)
{
    const GArray *rows = history->ledger->rows;

    for (guint i = 0; i < rows->len; i++) {
        g_autofree char *path = g_build_filename(
            history->checkout->path, g_array_index(rows, CordonLedgerRow, i).path, NULL);

        /* It may be a submodule, so assume that it is a folder. */
        if (cordon_globs_cover(hide, path, TRUE))
            return TRUE;
    }
    return FALSE;
}

static char *find_in_row(CordonCopies *copies, const CordonLedgerRow *row)
{
    CordonBlob blob;

    for (const char *next = row->blobs; cordon_ledger_next(&next, &blob);) {
        const char *original = cordon_copies_find(copies, blob.size, blob.id);

        if (original == NULL)
            continue;
        g_autofree char *line =
            g_strdup_printf("git has the hidden file %s as %s", original, row->path);

        return cordon_text_escape(line);
    }
    return NULL;
}

static gboolean find_in_staged(const CordonHistory *history, CordonCopies *copies, char **notice,
                               GError **error)
{
    g_autoptr(GString) sizes = cordon_host_git_ask(
        history->shadow, CORDON_STRV("cat-file", "--batch-check=%(objectname) %(objectsize)"),
        history->staged, error);

    if (sizes != NULL)
        *notice = find_in_row(copies, &(CordonLedgerRow){ "a staged file", sizes->str });
    return sizes != NULL;
}

gboolean cordon_history_find_copy(const CordonHistory *history, const CordonInventory *source,
                                  char **notice, GError **error)
{
    g_autoptr(CordonCopies) copies = cordon_copies_new(source, history->sha256);
    const GArray *rows = history->ledger->rows;

    *notice = NULL;
    for (guint i = 0; i < rows->len && *notice == NULL; i++)
        *notice = find_in_row(copies, &g_array_index(rows, CordonLedgerRow, i));
    return *notice != NULL || history->staged->len == 0 ||
           find_in_staged(history, copies, notice, error);
}
