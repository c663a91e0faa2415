/*
 * A change is held if its path matches a pattern, lies in a folder of a telling shape, or is named
 * by a file that runs; and that goes for every other path that reaches it through a link. The
 * guest's commits are judged in the same way as its files, since checking them out has the same
 * effect. A verdict is never withdrawn: judging again, just before an apply, can only add holds.
 */
#include "review/held.h"

#include "base/json.h"
#include "review/commits.h"
#include "review/held-login.h"
#include "review/references.h"
#include "review/uncommitted.h"

#include <string.h>

#define MANIFEST_SIZE_MAX (4 * 1024 * 1024)

typedef struct {
    const CordonSurvey *survey;
    const CordonReferences *references;
} Judge;

void cordon_candidate_free(CordonCandidate *candidate)
{
    g_free(candidate->path);
    g_clear_pointer(&candidate->bytes[CORDON_OLD], g_bytes_unref);
    g_clear_pointer(&candidate->bytes[CORDON_NEW], g_bytes_unref);
    g_free(candidate);
}

static gboolean is_package_json(const char *path)
{
    g_autofree char *name = cordon_change_path_fold(cordon_change_path_name(path));

    return strcmp(name, "package.json") == 0;
}

gboolean cordon_candidate_needs_bytes(const CordonCandidate *candidate, CordonSide side)
{
    guint32 mode = candidate->mode[side];

    return mode != 0 && mode != CORDON_MODE_SUBMODULE &&
           (mode == CORDON_MODE_LINK || is_package_json(candidate->path));
}

static json_t *parse_package(GBytes *bytes)
{
    if (bytes == NULL)
        return json_object();
    if (g_bytes_get_size(bytes) > MANIFEST_SIZE_MAX)
        return NULL;
    return json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0, NULL);
}

static gboolean differs(const json_t *old, const json_t *new, const char *key)
{
    const json_t *before = json_object_get(old, key), *after = json_object_get(new, key);

    return before != after && !json_equal(before, after);
}

static gboolean script_runs_by_itself(const Judge *judge, const char *name)
{
    static const char *const lifecycle[] = { "install",   "prepare",      "prepublish",
                                             "uninstall", "dependencies", "pnpm:devPreinstall",
                                             NULL };
    const char *stem = name + (g_str_has_prefix(name, "pre")    ? 3
                               : g_str_has_prefix(name, "post") ? 4
                                                                : 0);

    return g_strv_contains(lifecycle, name) || g_strv_contains(lifecycle, stem) ||
           cordon_references_run_script(judge->references, name) ||
           cordon_references_run_script(judge->references, stem);
}

static char *judge_package(const Judge *judge, const CordonCandidate *candidate)
{
    static const char *const keys[] = { "packageManager", "devEngines", "volta",
                                        "lint-staged",    "husky",      "commitlint",
                                        "pre-commit",     "gitHooks",   "simple-git-hooks" };
    g_autoptr(json_t) old = parse_package(candidate->bytes[CORDON_OLD]);
    g_autoptr(json_t) new = parse_package(candidate->bytes[CORDON_NEW]);

    if (new == NULL || candidate->mode[CORDON_NEW] == CORDON_MODE_LINK)
        return g_strdup("cannot be checked for scripts that run by themselves");
    for (guint i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (differs(old, new, keys[i]))
            return g_strdup_printf("changes \"%s\", which runs by itself", keys[i]);
    }

    json_t *scripts[] = { json_object_get(old, "scripts"), json_object_get(new, "scripts") };
    for (guint i = 0; i < G_N_ELEMENTS(scripts); i++) {
        const char *name;
        json_t *command;

        json_object_foreach (scripts[i], name, command) {
            if (script_runs_by_itself(judge, name) && differs(scripts[0], scripts[1], name))
                return g_strdup_printf("changes the script \"%.80s\", which runs by itself", name);
        }
    }
    return NULL;
}

static const char *judge_link(const Judge *judge, const CordonCandidate *candidate)
{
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
    return NULL;
}

static char *judge_spelling(const Judge *judge, const CordonCandidate *candidate, const char *path)
{
    const CordonRisk *risk = cordon_patterns_match(judge->survey->patterns, path);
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
    }
    return NULL;
}

