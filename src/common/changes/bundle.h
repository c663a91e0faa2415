/*
 * Keeps many contents in one of cordon's folders. Making, syncing, linking and deleting a file for
 * each would cost more than the apply that they are for, so the small ones share a file. That is
 * only ever added to, and so may be hard-linked like the others.
 */
#pragma once

#include <glib.h>

#define CORDON_BUNDLE "bundle"
#define CORDON_BUNDLED_MAX ((gsize)64 << 10)

typedef struct CordonBundle CordonBundle;

/* Its file is opened at the first use, and stays open if the folder is renamed. */
CordonBundle *cordon_bundle_new(void);
void cordon_bundle_free(CordonBundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonBundle, cordon_bundle_free)

/* Where a content is. */
typedef struct {
    const char *folder;
    const char
        *kind; /* with @number, names the file FOLDER/KIND/NUMBER, if it has one of its own */
    guint number;
    guint64 place; /* 0 if it has; else its offset in the shared file, plus one */
    guint64 size;
} CordonSpot;

char *cordon_spot_file(const CordonSpot *spot);
/* Sets the place and size of @spot. Syncs nothing. */
gboolean cordon_bundle_put(CordonBundle *bundle, CordonSpot *spot, GBytes *bytes, GError **error);
GBytes *cordon_bundle_get(CordonBundle *bundle, const CordonSpot *spot, GError **error);
/* Reads a content that has a @file of its own, unless that is not of its @size. */
GBytes *cordon_bundle_map_file(const char *file, guint64 size, GError **error);
