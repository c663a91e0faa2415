/* Deleting what is no longer needed. Each function sets *@freed to the bytes that it freed. */
#pragma once

#include "store/workspace.h"

typedef struct {
    gboolean all; /* also what is newer than 30 days */
    /* Whether @workspace may go although it has @work, which is worded for the user. */
    gboolean (*agree)(const CordonWorkspace *workspace, const char *work);
} CordonPruning;

/* Old records, caches, and images and layers that nothing uses. */
gboolean cordon_prune(const CordonPruning *how, guint64 *freed, GError **error);
/* The images and layers alone. */
gboolean cordon_prune_images(guint64 *freed, GError **error);
