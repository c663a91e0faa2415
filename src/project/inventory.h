/* What of a folder goes into a guest, and what stays out. */
#pragma once

#include <sys/stat.h>

#include "policy/policy.h"
#include "project/globs.h"
#include "project/project.h"

/* Enough of a file's status to tell that it has not changed. */
typedef struct {
    guint64 size, inode;
    struct timespec mtime, ctime;
    guint64 mode; /* wide, so that there is no padding to store */
} CordonStamp;

typedef struct {
    CordonStamp stamp;
    const char *path; /* relative to the folder: the tail of @name */
    int root;         /* the descriptor to open @path beneath */
    gboolean tracked;
    gboolean one_way; /* here only because of --include */
    gboolean cached;  /* for the packer: the cached pack holds it */
    char name[];      /* on the disk */
} CordonEntry;

typedef enum {
    CORDON_OUT_CREDENTIAL,
    CORDON_OUT_HIDDEN,
    CORDON_OUT_PRIVATE, /* cordon's own files, or git's under another name */
    CORDON_OUT_UNREADABLE,
    CORDON_OUT_SPECIAL,
    CORDON_OUT_IGNORED,
} CordonOutReason;

typedef struct {
    CordonOutReason reason;
    gboolean folder;
    char path[];
} CordonLeftOut;

/* The folder's own repository, a submodule, or a clone that lies within it. */
typedef struct {
    char *path; /* of its work tree; "" for the folder itself */
    CordonProject *project;
    GString *index;        /* owns the keys below */
    GHashTable *tracked;   /* path from its own root -> S_IFREG, or S_IFDIR for a folder of such */
    GHashTable *unwatched; /* those that git does not compare with the work tree */
    GString *unmerged;     /* the object ids of conflicts, a line each */
} CordonCheckout;

typedef struct {
    char *prefix; /* of every name: "project" or "ro/N" */
    int root;
    GPtrArray *entries;   /* CordonEntry, a folder before its contents; the first is the root */
    GPtrArray *left_out;  /* CordonLeftOut, without what lies beneath a folder that is */
    GPtrArray *checkouts; /* CordonCheckout; the first is the root, even with no repository */
    GPtrArray *notices;   /* escaped lines for the user */
    GStringChunk *folder_names; /* owns the checkouts' other keys */
    CordonGlobs *hide;
    gboolean hides_tracked;
} CordonInventory;

/* Lists the project's work tree under the policy's --hide and --include. */
CordonInventory *cordon_inventory_of_project(const char *root, const CordonPolicy *policy,
                                             GError **error);
/* Takes @project, and shares @hide. @include (nullable) holds paths as the user wrote them. */
CordonInventory *cordon_inventory_new(CordonProject *project, const char *prefix, CordonGlobs *hide,
                                      const GPtrArray *include, GError **error);
void cordon_inventory_free(CordonInventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonInventory, cordon_inventory_free)

/* Returns: the topmost paths that only --include brought. */
GPtrArray *cordon_inventory_one_way(const CordonInventory *inventory);
/* Returns: path -> CordonEntry. */
GHashTable *cordon_inventory_by_path(const CordonInventory *inventory);
CordonCheckout *cordon_inventory_checkout(const CordonInventory *inventory, guint number);
/* Returns: a descriptor of the file, or of the link itself; or -1 with errno set. */
int cordon_entry_open(const CordonEntry *entry);
CordonStamp cordon_stamp_of(const struct stat *status);
gboolean cordon_stamp_equal(const CordonStamp *a, const CordonStamp *b);
const char *cordon_out_reason_name(CordonOutReason reason);

/* The patterns of data/withheld.txt, and whether they match @path or a folder above it. */
CordonGlobs *cordon_credentials_load(GError **error);
gboolean cordon_credentials_match(const CordonGlobs *credentials, const char *path,
                                  gboolean folder);
