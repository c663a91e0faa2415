/* The git repository that is made for a guest. Private to this module. */
#pragma once

#include "project/disk.h"

typedef struct {
    const CordonCheckout *checkout; /* whose index and work tree the guest gets */
    const CordonProject *source;    /* the host's repository */
    CordonProject *shadow;          /* where its objects are read */
    char *folder;                   /* the guest's .git, as named on the disk */
    char *index;                    /* the file to copy */

    char *head, *branch; /* either may be NULL */
    GHashTable *refs;    /* name -> object id */
    GHashTable *files;   /* name in .git -> text */
    GPtrArray *tips;     /* sorted object ids that the history is reached from */
    GString *staged;     /* object ids, a line each, that only the index may need */
    char *extent;        /* changes when the same tips come to reach other objects */

    GString *config;
    gboolean sha256, partial;
} CordonHistory;

/* Reads the repository @source. @scratch is a folder to make, which must outlast the result. */
CordonHistory *cordon_history_new(const CordonProject *source, const char *scratch, GError **error);
void cordon_history_free(CordonHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonHistory, cordon_history_free)

/* Moves HEAD to @ref. Returns: that commit's files, brought up to date in @folder. */
CordonProject *cordon_history_check_out(CordonHistory *history, const char *ref, const char *folder,
                                        GError **error);
/* Says which checkout of @inventory this is the history of. Needed before all that follows. */
gboolean cordon_history_attach(CordonHistory *history, const CordonInventory *inventory,
                               const CordonCheckout *checkout, GError **error);
/* Replaces the history with one new commit of the tracked files in @inventory. */
gboolean cordon_history_forget(CordonHistory *history, const CordonInventory *inventory,
                               GError **error);

/*
 * A pack's notes say which objects it holds. Below, @notes are those of the cached pack, or NULL
 * where there is none.
 */
void cordon_history_note(const CordonHistory *history, json_t *notes);
/* Returns: (nullable): the commit at HEAD when the pack was made. */
const char *cordon_history_noted_head(const CordonHistory *history, const json_t *notes);
/* Whether the pack has objects of this repository, and only such as the tips still reach. */
gboolean cordon_history_covers(const CordonHistory *history, const json_t *notes);
/* Sets @found if an object that the pack lacks was ever at a path that @hide matches. */
gboolean cordon_history_mentions(const CordonHistory *history, const json_t *notes,
                                 const CordonGlobs *hide, gboolean *found, GError **error);
/* Without @notes, adds all that the tips reach; with them, what the guest needs besides. */
gboolean cordon_history_add_objects(const CordonHistory *history, const json_t *notes,
                                    CordonDisk *disk, GError **error);
/* Adds the rest of .git: refs, index and config. */
gboolean cordon_history_add_state(const CordonHistory *history, CordonDisk *disk, GError **error);

/* history-config.c: fills in config, sha256 and partial from the host's settings. */
gboolean cordon_history_read_config(CordonHistory *history, GError **error);
/* Returns: (nullable): @url without a password, token or query; NULL if it cannot be made safe. */
char *cordon_history_clean_url(const char *url);
