/* What of a folder goes into a guest, and what stays out. */
#pragma once

#include <sys/stat.h>

#include "base/globs.h"
#include "changes/stamp.h"
#include "policy/policy.h"
#include "project/checkout.h"
#include "project/scanner.h"

typedef struct {
    CordonStamp stamp;
    const char *path; /* relative to the folder: the tail of @name */
    const CordonCheckout *checkout;
    CordonScanner *scanner; /* set if it goes in only because this found no secret in it */
    int root;               /* the descriptor to open @path beneath */
    gboolean tracked;
    gboolean withheld;  /* until cordon_inventory_sweep() */
    gboolean one_way;   /* here only because of --include, or for git's hooks */
    gboolean for_hooks; /* ignored, but git's hooks need it */
    gboolean cached;    /* for the packer: the cached pack holds it */
    char name[];        /* on the disk */
} CordonEntry;

typedef enum {
    CORDON_OUT_CREDENTIAL,
    CORDON_OUT_ENCRYPTED, /* git stores it encrypted, so the file itself is the secret */
    CORDON_OUT_HIDDEN,
    CORDON_OUT_PRIVATE, /* cordon's own files, or git's under another name */
    CORDON_OUT_UNREADABLE,
    CORDON_OUT_SPECIAL,
    CORDON_OUT_IGNORED,
} CordonOutReason;

typedef struct {
    CordonOutReason reason;
    gboolean folder;
    gboolean edit_only; /* what HEAD has at the path is no secret */
    const char *detail; /* nullable: says more than the reason does; not escaped */
    char path[];
} CordonLeftOut;

typedef struct {
    char *prefix; /* of every name: "project" or "ro/N" */
    int root;
    GPtrArray *entries;    /* CordonEntry, a folder before its contents; the first is the root */
    GPtrArray *left_out;   /* CordonLeftOut, without what lies beneath a folder that is */
    GPtrArray *checkouts;  /* CordonCheckout; the first is the root, even with no repository */
    GPtrArray *notices;    /* escaped lines for the user */
    GPtrArray *include;    /* relative paths */
    GPtrArray *rule_files; /* the path of each .gitattributes, even one that stays out */
    GPtrArray *buried;     /* hidden paths inside folders that stay out for another reason */
    CordonProject *around; /* nullable: the repository of which the folder is only a part */
    CordonGlobs *hide, *credentials;
    CordonScanner *scanner;
    gboolean with_hooks;  /* ignored files go in where git's hooks need them */
    char *hidden_tracked; /* nullable: a hidden path that git tracks, or tracks a copy of */
} CordonInventory;

/* Lists the project's work tree under the policy's --hide and --include. */
CordonInventory *cordon_inventory_of_project(const char *root, const CordonPolicy *policy,
                                             GError **error);
/* Returns: (nullable): where in the --ro @folder lies what --include names from @root, if it does.
 */
char *cordon_read_only_path(const char *folder, const char *root, const char *included);
/* Returns: what stays out of another @folder: what @policy hides, and what its own settings do. */
CordonGlobs *cordon_hide_for_folder(const char *folder, const char *root,
                                    const CordonPolicy *policy, GError **error);
/* Takes @project, and shares @hide. @include (nullable) holds paths as the user wrote them. */
CordonInventory *cordon_inventory_new(CordonProject *project, const char *prefix, CordonGlobs *hide,
                                      const GPtrArray *include, gboolean with_hooks,
                                      GError **error);
void cordon_inventory_free(CordonInventory *inventory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonInventory, cordon_inventory_free)

/* Whether --include names @path, or a folder above it. */
gboolean cordon_inventory_includes(const CordonInventory *inventory, const char *path);
/*
 * Leaves out a file that the walk took, or makes it one-way if --include may and does grant it.
 * It stays among the entries until cordon_inventory_sweep(). Returns: (nullable): its new record.
 */
CordonLeftOut *cordon_inventory_withhold(CordonInventory *inventory, CordonEntry *entry,
                                         CordonOutReason reason, const char *detail);
void cordon_inventory_sweep(CordonInventory *inventory);
/* inventory-screen.c: withholds what only a look at the whole list or inside a file reveals. */
gboolean cordon_inventory_screen(CordonInventory *inventory, GError **error);
/* Whether @bytes (nullable), read from @path since the inventory was made, may still go in. */
gboolean cordon_inventory_admits(const CordonInventory *inventory, const char *path, GBytes *bytes);
/* Returns: @path as seen from the root of inventory->around. */
char *cordon_inventory_path_around(const CordonInventory *inventory, const char *path);

/* Returns: the topmost paths that are one-way. */
GPtrArray *cordon_inventory_one_way(const CordonInventory *inventory);
/* Returns: path -> CordonEntry. */
GHashTable *cordon_inventory_by_path(const CordonInventory *inventory);
CordonCheckout *cordon_inventory_checkout(const CordonInventory *inventory, guint number);
/* Returns: a descriptor of the file, or of the link itself; or -1 with errno set. */
int cordon_entry_open(const CordonEntry *entry);
/* Returns: one block, for g_free(). */
CordonLeftOut *cordon_left_out_new(const char *path, gboolean folder, CordonOutReason reason,
                                   const char *detail);
/* Whether it stays out as a credential or as encrypted, which --include can override. */
gboolean cordon_left_out_is_secret(const CordonLeftOut *out);
const char *cordon_out_reason_name(CordonOutReason reason);
