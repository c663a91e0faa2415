/*
 * A change is held if its path matches a pattern, lies in a folder of a telling shape, or is named
 * by a file that runs; and that goes for every other path that reaches it through a link. So is one
 * that uncovers an ignored file (exposure.c). The guest's commits are judged in the same way as its
 * files, since checking them out has the same effect, and then some (checkout.c). A verdict is
 * never withdrawn: judging again, just before an apply, can only add holds.
 */
#include "intake/held.h"

#include "base/path.h"
#include "changes/worktree.h"
#include "intake/candidates.h"
#include "intake/checkout.h"
#include "intake/exposure.h"
#include "intake/held-aliases.h"
#include "intake/held-links.h"
#include "intake/references-packages.h"
#include "intake/references-python.h"
#include "intake/references.h"
#include "intake/uncommitted.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const CordonSurvey *survey;
    const CordonReferences *references;
} Judge;

#define UNCHECKED "cannot be checked for scripts that run by themselves"

static char *judge_package(const Judge *judge, const CordonCandidate *candidate)
{
    if (cordon_candidate_is_cut(candidate, CORDON_NEW) ||
        cordon_candidate_is_cut(candidate, CORDON_OLD) ||
        candidate->mode[CORDON_NEW] == CORDON_MODE_LINK)
        return g_strdup(UNCHECKED);
    return cordon_references_judge_package(judge->references, candidate->path,
                                           candidate->bytes[CORDON_OLD],
                                           candidate->bytes[CORDON_NEW]);
}

static const char *judge_link(const Judge *judge, const CordonCandidate *candidate)
{
    if (cordon_candidate_is_cut(candidate, CORDON_NEW))
        return "is a link that is too long to check";

    GBytes *bytes = candidate->bytes[CORDON_NEW];
    g_autofree char *target = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_autofree char *parent = cordon_change_path_parent(candidate->path);

    /* Both ways, since the other links it passes through may or may not be applied. */
    for (int through_links = 0; through_links <= 1; through_links++) {
        g_autofree char *end = cordon_survey_resolve(judge->survey, parent, target, through_links);

        if (end == NULL)
            return "is a link that leaves the project";
        if (*end != '\0' && !cordon_change_path_check(end, NULL))
            return "is a link into git's own files";
    }
    /* A later change could put a link at that name, and so send this one anywhere. */
    if (g_regex_match_simple("(^|/)(?!\\.{0,2}/)[^/]+/(\\.?/)*\\.\\.(/|$)", target, G_REGEX_RAW, 0))
        return "is a link that enters a folder and then leaves it";
    return NULL;
}

/* Some files run merely by being there, and are everyday work once they are. */
static char *judge_new(const Judge *judge, const char *path, guint32 mode)
{
    const char *by = cordon_references_lookup_new(judge->references, path, mode);

    if (by != NULL)
        return g_strdup_printf("can take the place of a Python module that %s loads", by);
    if (g_str_equal(cordon_change_path_name(path), "binding.gyp"))
        return g_strdup("makes npm run a build when you install");
    return NULL;
}

static char *judge_spelling(const Judge *judge, const CordonCandidate *candidate, const char *path)
{
    const CordonRisk *risk =
        g_str_equal(path, candidate->path)
            ? cordon_patterns_match_file(judge->survey->patterns, judge->survey->root, path)
            : cordon_patterns_match(judge->survey->patterns, path);
    const char *shape = cordon_survey_shape(judge->survey, path);

    /* An empty folder runs nothing, but can be the missing part of a shape. */
    if (candidate->mode[CORDON_NEW] == CORDON_MODE_FOLDER && candidate->mode[CORDON_OLD] == 0)
        return g_strdup(shape);

    if (risk == NULL && candidate->mode[CORDON_NEW] == CORDON_MODE_LINK)
        risk = cordon_patterns_match_folder(judge->survey->patterns, path);
    if (risk != NULL && risk->kind != CORDON_RISK_NOTE)
        return g_strdup(risk->reason);
    if (shape != NULL)
        return g_strdup(shape);

    for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
        const char *by = cordon_references_lookup(judge->references, path, candidate->mode[side]);
        if (by != NULL)
            return g_strdup_printf("is run or loaded by %s", by);
        if (candidate->mode[side] != 0 &&
            cordon_references_unsure(judge->references, path, candidate->mode[side]))
            return g_strdup("may be run by a hook, of which there was too much to read");
    }
    if (candidate->mode[CORDON_OLD] == 0 || candidate->mode[CORDON_OLD] == CORDON_MODE_FOLDER)
        return judge_new(judge, path, candidate->mode[CORDON_NEW]);
    return NULL;
}

static char *find_hold(const Judge *judge, const CordonCandidate *candidate)
{
    if (cordon_survey_gave_up(judge->survey))
        return g_strdup("is in a tree whose links are too tangled to check");

    g_autoptr(GPtrArray) spellings = cordon_survey_spellings(judge->survey, candidate->path);
    for (guint i = 0; i < spellings->len; i++) {
        g_autofree char *reason = judge_spelling(judge, candidate, spellings->pdata[i]);

        if (reason == NULL && i > 0 && cordon_candidate_is_package(spellings->pdata[i]) &&
            !cordon_candidate_is_package(candidate->path))
            reason = g_strdup(UNCHECKED);
        if (reason != NULL && i > 0)
            return g_strdup_printf("%s (as %s)", reason, (char *)spellings->pdata[i]);
        if (reason != NULL)
            return g_steal_pointer(&reason);
    }
    if (spellings->len >= CORDON_SPELLINGS_MAX)
        return g_strdup("is reached through too many links to check");
    if (candidate->mode[CORDON_NEW] == CORDON_MODE_SUBMODULE)
        return g_strdup("points a submodule at code that is not shown here");
    if (cordon_candidate_is_package(candidate->path))
        return judge_package(judge, candidate);
    return candidate->mode[CORDON_NEW] == CORDON_MODE_LINK ? g_strdup(judge_link(judge, candidate))
                                                           : NULL;
}

