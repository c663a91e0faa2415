/*
 * Any line of a Makefile can run a command, whatever the goal, so the whole file counts. Of the
 * scripts that it names, only those behind the goal do.
 */
#include "intake/references-make.h"

#include "base/path.h"
#include "base/process.h"
#include "changes/path.h"
#include "changes/worktree.h"
#include "intake/makefile.h"

#include <string.h>

#define DEPTH_MAX 32

typedef struct {
    const char *folder, *file;
    GPtrArray *goals;
    CordonReadCommand read;
} Call;

typedef struct {
    CordonReferences *references;
    const char *folder; /* where make runs */
    CordonMakefile *makefile;
    GHashTable *loaded;
    const char *first; /* (nullable) the first file that exists */
} Loading;

static void parse_call(const char *const *args, Call *call)
{
    for (gsize i = 0; args[i] != NULL; i++) {
        const char *word = args[i];

        if (args[i + 1] != NULL && g_strv_contains(CORDON_STRV("-C", "--directory"), word))
            call->folder = args[++i];
        else if (args[i + 1] != NULL &&
                 g_strv_contains(CORDON_STRV("-f", "--file", "--makefile"), word))
            call->file = args[++i];
        else if (g_str_has_prefix(word, "-C") && word[2] != '\0')
            call->folder = word + 2;
        else if (g_str_has_prefix(word, "-f") && word[2] != '\0')
            call->file = word + 2;
        else if (*word != '-' && !g_ascii_isdigit(*word))
            g_ptr_array_add(call->goals, (char *)word);
    }
    g_ptr_array_add(call->goals, NULL);
}

static void load(Loading *loading, const char *name, const char *by, guint depth);

/* "include mk/ *.mk": a new file there would be read too. */
static void load_folder(Loading *loading, const char *pattern, const char *by, guint depth)
{
    const CordonSurvey *survey = loading->references->survey;
    g_autofree char *parent = cordon_change_path_parent(pattern);
    g_autofree char *folder = cordon_survey_resolve(survey, loading->folder, parent, FALSE);
    g_autoptr(GPtrArray) paths = cordon_path_keys(survey->versions);
    g_autoptr(GHashTable) names = folder ? cordon_worktree_list(survey->root, folder) : NULL;

    if (folder == NULL || !cordon_references_spend(loading->references, paths->len))
        return;
    if (names == NULL)
        names = cordon_change_path_table(NULL);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *above = cordon_change_path_parent(paths->pdata[i]);

        if (g_str_equal(above, folder))
            g_hash_table_add(names, g_strdup(cordon_change_path_name(paths->pdata[i])));
    }

    g_autoptr(GPtrArray) sorted = cordon_path_keys(names);
    for (guint i = 0; i < sorted->len; i++) {
        g_autofree char *name = cordon_change_path_join(parent, sorted->pdata[i]);

        if (strchr(name, '*') == NULL &&
            g_pattern_match_simple(cordon_change_path_name(pattern), sorted->pdata[i]))
            load(loading, name, by, depth + 1);
    }
}

static void load(Loading *loading, const char *name, const char *by, guint depth)
{
    CordonReferences *references = loading->references;
    /* A variable for the top folder has left a "/" behind. */
    g_autofree char *found =
        cordon_survey_resolve(references->survey, loading->folder, name + (*name == '/'), FALSE);

    references->gave_up |= depth > DEPTH_MAX;
    if (found == NULL || references->gave_up || !g_hash_table_add(loading->loaded, g_strdup(found)))
        return;
    if (strchr(name, '*') != NULL) {
        load_folder(loading, name + (*name == '/'), by, depth);
        return;
    }

    g_autoptr(GPtrArray) texts = cordon_references_versions(references, found);
    const char *path = cordon_references_keep(references, found);

    cordon_references_add(references, path, CORDON_NAMED_LEAF, by);
    if (texts->len > 0 && loading->first == NULL)
        loading->first = path;
    for (guint i = 0; i < texts->len; i++) {
        g_auto(GStrv) includes = cordon_makefile_add(loading->makefile, texts->pdata[i]);

        for (gsize j = 0; includes[j] != NULL; j++)
            load(loading, includes[j], path, depth + 1);
    }
}

static void run_in(CordonReferences *references, const char *folder, const Call *call,
                   const char *by)
{
    g_autoptr(CordonMakefile) makefile = cordon_makefile_new();
    g_autoptr(GHashTable) loaded = cordon_change_path_table(NULL);
    Loading loading = { references, folder, makefile, loaded, NULL };

    for (const char *const *name = call->file ? CORDON_STRV(call->file)
                                              : CORDON_STRV("GNUmakefile", "makefile", "Makefile");
         *name != NULL; name++)
        load(&loading, *name, by, 0);
    if (loading.first == NULL)
        return;

    g_autofree char *commands =
        cordon_makefile_commands(makefile, (const char *const *)call->goals->pdata);
    g_auto(GStrv) lines = g_strsplit(commands, "\n", -1);
    const CordonOrigin origin = { loading.first, folder, NULL, CORDON_TEXT_SHELL };

    cordon_references_spend(references, cordon_makefile_work(makefile));
    references->gave_up |= cordon_makefile_work(makefile) > CORDON_MAKEFILE_WORK_MAX;
    /* Each line has a shell of its own. */
    for (gsize i = 0; lines[i] != NULL; i++)
        call->read(references, &origin, lines[i]);
}

void cordon_references_read_make(CordonReferences *references, const CordonOrigin *origin,
                                 const char *const *args, CordonReadCommand read)
{
    g_autoptr(GPtrArray) goals = g_ptr_array_new();
    g_autofree char *words = g_strjoinv(" ", (GStrv)args);
    g_autofree char *what = g_strconcat("make ", words, NULL);
    g_autofree char *above = g_strdup(origin->folder);
    Call call = { .folder = ".", .goals = goals, .read = read };
    gboolean ran = FALSE;

    parse_call(args, &call);
    references->gave_up |= ++references->depth > DEPTH_MAX;
    do {
        const char *slash = strchr(call.folder, '/');
        const char *named = strchr("$/", *call.folder) ? (slash ? slash + 1 : ".") : call.folder;
        g_autofree char *folder = cordon_survey_resolve(references->survey, above, named, FALSE);

        if (folder != NULL && !references->gave_up &&
            cordon_references_claim(references, folder, what))
            run_in(references, folder, &call, origin->by);
        /* A recipe or a package script runs in its own folder; a hook, anywhere above. */
        ran = references->depth > 1 || origin->package != NULL;
    } while (!ran && cordon_change_path_ascend(above));
    references->depth--;
}
