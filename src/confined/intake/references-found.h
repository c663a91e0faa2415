/* What the readers of hooks and scripts have found so far, and what they have yet to read. */
#pragma once

#include "intake/survey.h"

typedef enum {
    CORDON_NAMED_MAYBE, /* counts only if it is executable */
    CORDON_NAMED_LEAF,  /* counts, and whoever named it reads it */
    CORDON_NAMED_PROSE, /* is read as instructions for an agent, whatever its name */
    CORDON_NAMED_SCRIPT,
    CORDON_NAMED_FOLDER, /* everything beneath it counts */
} CordonNaming;

typedef struct {
    CordonNaming naming;
    const char *by;
} CordonReference;

typedef struct {
    const CordonSurvey *survey;
    GStringChunk *strings;    /* what the tables borrow */
    GHashTable *named;        /* folded path -> how, and by what */
    GHashTable *folders;      /* folded folder on the way to a script -> the file that names it */
    GHashTable *scripts;      /* "NAME\nPACKAGE" of package scripts that run; "" is any package */
    GPtrArray *wildcards;     /* those of them with a "*" in the name */
    GHashTable *search_paths; /* folded folder that Python searches first -> who starts it */
    GHashTable *tried;        /* "naming folder word": words repeat, and so do folders */

    GHashTable *done; /* files, scripts and targets that this pass has taken up */
    GQueue unread, unread_prose;
    gboolean guests_too; /* this pass reads the guest's versions as well as the host's */
    gboolean skipped;    /* it came upon one and did not */
    gboolean gave_up;
    gint64 spent; /* bytes */
    guint depth;  /* of make within make */
    GError *error;
} CordonReferences;

typedef enum {
    CORDON_TEXT_OTHER,
    CORDON_TEXT_SHELL,
    CORDON_TEXT_PYTHON,
    CORDON_TEXT_BUNDLE, /* a tool's configuration, which names sources that it does not run */
    CORDON_TEXT_LINTER, /* the same, but it also loads plugins that it names as "./PATH" */
    CORDON_TEXT_PROSE,
} CordonTextKind;

/* Where a text comes from. */
typedef struct {
    const char *by;      /* for the user; must last as long as the references */
    const char *folder;  /* its paths start here, or in any folder above */
    const char *package; /* (nullable) the manifest that it is a script of */
    CordonTextKind kind;
} CordonOrigin;

const char *cordon_references_keep(CordonReferences *references, const char *text);
/* Returns: whether this pass meets @what of @path for the first time. */
gboolean cordon_references_claim(CordonReferences *references, const char *path, const char *what);
/* Accounts for reading @size bytes. Returns: FALSE once that has been too much. */
gboolean cordon_references_spend(CordonReferences *references, gsize size);
void cordon_references_add(CordonReferences *references, const char *path, CordonNaming naming,
                           const char *by);
/* Adds @word as a path from the origin's folder and from every folder above it. */
void cordon_references_try(CordonReferences *references, const CordonOrigin *origin,
                           const char *word, CordonNaming naming);
/* Returns: the text (char *) of each version of the file that @path leads to. */
GPtrArray *cordon_references_versions(CordonReferences *references, const char *path);
/* Has @path read, once in each pass. */
void cordon_references_queue(CordonReferences *references, const char *path, gboolean prose);
/* Adds to @texts each version of the file that is at @path itself. */
void cordon_references_add_versions(CordonReferences *references, GPtrArray *texts,
                                    const char *path);
/* Notes that the script @name runs, in the manifest @package or, for NULL, in any. */
void cordon_references_run_script(CordonReferences *references, const char *package,
                                  const char *name);
