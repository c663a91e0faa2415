/*
 * A path starts at the current folder, or after ":/" at the project's root, and covers all beneath
 * it. It is tried as it is spelled and as a pattern. After ":!" or ":^" it takes files away.
 */
#include "cli/select.h"

#include "base/error.h"
#include "base/path.h"
#include "base/process.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *plain, *pattern; /* from the project's root */
    CordonGlobs *globs;
    gboolean excludes;
} Spec;

static void spec_clear(Spec *spec)
{
    g_free(spec->plain);
    g_free(spec->pattern);
    g_clear_pointer(&spec->globs, cordon_globs_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spec, spec_clear)

/* A workspace can be named from anywhere, and its paths then start at its project's root. */
static char *find_start(const char *project)
{
    g_autofree char *here = realpath(".", NULL);

    return g_strdup(here != NULL && cordon_path_is_within(here, project) ? here : project);
}

/* Only the way into the project may lead through a link, as $PWD can. */
static char *enter_project(const char *full, const char *project)
{
    for (const char *end = full; *end != '\0';) {
        end += 1 + strcspn(end + 1, "/");

        g_autofree char *above = g_strndup(full, (gsize)(end - full));
        g_autofree char *real = realpath(above, NULL);
        if (real != NULL && cordon_path_is_within(real, project)) {
            g_autofree char *path = g_strconcat(real + strlen(project), end, NULL);

            return g_strdup(path + (*path == '/'));
        }
    }
    return NULL;
}

/* The name of the current folder is no pattern, even if it is "[id]". */
static char *make_pattern(const char *folder, const char *typed)
{
    g_autoptr(GString) start = g_string_new("/");

    for (const char *c = folder; *c != '\0'; c++)
        g_string_append_printf(start, "%s%c", strchr("\\*?[", *c) != NULL ? "\\" : "", *c);

    g_autofree char *full = g_canonicalize_filename(typed, start->str);
    return g_strdup(full + strspn(full, "/"));
}

static gboolean read_spec(Spec *spec, const char *typed, const char *project, GError **error)
{
    gsize marks = *typed == ':' ? 1 + strspn(typed + 1, "/!^") : 0;
    const char *path = typed + (marks > 1 ? marks : 0);
    g_autofree char *start = memchr(typed, '/', marks) ? g_strdup(project) : find_start(project);
    g_autofree char *full = g_canonicalize_filename(path, start);

    if (*typed == '\0')
        return cordon_fail(error, "a path is empty; \".\" is the current folder");
    spec->plain = enter_project(full, project);
    if (spec->plain == NULL)
        return cordon_fail(error, "%s is outside the project, %s", typed, project);
    spec->excludes = strcspn(typed, "!^") < marks;
    spec->pattern = g_path_is_absolute(path) ? g_strdup(spec->plain)
                                             : make_pattern(start + strlen(project), path);
    spec->globs = cordon_change_globs_new(CORDON_STRV(spec->pattern));
    return TRUE;
}

/* Git's "*" also matches a "/". A GLOB of --skip and --approve means here what it does there. */
static gboolean matches(const Spec *spec, const char *path)
{
    return cordon_path_is_within(path, spec->plain) || fnmatch(spec->pattern, path, 0) == 0 ||
           cordon_globs_cover(spec->globs, path, FALSE);
}

static GPtrArray *list_candidates(const CordonChanges *changes, const GPtrArray *others)
{
    GPtrArray *paths = g_ptr_array_new();

    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if (!change->applied)
            g_ptr_array_add(paths, change->path);
    }
    if (others != NULL)
        g_ptr_array_extend(paths, (GPtrArray *)others, NULL, NULL);
    return paths;
}

/* Returns: whether there was any. */
static gboolean add_matches(GHashTable *set, const Spec *spec, const GPtrArray *paths)
{
    gboolean any = FALSE;

    for (guint i = 0; i < paths->len; i++) {
        if (matches(spec, paths->pdata[i])) {
            g_hash_table_add(set, g_strdup(paths->pdata[i]));
            any = TRUE;
        }
    }
    return any;
}

static void complete_renames(GHashTable *set, const CordonChanges *changes)
{
    for (guint i = 0; i < changes->renames->len; i++) {
        const CordonRename *rename = changes->renames->pdata[i];

        if (g_hash_table_contains(set, rename->from->path) ||
            g_hash_table_contains(set, rename->to->path)) {
            g_hash_table_add(set, g_strdup(rename->from->path));
            g_hash_table_add(set, g_strdup(rename->to->path));
        }
    }
}

GHashTable *cordon_select(const CordonChanges *changes, const GPtrArray *others,
                          const char *const *typed, GPtrArray *unmatched, GError **error)
{
    g_autoptr(GPtrArray) paths = list_candidates(changes, others);
    g_autoptr(GHashTable) included = cordon_change_path_table(NULL);
    g_autoptr(GHashTable) excluded = cordon_change_path_table(NULL);
    gboolean only_excludes = TRUE;

    for (; *typed != NULL; typed++) {
        g_auto(Spec) spec = { 0 };

        if (!read_spec(&spec, *typed, changes->project, error))
            return NULL;
        if (!add_matches(spec.excludes ? excluded : included, &spec, paths) && !spec.excludes)
            g_ptr_array_add(unmatched, (char *)*typed);
        only_excludes &= spec.excludes;
    }
    complete_renames(included, changes);

    GHashTable *selected = cordon_change_path_table(NULL);
    for (guint i = 0; i < paths->len; i++) {
        if ((only_excludes || g_hash_table_contains(included, paths->pdata[i])) &&
            !g_hash_table_contains(excluded, paths->pdata[i]))
            g_hash_table_add(selected, g_strdup(paths->pdata[i]));
    }
    return selected;
}
