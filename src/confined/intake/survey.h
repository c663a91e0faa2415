/*
 * What a project would look like after a change set, as far as the review gate cares.
 *
 * Any part of a set may be applied without the rest, so the survey is of the union: everything on
 * the host, plus everything the set adds. Deletions take nothing away. Keys are folded unless
 * they are said to be spelled as on disk.
 */
#pragma once

#include "changes/patterns.h"
#include "changes/spelling.h"
#include "intake/candidate.h"

#define CORDON_SPELLINGS_MAX 256

typedef struct {
    const CordonChanges *changes;
    const CordonPatterns *patterns;
    int root;
    CordonSpeller *speller;

    GHashTable *shapes;  /* folder -> CordonShape bits: the telling names found in it */
    GHashTable *links;   /* path -> target */
    GHashTable *aliases; /* where a link leads -> GPtrArray of the links that lead there */
    gint64 *spent;       /* on following links, which even a finished survey does */

    /* Spelled as on disk */
    GHashTable *versions;     /* path -> GPtrArray of the candidates for it */
    GHashTable *sources;      /* the set of files that may name others */
    GHashTable *packages;     /* the set of package manifests */
    GHashTable *configs;      /* the set of files that a linter would find and run */
    GHashTable *repositories; /* the set of work trees with changes: "", and folders with a .git */
    GPtrArray *pipes;         /* the named pipes that git would open in walking the project */
} CordonSurvey;

CordonSurvey *cordon_survey_new(const CordonChanges *changes, const CordonPatterns *patterns,
                                GError **error);
void cordon_survey_free(CordonSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSurvey, cordon_survey_free)

/* Adds what is to come. @candidate must outlast the survey and, if it is a link, have been read. */
void cordon_survey_expect(CordonSurvey *survey, CordonCandidate *candidate);
/* Looks at the host, once every path is expected. */
void cordon_survey_finish(CordonSurvey *survey);

/*
 * Returns: (nullable): where @relative leads from the folder @from, through links if
 * @through_links; NULL if that is outside the project. Letter case is kept.
 */
char *cordon_survey_resolve(const CordonSurvey *survey, const char *from, const char *relative,
                            gboolean through_links);
/* Whether following links took too long, so that paths may have spellings which it has missed. */
gboolean cordon_survey_gave_up(const CordonSurvey *survey);
/* Returns: @path folded, then each other folded path that reaches it through links. */
GPtrArray *cordon_survey_spellings(const CordonSurvey *survey, const char *path);
/* Returns: (nullable): why being beneath one of its folders makes the folded @path dangerous. */
const char *cordon_survey_shape(const CordonSurvey *survey, const char *path);
/* Whether there is a folder at @path, or will be. */
gboolean cordon_survey_has_folder(const CordonSurvey *survey, const char *path);
