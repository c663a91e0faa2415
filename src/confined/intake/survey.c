#include "intake/survey.h"

#include "base/path.h"
#include "changes/path.h"
#include "changes/worktree.h"
#include "intake/tool-configs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beyond this many names on the host, only the folders above a change are looked at. */
#define WALK_BUDGET 300000
#define LINK_HOPS_MAX 40
/* What following links may cost, in bytes of paths. An ordinary link takes a few hundred. */
#define BUDGET_TO_START (G_GINT64_CONSTANT(16) << 20)
#define BUDGET_PER_LINK G_GINT64_CONSTANT(4096)
#define COST_OF_A_NAME 16

enum {
    SHAPE_HEAD = 1 << 0,
    SHAPE_STORE = 1 << 1,
    SHAPE_PYTHON = 1 << 2,
    SHAPE_CHANGED = 1 << 3
};

CordonSurvey *cordon_survey_new(const CordonChanges *changes, const CordonPatterns *patterns,
                                GError **error)
{
    int root = cordon_worktree_open(changes->project, error);
    if (root < 0)
        return NULL;

    CordonSurvey *survey = g_new(CordonSurvey, 1);
    *survey = (CordonSurvey){
        .changes = changes,
        .patterns = patterns,
        .root = root,
        .speller = cordon_speller_new(root),
        .shapes = cordon_change_path_table(NULL),
        .links = cordon_change_path_table(g_free),
        .aliases = cordon_change_path_table((GDestroyNotify)g_ptr_array_unref),
        .spent = g_new0(gint64, 1),
        .versions = cordon_change_path_table((GDestroyNotify)g_ptr_array_unref),
        .sources = cordon_change_path_table(NULL),
        .packages = cordon_change_path_table(NULL),
        .configs = cordon_change_path_table(NULL),
        .repositories = cordon_change_path_table(NULL),
        .pipes = g_ptr_array_new_with_free_func(g_free),
    };
    g_hash_table_add(survey->repositories, g_strdup(""));
    return survey;
}

void cordon_survey_free(CordonSurvey *survey)
{
    cordon_speller_free(survey->speller);
    close(survey->root);
    g_hash_table_unref(survey->shapes);
    g_hash_table_unref(survey->links);
    g_hash_table_unref(survey->aliases);
    g_hash_table_unref(survey->versions);
    g_hash_table_unref(survey->sources);
    g_hash_table_unref(survey->packages);
    g_hash_table_unref(survey->configs);
    g_hash_table_unref(survey->repositories);
    g_ptr_array_unref(survey->pipes);
    g_free(survey->spent);
    g_free(survey);
}

static guint shape_of(const CordonSurvey *survey, const char *folder)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(survey->shapes, folder));
}

static void add_shape(CordonSurvey *survey, const char *folded, guint bits)
{
    static const struct {
        const char *name;
        guint bit;
    } telling[] = {
        { "head", SHAPE_HEAD },         { "refs", SHAPE_STORE },
        { "commondir", SHAPE_STORE },   { "pyvenv.cfg", SHAPE_PYTHON },
        { "conda-meta", SHAPE_PYTHON },
    };

    for (guint i = 0; i < G_N_ELEMENTS(telling); i++) {
        if (strcmp(cordon_change_path_name(folded), telling[i].name) == 0)
            bits |= telling[i].bit;
    }
    if (bits == 0)
        return;

    char *parent = cordon_change_path_parent(folded);
    g_hash_table_replace(survey->shapes, parent, GUINT_TO_POINTER(bits | shape_of(survey, parent)));
}

static void add_alias(CordonSurvey *survey, const char *link, const char *target, gboolean through)
{
    g_autofree char *parent = cordon_change_path_parent(link);
    g_autofree char *end = cordon_survey_resolve(survey, parent, target, through);
    if (end == NULL)
        return;

    g_autofree char *folded = cordon_change_path_fold(end);
    GPtrArray *links = g_hash_table_lookup(survey->aliases, folded);
    if (links == NULL) {
        links = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(survey->aliases, g_steal_pointer(&folded), links);
    }
    if (links->len == 0 || strcmp(links->pdata[links->len - 1], link) != 0)
        g_ptr_array_add(links, g_strdup(link));
}

/* A path may be a link on the host and another in the guest; the first one seen resolves paths. */
static void add_link(CordonSurvey *survey, const char *folded, GBytes *bytes)
{
    g_autofree char *target = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

    if (target == NULL)
        return;
    add_alias(survey, folded, target, FALSE);
    if (!g_hash_table_contains(survey->links, folded))
        g_hash_table_insert(survey->links, g_strdup(folded), g_steal_pointer(&target));
}

/* Claude Code keeps whole checkouts there. They are held with the rest of .claude, but start
 * nothing. */
