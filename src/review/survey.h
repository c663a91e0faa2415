/*
 * What a project would look like after a change set, as far as the review gate cares.
 *
 * Any part of a set may be applied without the rest, so the survey is of the union: everything on
 * the host, plus everything the set adds. Deletions take nothing away. All its keys are folded.
 */
#pragma once

#include "review/changes.h"
#include "review/patterns.h"

#define CORDON_SPELLINGS_MAX 256

typedef struct {
    const CordonChanges *changes;
    const CordonPatterns *patterns;
    int root;

    GHashTable *shapes;  /* folder -> CordonShape bits: the telling names found in it */
    GHashTable *links;   /* path -> target */
    GHashTable *aliases; /* where a link leads -> GPtrArray of the links that lead there */
    GHashTable *sources; /* the set of files, spelled as on disk, that may name others */
    gint64 *spent;       /* on following links, which even a finished survey does */
} CordonSurvey;

CordonSurvey *cordon_survey_new(const CordonChanges *changes, const CordonPatterns *patterns,
                                GError **error);
void cordon_survey_free(CordonSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonSurvey, cordon_survey_free)

/* Adds a path that is to come. @target is NULL unless it is a link. */
void cordon_survey_expect(CordonSurvey *survey, const char *path, GBytes *target);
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
