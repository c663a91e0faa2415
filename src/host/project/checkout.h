/* A repository in a folder that goes in, and what its index says. */
#pragma once

#include "git/project.h"

/* A path at which the index differs from HEAD. */
typedef struct {
    const char *committed; /* the blob at HEAD, or NULL */
    const char *staged;    /* the blob in the index; NULL if it is deleted or in conflict */
    const char *mode;      /* at HEAD, in octal */
} CordonStaged;

/* The folder's own repository, a submodule, or a clone that lies within it. */
typedef struct {
    char *path; /* of its work tree; "" for the folder itself */
    CordonProject *project;
    GHashTable *tracked;   /* path from its own root -> S_IFREG, or S_IFDIR for a folder of such */
    GHashTable *unwatched; /* those that git does not compare with the work tree */
    GHashTable *staged;    /* path -> CordonStaged */
    GString *unmerged;     /* the object ids of conflicts, a line each */
    GHashTable *blobs;     /* filled when cordon_checkout_committed_blob() first needs it */

    GBytes *index, *differences; /* these three own the strings above */
    GStringChunk *copies;
} CordonCheckout;

/* Takes @project. The tables are empty until cordon_checkout_read(). */
CordonCheckout *cordon_checkout_new(const char *path, CordonProject *project);
void cordon_checkout_free(CordonCheckout *checkout);
gboolean cordon_checkout_read(CordonCheckout *checkout, GError **error);

/* Whether HEAD has a file at @path. One that is only staged is not the project's yet. */
gboolean cordon_checkout_is_committed(const CordonCheckout *checkout, const char *path);
/* Returns: (nullable): the id of that file. */
const char *cordon_checkout_committed_blob(const CordonCheckout *checkout, const char *path);
/* Returns: path -> object id, for what the index holds outside a conflict. */
GHashTable *cordon_checkout_blobs(const CordonCheckout *checkout);
/* Returns: (nullable): the folder's @path as seen from the checkout's root, if it lies beneath. */
const char *cordon_checkout_path(const CordonCheckout *checkout, const char *path);