static char *find_hold(const Judge *judge, const CordonCandidate *candidate)
{
    if (cordon_survey_gave_up(judge->survey))
        return g_strdup("is in a tree whose links are too tangled to check");

    g_autoptr(GPtrArray) spellings = cordon_survey_spellings(judge->survey, candidate->path);
    for (guint i = 0; i < spellings->len; i++) {
        g_autofree char *reason = judge_spelling(judge, candidate, spellings->pdata[i]);

        if (reason == NULL && i > 0 && is_package_json(spellings->pdata[i]) &&
            !is_package_json(candidate->path))
            reason = g_strdup("cannot be checked for scripts that run by themselves");
        if (reason != NULL && i > 0)
            return g_strdup_printf("%s (as %s)", reason, (char *)spellings->pdata[i]);
        if (reason != NULL)
            return g_steal_pointer(&reason);
    }
    if (spellings->len >= CORDON_SPELLINGS_MAX)
        return g_strdup("is reached through too many links to check");
    if (candidate->mode[CORDON_NEW] == CORDON_MODE_SUBMODULE)
        return g_strdup("points a submodule at code that is not shown here");
    if (is_package_json(candidate->path))
        return judge_package(judge, candidate);
    return candidate->mode[CORDON_NEW] == CORDON_MODE_LINK ? g_strdup(judge_link(judge, candidate))
                                                           : NULL;
}

static const char *find_note(const Judge *judge, const CordonChange *change)
{
    g_autofree char *folded = cordon_change_path_fold(change->path);
    const CordonRisk *risk = cordon_patterns_match(judge->survey->patterns, folded);

    if (risk != NULL)
        return risk->reason;
    if (change->mode[CORDON_NEW] == CORDON_MODE_LINK)
        return "is a symbolic link";
    if (change->mode[CORDON_NEW] == CORDON_MODE_PROGRAM &&
        change->mode[CORDON_OLD] != CORDON_MODE_PROGRAM)
        return "becomes executable";
    return NULL;
}

/* Returns: a candidate for each file, in the same order, followed by those of the commits. */
static GPtrArray *list_candidates(const CordonChanges *changes, GError **error)
{
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)cordon_candidate_free);

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];
        CordonCandidate *candidate = g_new0(CordonCandidate, 1);

        g_ptr_array_add(candidates, candidate);
        candidate->path = g_strdup(change->path);
        for (int side = CORDON_OLD; side <= CORDON_NEW; side++) {
            candidate->mode[side] = change->mode[side];
            if (!cordon_candidate_needs_bytes(candidate, side))
                continue;

            /* Copied, because a process may hold only so many mappings. */
            g_autoptr(GBytes) bytes = cordon_changes_read(changes, change, side, error);
            if (bytes == NULL)
                return NULL;
            candidate->bytes[side] = g_bytes_new(
                g_bytes_get_data(bytes, NULL), MIN(g_bytes_get_size(bytes), MANIFEST_SIZE_MAX + 1));
        }
    }
    if (!cordon_commits_add_candidates(changes, candidates, error))
        return NULL;
    return g_steal_pointer(&candidates);
}

static void pass_verdicts(const Judge *judge, CordonChanges *changes, const GPtrArray *candidates)
{
    for (guint i = 0; i < changes->files->len; i++) {
        CordonChange *change = changes->files->pdata[i];

        if (change->held == NULL && !change->applied)
            change->held = find_hold(judge, candidates->pdata[i]);
        g_free(change->note);
        change->note = change->held == NULL ? g_strdup(find_note(judge, change)) : NULL;
    }
    for (guint i = changes->files->len; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];
        char *reason = find_hold(judge, candidate);

        if (reason != NULL)
            g_hash_table_insert(changes->held_in_commits, g_strdup(candidate->path), reason);
    }
}

gboolean cordon_held_judge(CordonChanges *changes, GError **error)
{
    g_autoptr(CordonPatterns) patterns = cordon_patterns_load(error);
    g_autoptr(CordonSurvey) survey = patterns ? cordon_survey_new(changes, patterns, error) : NULL;
    g_autoptr(GPtrArray) candidates = survey ? list_candidates(changes, error) : NULL;
    if (candidates == NULL)
        return FALSE;

    for (guint i = 0; i < candidates->len; i++) {
        const CordonCandidate *candidate = candidates->pdata[i];
        gboolean is_link = candidate->mode[CORDON_NEW] == CORDON_MODE_LINK;

        cordon_survey_expect(survey, candidate->path,
                             is_link ? candidate->bytes[CORDON_NEW] : NULL);
    }
    cordon_survey_finish(survey);

    g_autoptr(CordonReferences) references = cordon_references_find(survey, error);
    if (references == NULL)
        return FALSE;
    cordon_uncommitted_release(changes);
    pass_verdicts(&(Judge){ survey, references }, changes, candidates);
    return cordon_uncommitted_hold(changes, error) && cordon_held_judge_logins(changes, error);
}
