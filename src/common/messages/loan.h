/*
 * What cordon has worked out about a repository, for a job of cordon-intake, which cannot read the
 * user's settings. The job's argument "loans" has one for each repository that it is lent.
 *
 * For another it may send {"ask": "loan", "folder": PATH}. The answer carries a file with the loan.
 */
#pragma once

#include "base/json.h"
#include "git/project.h"
#include "git/trigger.h"

#define CORDON_LOAN_QUESTION "loan"

/*
 * @folder is the work tree as the job will name it. @needed are files that git would do without,
 * saying nothing, if it could not read them. Without @triggers, @fault says why.
 */
json_t *cordon_loan_new(const char *folder, const CordonProject *project, const char *const *needed,
                        const GPtrArray *triggers, const char *fault);

/* In place of a loan. It fails only the part of a job that needs @folder. */
json_t *cordon_loan_refuse(const char *folder, const char *why);

char *cordon_loan_folder(const json_t *loan);
CordonProject *cordon_loan_project(const json_t *loan, GError **error);
GStrv cordon_loan_needed(const json_t *loan);
GPtrArray *cordon_loan_triggers(const json_t *loan, GError **error);

/* @folder is relative to the project. */
json_t *cordon_loan_question_new(const char *folder);
/* Returns: the folder, which is a plain path beneath the project and shorter than PATH_MAX. */
char *cordon_loan_question_read(const json_t *question, GError **error);
