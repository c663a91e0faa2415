/* The git repository that is made for a guest. Private to this module. */
#pragma once

#include <stdio.h>

#include "project/disk.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

typedef struct {
    char *name; /* in .git */
    guint32 mode;
    GBytes *bytes;
} CordonHookFile;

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

    struct CordonLedger *ledger; /* the caller's; NULL if the history is to be forgotten */
    GHashTable *withheld;        /* the ids of blobs that the guest gets a stand-in for */
    GPtrArray *left_out;         /* CordonLeftOut: the paths that had those, or lose a staged one */

    GPtrArray *hooks; /* CordonHookFile */
    GString *config;
    gboolean sha256, partial, sparse;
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

/* history-withhold.c: keeps from the guest's git the bytes of what @inventory leaves out. */
gboolean cordon_history_withhold(CordonHistory *history, const CordonInventory *inventory,
                                 GError **error);

/* history-index.c: the part of cordon_history_attach() that concerns the index. */
gboolean cordon_history_take_index(CordonHistory *history, const CordonInventory *inventory,
                                   GError **error);
/* Appends a line that matches just @path, but for a newline in it, which no pattern can spell. */
void cordon_history_append_pattern(GString *patterns, const char *start, const char *path);
/* Makes the index hold just the tracked files of @inventory, as they are now. */
gboolean cordon_history_restage(CordonHistory *history, const CordonInventory *inventory,
                                GError **error);
/* Undoes what is staged at the @unstaged paths, and keeps the @absent ones from a checkout. */
gboolean cordon_history_narrow(CordonHistory *history, GHashTable *absent, GHashTable *unstaged,
                               GError **error);

/* history-hidden.c: whether there ever was a path that @globs match and @except do not. */
gboolean cordon_history_mentions(const CordonHistory *history, const CordonGlobs *globs,
                                 const CordonGlobs *except);
/* Sets @hidden to a path that @source hides and that rules out the history, or to NULL. */
gboolean cordon_history_find_hidden(const CordonHistory *history, CordonInventory *source,
                                    char **hidden, GError **error);

/* Returns: rev-list's input for what @wanted reach and @known do not; empty if clearly nothing. */
GString *cordon_history_beyond(const GPtrArray *wanted, const GPtrArray *known, const char *more);
/* Whether the tips reach all that the object ids @others do. */
gboolean cordon_history_reaches(const CordonHistory *history, const GPtrArray *others);
/* Returns: an empty file in the shadow, open to write and read. */
FILE *cordon_history_scratch_file(const CordonHistory *history, const char *name, GError **error);

/*
 * A pack's notes say which objects it holds. Below, @notes are those of the cached pack, or NULL
 * where there is none.
 */
void cordon_history_note(const CordonHistory *history, json_t *notes);
/* Returns: (nullable): the commit at HEAD when the pack was made. */
const char *cordon_history_noted_head(const CordonHistory *history, const json_t *notes);
/* Whether the pack has objects of this repository, and only such as this guest may have. */
gboolean cordon_history_covers(const CordonHistory *history, const json_t *notes);
/* Without @notes, adds all that the tips reach; with them, what the guest needs besides. */
gboolean cordon_history_add_objects(const CordonHistory *history, const json_t *notes,
                                    CordonDisk *disk, GError **error);
/* Adds the blob that git shows for each withheld one, and appends its refs to @packed_refs. */
gboolean cordon_history_add_stand_in(const CordonHistory *history, GString *packed_refs,
                                     CordonDisk *disk, GError **error);
/* Adds the rest of .git: refs, index, hooks and config. */
gboolean cordon_history_add_state(const CordonHistory *history, CordonDisk *disk, GError **error);

/* history-hooks.c: makes the guest's git run the hooks that the user's does, screened by
 * @inventory. */
gboolean cordon_history_take_hooks(CordonHistory *history, const CordonInventory *inventory,
                                   GError **error);
void cordon_hook_file_free(CordonHookFile *file);

/* history-config.c: fills in config, sha256, partial and sparse from the host's settings. */
gboolean cordon_history_read_config(CordonHistory *history, GError **error);
/* Returns: (nullable): @url without a password, token or query; NULL if it cannot be made safe. */
char *cordon_history_clean_url(const char *url);