static gboolean is_in_agent_worktrees(const char *folded)
{
    return g_str_has_prefix(folded, ".claude/worktrees/") ||
           strstr(folded, "/.claude/worktrees/") != NULL;
}

static void add_source(CordonSurvey *survey, const char *path, const char *folded)
{
    const CordonRisk *risk = cordon_patterns_match(survey->patterns, folded);

    if (is_in_agent_worktrees(folded))
        return;
    if (cordon_tool_config_is_nested(folded))
        g_hash_table_add(survey->configs, g_strdup(path));
    if (risk != NULL && risk->kind == CORDON_RISK_RUN)
        g_hash_table_add(survey->sources, g_strdup(path));
    else if (g_str_has_suffix(folded, ".json") && cordon_candidate_is_package(path) &&
             (risk == NULL || risk->kind == CORDON_RISK_NOTE))
        g_hash_table_add(survey->packages, g_strdup(path));
}

void cordon_survey_expect(CordonSurvey *survey, CordonCandidate *candidate)
{
    const char *path = candidate->path;
    g_autofree char *folded = cordon_change_path_fold(path);

    if (!g_hash_table_contains(survey->versions, path))
        g_hash_table_insert(survey->versions, g_strdup(path), g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(survey->versions, path), candidate);
    add_source(survey, path, folded);
    if (candidate->mode[CORDON_NEW] == CORDON_MODE_LINK &&
        !cordon_candidate_is_cut(candidate, CORDON_NEW))
        add_link(survey, folded, candidate->bytes[CORDON_NEW]);
    for (; *folded != '\0'; cordon_change_path_ascend(folded))
        add_shape(survey, folded, SHAPE_CHANGED);
}

static gboolean worth_entering(const CordonSurvey *survey, const char *folded, guint seen)
{
    const char *name = cordon_change_path_name(folded);

    if (shape_of(survey, folded) & SHAPE_CHANGED)
        return TRUE;
    return seen < WALK_BUDGET && strcmp(name, ".git") != 0 && !is_in_agent_worktrees(folded) &&
           !g_strv_contains(cordon_patterns_left_behind(survey->patterns), name);
}

/* Git opens these to learn whether a folder that it comes upon is a repository. */
static void find_pipes(CordonSurvey *survey, const char *dot_git)
{
    static const char *const names[] = { "HEAD", "commondir" };
    struct stat status;

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = cordon_change_path_join(dot_git, names[i]);

        if (fstatat(survey->root, path, &status, 0) == 0 && S_ISFIFO(status.st_mode))
            g_ptr_array_add(survey->pipes, g_steal_pointer(&path));
    }
}

static void add_repository(CordonSurvey *survey, const char *dot_git)
{
    g_autofree char *folder = cordon_change_path_parent(dot_git);
    g_autofree char *folded = cordon_change_path_fold(folder);

    if (shape_of(survey, folded) & SHAPE_CHANGED)
        g_hash_table_add(survey->repositories, g_steal_pointer(&folder));
}

static void visit(CordonSurvey *survey, const char *path, guint32 type, GQueue *folders, guint seen)
{
    g_autofree char *folded = cordon_change_path_fold(path);
    g_auto(CordonContent) link = { 0 };

    add_shape(survey, folded, 0);
    if (g_str_has_suffix(path, "/.git"))
        find_pipes(survey, path);
    if (S_ISFIFO(type) && strcmp(cordon_change_path_name(path), ".gitignore") == 0)
        g_ptr_array_add(survey->pipes, g_strdup(path));
    if (strcmp(cordon_change_path_name(path), ".git") == 0)
        add_repository(survey, path);
    if (S_ISDIR(type) && worth_entering(survey, folded, seen))
        g_queue_push_tail(folders, g_strdup(path));
    else if (!S_ISDIR(type))
        add_source(survey, path, folded);
    if (S_ISLNK(type) && cordon_worktree_read(survey->root, path, &link, NULL) &&
        S_ISLNK(link.mode))
        add_link(survey, folded, link.bytes);
}

/* Breadth first, so that a huge folder of data cannot use up the budget ahead of the settings. */
static void walk(CordonSurvey *survey, const char *top)
{
    GQueue folders = G_QUEUE_INIT;
    guint seen = 0;

    g_queue_push_tail(&folders, g_strdup(top));
    while (!g_queue_is_empty(&folders)) {
        g_autofree char *folder = g_queue_pop_head(&folders);
        g_autoptr(GHashTable) names = cordon_worktree_list(survey->root, folder);
        g_autoptr(GPtrArray) sorted = names != NULL ? cordon_path_keys(names) : NULL;

        for (guint i = 0; sorted != NULL && i < sorted->len; i++) {
            g_autofree char *path = cordon_change_path_join(folder, sorted->pdata[i]);
            gpointer type = g_hash_table_lookup(names, sorted->pdata[i]);

            visit(survey, path, GPOINTER_TO_UINT(type), &folders, seen++);
        }
    }
}

