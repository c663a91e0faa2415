/*
 * Whether git knows a hidden file, by its name or by its bytes. If so, all history stays out. The
 * exception is a path whose blobs history-withhold.c would take out even if it were not hidden.
 */
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "git/ignore.h"
#include "project/copies.h"
#include "project/ledger.h"
#include "project/secret-names.h"
#include "project/shadow.h"

static const CordonLedgerRow *row_at(const CordonHistory *history, guint number)
{
    return &g_array_index(history->ledger->rows, CordonLedgerRow, number);
}

static char *full_path(const CordonHistory *history, const CordonLedgerRow *row)
{
    return g_build_filename(history->checkout->path, row->path, NULL);
}

/* The path may be a submodule, so assume that it is a folder. */
static gboolean covers(const CordonGlobs *globs, const char *full)
{
    return cordon_globs_cover(globs, full, TRUE);
}

gboolean cordon_history_mentions(const CordonHistory *history, const CordonGlobs *globs,
                                 const CordonGlobs *except)
{
    for (guint i = 0; i < history->ledger->rows->len; i++) {
        g_autofree char *full = full_path(history, row_at(history, i));

        if (covers(globs, full) && !covers(except, full))
            return TRUE;
    }
    return FALSE;
}

/* Only a file by itself: the names inside a hidden folder would show in git's trees. */
static gboolean is_ignored_file(const CordonHistory *history, const CordonInventory *inventory,
                                const CordonLedgerRow *row, const char *full)
{
    g_autofree char *parent = g_path_get_dirname(full);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    struct stat status;

    if ((!g_str_equal(parent, ".") && covers(inventory->hide, parent)) ||
        fstatat(inventory->root, full, &status, 0) < 0 || !S_ISREG(status.st_mode))
        return FALSE;
    g_ptr_array_add(paths, (char *)row->path);
    g_autoptr(GHashTable) ignored = cordon_project_ignored(history->checkout->project, paths, NULL);

    return ignored != NULL && g_hash_table_size(ignored) > 0;
}

static gboolean is_withheld_anyway(const CordonHistory *history, const CordonInventory *inventory,
                                   const CordonLedgerRow *row, const char *full)
{
    return !cordon_checkout_is_committed(history->checkout, row->path) &&
           (cordon_secret_names_match(inventory->credentials, full, FALSE) ||
            is_ignored_file(history, inventory, row, full));
}

/* Returns: (nullable): a hidden path of the history. @blobs gets id -> path for those excepted. */
static char *find_by_name(const CordonHistory *history, const CordonInventory *inventory,
                          GHashTable *blobs)
{
    CordonBlob blob;

    for (guint i = 0; i < history->ledger->rows->len; i++) {
        const CordonLedgerRow *row = row_at(history, i);
        g_autofree char *full = full_path(history, row);

        if (!covers(inventory->hide, full))
            continue;
        if (!is_withheld_anyway(history, inventory, row, full))
            return g_steal_pointer(&full);
        for (const char *next = row->blobs; cordon_ledger_next(&next, &blob);) {
            if (blob.size >= CORDON_COPY_MIN)
                g_hash_table_insert(blobs, g_strdup(blob.id), g_strdup(full));
        }
    }
    return NULL;
}

typedef struct {
    CordonInventory *source;
    CordonCopies *copies;
    GHashTable *blobs; /* from find_by_name() */
} Originals;

static char *find_in_row(const Originals *originals, const CordonLedgerRow *row)
{
    CordonBlob blob;

    for (const char *next = row->blobs; cordon_ledger_next(&next, &blob);) {
        const char *original = cordon_copies_find(originals->copies, blob.size, blob.id);

        if (original == NULL && (original = g_hash_table_lookup(originals->blobs, blob.id)) == NULL)
            continue;
        g_autofree char *line =
            g_strdup_printf("git has the hidden file %s as %s", original, row->path);

        g_ptr_array_add(originals->source->notices, cordon_text_escape(line));
        return g_strdup(original);
    }
    return NULL;
}

static char *find_by_bytes(const CordonHistory *history, const Originals *originals)
{
    char *hidden = NULL;

    for (guint i = 0; hidden == NULL && i < history->ledger->rows->len; i++) {
        const CordonLedgerRow *row = row_at(history, i);
        g_autofree char *full = full_path(history, row);

        if (!covers(originals->source->hide, full) && !cordon_copies_are_expected(row->path))
            hidden = find_in_row(originals, row);
    }
    return hidden;
}

static gboolean find_in_staged(const CordonHistory *history, const Originals *originals,
                               char **hidden, GError **error)
{
    g_autoptr(GBytes) sizes = cordon_packing_ask(
        history->shadow, CORDON_STRV("cat-file", "--batch-check=%(objectname) %(objectsize)"),
        history->staged, error);

    if (sizes != NULL)
        *hidden =
            find_in_row(originals, &(CordonLedgerRow){ "a staged file", cordon_git_text(sizes) });
    return sizes != NULL;
}

gboolean cordon_history_find_hidden(const CordonHistory *history, CordonInventory *source,
                                    char **hidden, GError **error)
{
    g_autoptr(GHashTable) blobs =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, g_free);

    if ((*hidden = find_by_name(history, source, blobs)) != NULL)
        return TRUE;
    g_autoptr(CordonCopies) copies = cordon_copies_of_hidden(source, history->sha256);
    Originals originals = { source, copies, blobs };

    return (*hidden = find_by_bytes(history, &originals)) != NULL || history->staged->len == 0 ||
           find_in_staged(history, &originals, hidden, error);
}
