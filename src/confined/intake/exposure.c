/*
 * The rules are not interpreted here. They are laid out in a scratch work tree, and git is asked
 * which of the host's ignored files it would still ignore.
 *
 * Any part of a set may be applied without the rest, and two files of rules may each cover for the
 * other. So every mix of versions is tried, of a file and of those in the folders above it. A mix
 * is to blame for what it uncovers and no smaller mix does.
 */
#include "intake/exposure.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "changes/worktree.h"
#include "intake/candidates.h"
#include "intake/ignored.h"
#include "intake/lent.h"
#include "intake/merge.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MIXES_MAX 1024
#define NAMES_MAX 200000
#define OUTPUT_MAX ((gsize)256 << 20)

/* A file of rules that the set changes. */
typedef struct {
    char *folder;          /* that it governs, within the work tree */
    gboolean is_excludes;  /* core.excludesFile, and not a .gitignore */
    GPtrArray *texts;      /* GBytes: the host's version, then each different one */
    GPtrArray *candidates; /* for each of those, a GPtrArray of the candidates that bring it */
} Rules;

typedef struct {
    const CordonSurvey *survey;
    const char *top;       /* the work tree's folder in the project */
    char *excludes;        /* core.excludesFile */
    GBytes *excludes_text; /* the version of it that is in place */
    CordonIgnored *ignored;
    GPtrArray *rules; /* a folder's come after those of the folders above */
    char *scratch;
    GHashTable *laid; /* the folders that the scratch tree has */
    guint mixes;
} Trial;

static void free_rules(gpointer data)
{
    Rules *rules = data;

    g_free(rules->folder);
    g_ptr_array_unref(rules->texts);
    g_ptr_array_unref(rules->candidates);
    g_free(rules);
}

static void clear_trial(Trial *trial)
{
    if (trial->scratch != NULL)
        cordon_remove_tree(trial->scratch, NULL);
    g_free(trial->scratch);
    g_free(trial->excludes);
    g_clear_pointer(&trial->ignored, cordon_ignored_free);
    g_ptr_array_unref(trial->rules);
    g_hash_table_unref(trial->laid);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, clear_trial)

/* Git follows no link to a .gitignore. */
static GBytes *read_host(int root, const char *path)
{
    GBytes *bytes = cordon_read_beneath(root, path, OUTPUT_MAX);

    return bytes != NULL ? bytes : g_bytes_new_static("", 0);
}

static Rules *find_rules(Trial *trial, const char *path, gboolean is_excludes)
{
    g_autofree char *parent = cordon_change_path_parent(path);
    const char *inner = is_excludes ? "" : parent + strlen(trial->top);
    const char *folder = inner + (*inner == '/');

    for (guint i = trial->rules->len; i-- > 0;) {
        Rules *rules = trial->rules->pdata[i];

        if (rules->is_excludes == is_excludes && g_str_equal(rules->folder, folder))
            return rules;
    }

    g_autofree char *file = cordon_change_path_join(parent, ".gitignore");
    Rules *rules = g_new(Rules, 1);

    *rules = (Rules){ g_strdup(folder), is_excludes,
                      g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                      g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref) };
    g_ptr_array_add(rules->texts, read_host(trial->survey->root, is_excludes ? path : file));
    g_ptr_array_add(rules->candidates, g_ptr_array_new());
    g_ptr_array_add(trial->rules, rules);
    return rules;
}

/* Returns: the rules that @candidate would leave. Apply merges a file that the user has edited. */
static GBytes *outcome_of(const Trial *trial, const CordonCandidate *candidate, GBytes *host,
                          GError **error)
{
    GBytes *guest = candidate->bytes[CORDON_NEW];
    g_auto(CordonContent) merged = { 0 };
    CordonMerge outcome;

    if (!S_ISREG(candidate->mode[CORDON_NEW]))
        return g_bytes_new_static("", 0);
    if (candidate->change == NULL || !S_ISREG(candidate->mode[CORDON_OLD]))
        return g_bytes_ref(guest);

    g_autoptr(GBytes) base =
        cordon_changes_read(trial->survey->changes, candidate->change, CORDON_OLD, error);
    if (base == NULL || !cordon_merge(&(CordonContent){ CORDON_MODE_FILE, base },
                                      &(CordonContent){ CORDON_MODE_FILE, host },
                                      &(CordonContent){ CORDON_MODE_FILE, guest },
                                      cordon_merge_lines, &outcome, &merged, error))
        return NULL;
    return g_bytes_ref(outcome != CORDON_MERGE_IMPOSSIBLE ? merged.bytes : guest);
}