static const char *find_note(const Judge *judge, const CordonChange *change)
{
    g_autofree char *folded = cordon_change_path_fold(change->path);
    const CordonRisk *risk = cordon_patterns_match(judge->survey->patterns, folded);

    if (risk != NULL && risk->kind == CORDON_RISK_NOTE)
        return risk->reason;
    if (change->mode[CORDON_NEW] == CORDON_MODE_LINK)
        return "is a symbolic link";
    if (change->mode[CORDON_NEW] == CORDON_MODE_PROGRAM &&
        change->mode[CORDON_OLD] != CORDON_MODE_PROGRAM)
        return "becomes executable";
    return NULL;
}

/* Links and manifests are judged by their content. The rest is read only if something names it. */
static gboolean read_telling(const CordonChanges *changes, const GPtrArray *candidates,
                             GError **error)
{
    g_autoptr(GPtrArray) telling = g_ptr_array_new();

    for (guint i = 0; i < candidates->len; i++) {
        CordonCandidate *candidate = candidates->pdata[i];

        if (candidate->mode[CORDON_NEW] == CORDON_MODE_LINK ||
            cordon_candidate_is_package(candidate->path))
            g_ptr_array_add(telling, candidate);
    }
    return cordon_candidates_read(changes, telling, error);
}

/* The user who approves a path should know of each kind of harm. */
static char *find_reasons(const Judge *judge, const CordonCandidate *candidate)
{
    g_autofree char *reason = find_hold(judge, candidate);

    if (reason != NULL && candidate->held != NULL)
        return g_strconcat(reason, "; ", candidate->held, NULL);
    return reason != NULL ? g_steal_pointer(&reason) : g_strdup(candidate->held);
}

static void pass_verdicts(const Judge *judge, CordonChanges *changes, const GPtrArray *candidates)
{
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];

        if (change->held == NULL && !change->applied)
            change->held = find_reasons(judge, candidates->pdata[i]);
        g_free(change->note);
        change->note = change->held == NULL ? g_strdup(find_note(judge, change)) : NULL;
    }
    for (guint i = changes->files->len; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];
        char *reason = find_reasons(judge, candidate);

        if (reason != NULL)
            g_hash_table_insert(changes->held_in_commits, g_strdup(candidate->path), reason);
    }
}

/*
 * A candidate has a reason of its own only for what it would do to the user's ignored files or
 * filters. And a link can lead anywhere, whatever its name.
 */
static void mark_guarded(CordonChanges *changes, const GPtrArray *candidates)
{
    for (guint i = 0; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];

        if (candidate->held != NULL || candidate->mode[CORDON_NEW] == CORDON_MODE_LINK)
            g_hash_table_add(changes->guarded, g_strdup(candidate->path));
    }
}

static void guard_in_commits(CordonChanges *changes, const char *path, const char *reason)
{
    g_hash_table_insert(changes->held_in_commits, g_strdup(path), g_strdup(reason));
    g_hash_table_add(changes->guarded, g_strdup(path));
}

/* The guest knows such a blob's id, and the host's repository would supply its content. */
static gboolean names_withheld_blob(const CordonCandidate *candidate, const CordonBase *base)
{
    const CordonGiven *given =
        cordon_base_repository(base, cordon_commits_home(candidate->commits));

    return given != NULL && candidate->blob[CORDON_NEW] != NULL &&
           cordon_given_withholds(given, candidate->blob[CORDON_NEW]);
}

/* Checking such a commit out would overwrite the host's file: git does not spare ignored ones. */
static void hold_withheld_in_commits(CordonChanges *changes, const CordonBase *base,
                                     const GPtrArray *candidates)
{
    for (guint i = changes->files->len; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];

        if (cordon_base_boundary(base, candidate->path) == CORDON_BOUNDARY_WITHHELD)
            guard_in_commits(changes, candidate->path,
                             "would replace a file that was withheld from the guest");
        else if (names_withheld_blob(candidate, base))
            guard_in_commits(changes, candidate->path,
                             "would get the content of a secret in your history");
    }
}

gboolean cordon_held_judge(CordonChanges *changes, const CordonBase *base,
                           const char *const *journals, gboolean is_live, GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);
    g_autoptr(CordonSurvey) survey = patterns ? cordon_survey_new(changes, patterns, error) : NULL;
    g_autoptr(GPtrArray) candidates = survey ? cordon_candidates_list(changes, error) : NULL;
    if (candidates == NULL || !read_telling(changes, candidates, error))
        return FALSE;

    for (guint i = 0; i < candidates->len; i++)
        cordon_survey_expect(survey, candidates->pdata[i]);
    cordon_survey_finish(survey);

    g_autoptr(CordonReferences) references = cordon_references_find(survey, error);
    if (references == NULL || !cordon_exposure_judge(survey, candidates, error) ||
        !cordon_checkout_judge(survey, candidates, error) ||
        !cordon_held_judge_links(survey, base, candidates, error))
        return FALSE;
    if (base != NULL)
        hold_withheld_in_commits(changes, base, candidates);
    cordon_held_judge_aliases(survey, candidates);
    mark_guarded(changes, candidates);
    cordon_uncommitted_release(changes);
    pass_verdicts(&(Judge){ survey, references }, changes, candidates);
    return cordon_uncommitted_hold(changes, journals, is_live, error);
}
