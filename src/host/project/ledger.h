/* Every blob that each path has had in a history. Private to this module. */
#pragma once

#include "project/history.h"

typedef struct {
    const char *path;  /* from the repository's root */
    const char *blobs; /* for cordon_ledger_next() */
} CordonLedgerRow;

typedef struct CordonLedger {
    GArray *rows;       /* CordonLedgerRow; a path may have two */
    gboolean too_large; /* git could not list them within bounds, so @rows are not all */

    GVariant *stored; /* these two own the strings */
    GHashTable *fresh;
} CordonLedger;

typedef struct {
    char id[65];
    guint64 size; /* 0 also for one that a partial clone lacks */
} CordonBlob;

/* Covers all that the tips of @history reach. @folder is the project's place in the cache. */
CordonLedger *cordon_ledger_open(const CordonHistory *history, const char *folder, GError **error);
void cordon_ledger_free(CordonLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonLedger, cordon_ledger_free)

/* Reads one @blob and advances @blobs. Returns: FALSE at the end. */
gboolean cordon_ledger_next(const char **blobs, CordonBlob *blob);