static gboolean add_version(Trial *trial, CordonCandidate *candidate, gboolean is_excludes,
                            GError **error)
{
    if (cordon_candidate_is_cut(candidate, CORDON_NEW) || trial->rules->len > MIXES_MAX) {
        cordon_candidate_hold(candidate, "has too many ignore rules to check");
        return TRUE;
    }

    Rules *rules = find_rules(trial, candidate->path, is_excludes);
    g_autoptr(GBytes) text = outcome_of(trial, candidate, rules->texts->pdata[0], error);
    guint at;

    if (text == NULL)
        return FALSE;
    if (rules->texts->len > MIXES_MAX) {
        cordon_candidate_hold(candidate, "has too many ignore rules to check");
        return TRUE;
    }
    if (!g_ptr_array_find_with_equal_func(rules->texts, text, g_bytes_equal, &at)) {
        at = rules->texts->len;
        g_ptr_array_add(rules->texts, g_steal_pointer(&text));
        g_ptr_array_add(rules->candidates, g_ptr_array_new());
    }
    g_ptr_array_add(rules->candidates->pdata[at], candidate);
    return TRUE;
}

/* Gives the scratch tree @folder and those above it, each with the host's rules. */
static gboolean lay_folder(Trial *trial, const char *folder, GError **error)
{
    if (!g_hash_table_add(trial->laid, g_strdup(folder)))
        return TRUE;

    g_autofree char *parent = cordon_change_path_parent(folder);
    g_autofree char *path = g_build_filename(trial->scratch, "tree", folder, NULL);
    g_autofree char *file = cordon_change_path_join(folder, ".gitignore");
    g_autofree char *copy = g_build_filename(path, ".gitignore", NULL);
    g_autoptr(GBytes) text = read_host(trial->ignored->root, file);

    return lay_folder(trial, parent, error) && cordon_make_dir(path, error) &&
           (g_bytes_get_size(text) == 0 || cordon_content_store(copy, text, error));
}

static gboolean lay_rules(Trial *trial, const Rules *rules, guint version, GError **error)
{
    g_autofree char *file =
        g_build_filename(trial->scratch, "tree", rules->folder, ".gitignore", NULL);
    GBytes *text = rules->texts->pdata[version];

    if (rules->is_excludes)
        trial->excludes_text = text;
    return lay_folder(trial, rules->folder, error) &&
           (rules->is_excludes || cordon_content_store(file, text, error));
}

static GBytes *ask_git(const Trial *trial, const GString *question, GError **error)
{
    CordonGitView view = trial->ignored->project->view;
    g_autofree char *tree = g_build_filename(trial->scratch, "tree", NULL);
    const CordonGit git = { .view = &view,
                            .work_tree = tree,
                            .input = question,
                            .limits = { .output = OUTPUT_MAX, .matching = CORDON_GIT_SECONDS(0) },
                            .worst_status = 1 };

    view.excludes = trial->excludes_text;
    return cordon_git_run(&git, CORDON_STRV("check-ignore", "--no-index", "--stdin", "-z"), error);
}

/* Returns: those of @paths that the scratch tree's rules do not ignore. */
static GPtrArray *list_visible(Trial *trial, const GPtrArray *paths, GError **error)
{
    g_autoptr(GString) question = g_string_new(NULL);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *parent = cordon_change_path_parent(path);
        gboolean is_folder = S_ISDIR(cordon_worktree_mode(trial->ignored->root, path));

        if (!lay_folder(trial, is_folder ? path : parent, error))
            return NULL;
        /* "./" keeps a leading colon from being read as pathspec magic. */
        g_string_append_printf(question, "./%s%c", path, '\0');
    }

    g_autoptr(GBytes) answer =
        paths->len > 0 ? ask_git(trial, question, error) : g_bytes_new("", 0);
    if (answer == NULL)
        return NULL;

    /* The answer is the question without the paths that are not ignored. */
    g_autoptr(GPtrArray) covered = cordon_git_split(answer);
    GPtrArray *visible = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0, next = 0; i < paths->len; i++) {
        if (next < covered->len && g_str_has_prefix(covered->pdata[next], "./") &&
            g_str_equal((char *)covered->pdata[next] + 2, paths->pdata[i]))
            next++;
        else
            g_ptr_array_add(visible, g_strdup(paths->pdata[i]));
    }
    return visible;
}