void cordon_survey_finish(CordonSurvey *survey)
{
    walk(survey, "");

    g_autoptr(GPtrArray) links = cordon_path_keys(survey->links);
    for (guint i = 0; i < links->len; i++)
        add_alias(survey, links->pdata[i], g_hash_table_lookup(survey->links, links->pdata[i]),
                  TRUE);
}

gboolean cordon_survey_gave_up(const CordonSurvey *survey)
{
    return *survey->spent > BUDGET_TO_START + BUDGET_PER_LINK * g_hash_table_size(survey->links);
}

/* Moves @here along @relative. Returns: FALSE on leaving the project, or getting nowhere. */
static gboolean follow(const CordonSurvey *survey, GString *here, const char *relative, int *hops)
{
    if (*relative == '/') {
        if (!cordon_path_is_within(relative, survey->changes->project))
            return FALSE;
        relative += strlen(survey->changes->project);
        g_string_truncate(here, 0);
    }

    g_auto(GStrv) names = g_strsplit(relative, "/", -1);
    for (guint i = 0; names[i] != NULL; i++) {
        gsize before = here->len;

        *survey->spent += hops != NULL ? (gint64)before + COST_OF_A_NAME : 0;
        if (hops != NULL && cordon_survey_gave_up(survey))
            return FALSE;
        if (strcmp(names[i], "..") == 0) {
            if (!cordon_change_path_ascend(here->str))
                return FALSE;
            g_string_truncate(here, strlen(here->str));
        }
        if (!cordon_change_path_is_plain(names[i]))
            continue;
        g_string_append(g_string_append(here, before > 0 ? "/" : ""), names[i]);

        g_autofree char *folded = hops != NULL ? cordon_change_path_fold(here->str) : NULL;
        const char *target = folded != NULL ? g_hash_table_lookup(survey->links, folded) : NULL;
        if (target != NULL && (++*hops > LINK_HOPS_MAX ||
                               !follow(survey, g_string_truncate(here, before), target, hops)))
            return FALSE;
    }
    return TRUE;
}

char *cordon_survey_resolve(const CordonSurvey *survey, const char *from, const char *relative,
                            gboolean through_links)
{
    GString *here = g_string_new(from);
    int hops = 0;
    gboolean inside = follow(survey, here, relative, through_links ? &hops : NULL);

    return g_string_free(here, !inside);
}

static void add_spellings(const CordonSurvey *survey, GPtrArray *spellings, const char *path)
{
    g_autofree char *above = g_strdup(path);

    do {
        const GPtrArray *links = g_hash_table_lookup(survey->aliases, above);
        const char *rest = path + strlen(above);

        for (guint i = 0; links != NULL && i < links->len && spellings->len < CORDON_SPELLINGS_MAX;
             i++) {
            g_autofree char *other =
                cordon_change_path_join(links->pdata[i], rest + (*rest == '/'));

            /* Links to folders above themselves could be strung together without end. */
            if ((path == spellings->pdata[0] || !cordon_path_is_within(links->pdata[i], above)) &&
                !g_ptr_array_find_with_equal_func(spellings, other, g_str_equal, NULL))
                g_ptr_array_add(spellings, g_steal_pointer(&other));
        }
    } while (cordon_change_path_ascend(above));
}

GPtrArray *cordon_survey_spellings(const CordonSurvey *survey, const char *path)
{
    GPtrArray *spellings = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(spellings, cordon_change_path_fold(path));
    for (guint i = 0; i < spellings->len; i++)
        add_spellings(survey, spellings, spellings->pdata[i]);
    return spellings;
}

const char *cordon_survey_shape(const CordonSurvey *survey, const char *path)
{
    g_autofree char *folder = g_strdup(path);

    while (cordon_change_path_ascend(folder)) {
        guint shape = shape_of(survey, folder);

        if ((shape & SHAPE_HEAD) && (shape & SHAPE_STORE))
            return "is part of a bare repository, whose configuration git obeys";
        if (shape & SHAPE_PYTHON)
            return "is part of a Python environment, which editors start";
    }
    return NULL;
}

gboolean cordon_survey_has_folder(const CordonSurvey *survey, const char *path)
{
    g_autofree char *folded = cordon_change_path_fold(path);
    guint32 mode = cordon_worktree_mode(survey->root, path);

    return *path == '\0' || S_ISDIR(mode) || S_ISLNK(mode) ||
           (shape_of(survey, folded) & SHAPE_CHANGED) != 0;
}