/* Returns: the set of files at or beneath @tops that the scratch tree's rules uncover. */
static GHashTable *find_uncovered(Trial *trial, const GPtrArray *tops, GError **error)
{
    g_autoptr(GPtrArray) opened = list_visible(trial, tops, error);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) uncovered = cordon_change_path_table(NULL);

    if (opened == NULL)
        return NULL;
    /* A folder that is ignored no longer may still have all its files ignored. */
    for (guint i = 0; i < opened->len; i++) {
        if (!cordon_ignored_list(trial->ignored, opened->pdata[i], NAMES_MAX, files))
            g_hash_table_add(uncovered, g_strconcat(opened->pdata[i], "/", NULL));
    }

    g_autoptr(GPtrArray) visible = list_visible(trial, files, error);
    for (guint i = 0; visible != NULL && i < visible->len; i++)
        g_hash_table_add(uncovered, g_strdup(visible->pdata[i]));
    return visible != NULL ? g_steal_pointer(&uncovered) : NULL;
}

/* A mix is a number with a digit for each file of the chain: which of its versions is in place. */
static guint version_in(const GPtrArray *chain, guint mix, guint index, guint *without)
{
    guint stride = 1;

    for (guint i = 0; i < index; i++)
        stride *= ((Rules *)chain->pdata[i])->texts->len;

    guint version = mix / stride % ((Rules *)chain->pdata[index])->texts->len;
    if (without != NULL)
        *without = mix - version * stride;
    return version;
}

static void hold_version(const Rules *rules, guint version, const char *reason)
{
    const GPtrArray *candidates = rules->candidates->pdata[version];

    for (guint i = 0; version > 0 && i < candidates->len; i++)
        cordon_candidate_hold(candidates->pdata[i], "%s", reason);
}

/* @outcomes holds what each mix up to @mix uncovers. */
static void blame(const Trial *trial, const GPtrArray *chain, const GPtrArray *outcomes, guint mix)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(outcomes->pdata[mix]);
    guint members = 0, smaller;

    for (guint i = 0; i < chain->len; i++) {
        if (version_in(chain, mix, i, &smaller) == 0)
            continue;
        members++;
        for (guint j = paths->len; j-- > 0;) {
            if (g_hash_table_contains(outcomes->pdata[smaller], paths->pdata[j]))
                g_ptr_array_remove_index_fast(paths, j);
        }
    }
    if (paths->len == 0)
        return;

    g_autofree char *names = cordon_ignored_describe(paths, trial->top);
    g_autofree char *reason = g_strdup_printf("%swould expose %s to git and to later runs",
                                              members > 1 ? "with other rules, " : "", names);
    for (guint i = 0; i < chain->len; i++)
        hold_version(chain->pdata[i], version_in(chain, mix, i, NULL), reason);
}

static gboolean try_chain(Trial *trial, const GPtrArray *chain, const GPtrArray *tops,
                          GError **error)
{
    g_autoptr(GPtrArray) outcomes =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    guint count = 1;

    for (guint i = 0; i < chain->len && count <= MIXES_MAX; i++)
        count *= ((Rules *)chain->pdata[i])->texts->len;
    if ((trial->mixes += count) > MIXES_MAX) {
        trial->mixes = MIXES_MAX;
        return cordon_fail(error, "there are too many versions");
    }
    for (guint mix = 0; mix < count; mix++) {
        for (guint i = 0; i < chain->len; i++) {
            if (!lay_rules(trial, chain->pdata[i], version_in(chain, mix, i, NULL), error))
                return FALSE;
        }

        GHashTable *uncovered = find_uncovered(trial, tops, error);
        if (uncovered == NULL) {
            trial->mixes = MIXES_MAX;
            return FALSE;
        }
        g_ptr_array_add(outcomes, uncovered);
        blame(trial, chain, outcomes, mix);
    }
    for (guint i = 0; i < chain->len; i++) {
        if (!lay_rules(trial, chain->pdata[i], 0, error))
            return FALSE;
    }
    return TRUE;
}

/* What cannot be checked is held: rules that stump git must not cost the rest of the set. */
static void try_rules(Trial *trial, guint index)
{
    const Rules *last = trial->rules->pdata[index];
    g_autoptr(GPtrArray) tops = cordon_ignored_within(trial->ignored, last->folder);
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i <= index; i++) {
        Rules *rules = trial->rules->pdata[i];

        if (cordon_path_is_within(last->folder, rules->folder))
            g_ptr_array_add(chain, rules);
    }
    if (tops->len == 0 || last->texts->len == 1 || try_chain(trial, chain, tops, &error))
        return;

    g_autofree char *reason =
        g_strdup_printf("has rules that cannot be checked: %s", error->message);
    for (guint version = 0; version < last->texts->len; version++)
        hold_version(last, version, reason);
}

static int outer_first(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Rules *const *)a)->folder, (*(Rules *const *)b)->folder);
}

static gboolean make_scratch(Trial *trial, GError **error)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, NULL);
    g_autofree char *scratch = g_build_filename(folder, "rules.XXXXXX", NULL);

    if (!cordon_make_dir(folder, error))
        return FALSE;
    if (g_mkdtemp(scratch) == NULL)
        return cordon_worktree_fail(error, "create", scratch);
    trial->scratch = g_steal_pointer(&scratch);
    return TRUE;
}

static char *find_excludes(const char *root, GError **error)
{
    g_autoptr(CordonProject) project = cordon_lent_project(root, error);

    if (project == NULL)
        return NULL;
    if (project->view.fault != NULL) {
        cordon_fail(error, "%s", project->view.fault);
        return NULL;
    }
    return g_canonicalize_filename(project->view.excludes_file, "/");
}

/*
 * Every work tree around @path counts. Git looks past a .git that is no repository, and into any
 * folder where it tracks a file. Where it does not look, it has no ignored files to uncover.
 */
static gboolean is_gitignore(const Trial *trial, const char *path)
{
    g_autofree char *name = cordon_change_path_fold(cordon_change_path_name(path));

    return g_str_equal(name, ".gitignore") && cordon_path_is_within(path, trial->top);
}

/* Whether @path is @end (nullable) or a folder above it, on any file system. */
static gboolean leads_to(const char *path, const char *end)
{
    g_autofree char *below = end != NULL ? cordon_change_path_fold(end) : NULL;
    g_autofree char *above = end != NULL ? cordon_change_path_fold(path) : NULL;

    return end != NULL && cordon_path_is_within(below, above);
}

static gboolean is_alike(const char *path, const char *other)
{
    return leads_to(path, other) && leads_to(other, path);
}

/* Git does follow links to core.excludesFile, so a change to one on the way changes the rules. */
static gboolean gather(Trial *trial, const GPtrArray *candidates, GError **error)
{
    g_autofree char *real = realpath(trial->excludes, NULL);
    g_autofree char *named = cordon_survey_resolve(trial->survey, "", trial->excludes, FALSE);
    g_autofree char *excludes =
        cordon_survey_resolve(trial->survey, "", real != NULL ? real : trial->excludes, FALSE);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    for (guint i = 0; i < candidates->len; i++) {
        CordonCandidate *candidate = candidates->pdata[i];
        const char *path = candidate->path;

        if (candidate->change != NULL && candidate->change->applied)
            continue;
        if (is_alike(path, excludes) ? S_ISLNK(candidate->mode[CORDON_NEW]) : leads_to(path, named))
            cordon_candidate_hold(candidate, "redirects the ignore rules of core.excludesFile");
        else if (is_alike(path, excludes) || is_gitignore(trial, path))
            g_ptr_array_add(chosen, candidate);
    }
    if (!cordon_candidates_read(trial->survey->changes, chosen, error))
        return FALSE;
    for (guint i = 0; i < chosen->len; i++) {
        CordonCandidate *candidate = chosen->pdata[i];

        if ((is_alike(candidate->path, excludes) && !add_version(trial, candidate, TRUE, error)) ||
            (is_gitignore(trial, candidate->path) && !add_version(trial, candidate, FALSE, error)))
            return FALSE;
    }
    g_ptr_array_sort(trial->rules, outer_first);
    return TRUE;
}

static gboolean judge_work_tree(const CordonSurvey *survey, const char *top,
                                const GPtrArray *candidates, GError **error)
{
    g_autofree char *root = g_build_filename(survey->changes->project, top, NULL);
    g_auto(Trial) trial = { .survey = survey,
                            .top = top,
                            .excludes = find_excludes(root, error),
                            .rules = g_ptr_array_new_with_free_func(free_rules),
                            .laid = cordon_change_path_table(NULL) };

    if (trial.excludes == NULL || !gather(&trial, candidates, error))
        return FALSE;
    if (trial.rules->len == 0)
        return TRUE;
    trial.ignored = cordon_ignored_find(survey, top, error);
    if (trial.ignored == NULL || !make_scratch(&trial, error))
        return FALSE;
    trial.excludes_text = trial.ignored->project->view.excludes;
    for (guint i = 0; i < trial.rules->len; i++)
        try_rules(&trial, i);
    return TRUE;
}

gboolean cordon_exposure_judge(const CordonSurvey *survey, const GPtrArray *candidates,
                               GError **error)
{
    g_autoptr(GPtrArray) tops = cordon_path_keys(survey->repositories);

    for (guint i = 0; i < tops->len; i++) {
        if (!judge_work_tree(survey, tops->pdata[i], candidates, error))
            return FALSE;
    }
    return TRUE;
}
