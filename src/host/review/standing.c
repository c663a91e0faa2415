/*
 * A set is judged again before every apply, and that brings back each hold that is lifted here. So
 * an approval lasts only while it stands in the settings, and nothing that applies needs to know
 * of it.
 *
 * To approve a path in advance is to accept that such a file runs by itself. It says nothing of
 * what the user could not foresee: a token in it, a secret exposed, work thrown away.
 */
#include "review/standing.h"

#include "base/json.h"
#include "base/notice.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "policy/policy.h"
#include "store/workspace.h"

#define NAMES_SHOWN 20

typedef struct {
    CordonChanges *changes;
    const char *project;
    CordonGlobs *globs;
    CordonGlobs *folders; /* those of them that end in "/" */
} Lifter;

/* Or one run could take away the `hide` and `deny` of the next. */
static gboolean is_own_settings(const char *path)
{
    g_autofree char *folded = cordon_change_path_fold(cordon_change_path_name(path));

    return g_strv_contains(CORDON_STRV("cordon.yaml", "cordon.yml"), folded);
}

static gboolean needs_a_person(const CordonChanges *changes, const char *path)
{
    const CordonChange *change = cordon_changes_find(changes, path);

    return g_hash_table_contains(changes->guarded, path) ||
           g_hash_table_contains(changes->logins_in_commits, path) || is_own_settings(path) ||
           (change != NULL && (change->has_login || change->loses_work || change->is_forced ||
                               change->mode[CORDON_NEW] == CORDON_MODE_LINK));
}

/* Or whoever approves a file would approve a folder of that name, with anything in it. */
static gboolean covers(const Lifter *lifter, const char *path)
{
    return cordon_globs_match(lifter->globs, path, FALSE) ||
           cordon_globs_cover(lifter->folders, path, FALSE);
}

static CordonGlobs *compile_folders(char **patterns)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_null_terminated(1, NULL, TRUE);

    for (; *patterns != NULL; patterns++) {
        if (g_str_has_suffix(*patterns, "/"))
            g_ptr_array_add(folders, *patterns);
    }
    return cordon_change_globs_new((const char *const *)folders->pdata);
}

/* The paths of a set from `cp` start at its destination, and the patterns at the project. */
static gboolean lifts(const Lifter *lifter, const char *path)
{
    g_autofree char *full = g_build_filename(lifter->changes->project, path, NULL);

    return cordon_path_is_within(full, lifter->project) && !g_str_equal(full, lifter->project) &&
           covers(lifter, full + strlen(lifter->project) + 1) &&
           !needs_a_person(lifter->changes, path);
}

static void lift_files(const Lifter *lifter)
{
    for (guint i = 0; i < lifter->changes->files->len; i++) {
        CordonChange *change = lifter->changes->files->pdata[i];

        if (change->held == NULL || change->applied || !lifts(lifter, change->path))
            continue;
        g_free(change->note);
        change->note = g_strconcat(change->held, " (approved in advance)", NULL);
        g_clear_pointer(&change->held, g_free);
        g_hash_table_insert(lifter->changes->approved, g_strdup(change->path),
                            GINT_TO_POINTER(FALSE));
    }
}

static gboolean lift_in_commits(gpointer path, gpointer reason G_GNUC_UNUSED, gpointer data)
{
    const Lifter *lifter = data;

    if (!lifts(lifter, path))
        return FALSE;
    g_hash_table_insert(lifter->changes->approved, g_strdup(path), GINT_TO_POINTER(TRUE));
    return TRUE;
}

void cordon_standing_lift(CordonChanges *changes)
{
    g_autoptr(GError) error = NULL;

    g_hash_table_remove_all(changes->approved);
    if (cordon_changes_totals(changes, FALSE).held == 0)
        return;
    g_autoptr(CordonWorkspace) workspace = cordon_workspace_load(changes->name, NULL);

    if (workspace == NULL || workspace->project == NULL ||
        cordon_json_bool(json_object_get(workspace->facts, "policy"), "untrusted"))
        return;
    g_auto(GStrv) patterns = cordon_policy_load_approvals(workspace->project, &error);

    /* A slip in the settings must not cost a collection, and leaves everything held. */
    if (patterns == NULL) {
        cordon_tell("nothing is approved in advance: %s", error->message);
        return;
    }
    g_autoptr(CordonGlobs) globs = cordon_change_globs_new((const char *const *)patterns);
    g_autoptr(CordonGlobs) folders = compile_folders(patterns);
    Lifter lifter = { changes, workspace->project, globs, folders };

    lift_files(&lifter);
    g_hash_table_foreach_remove(changes->held_in_commits, lift_in_commits, &lifter);
}

void cordon_standing_tell(const CordonChanges *changes, const GPtrArray *applied,
                          gboolean with_commits, GPtrArray *used)
{
    g_autoptr(GPtrArray) paths = cordon_path_keys(changes->approved);
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];

        if (!(with_commits && g_hash_table_lookup(changes->approved, path)) &&
            !g_ptr_array_find_with_equal_func((GPtrArray *)applied, path, g_str_equal, NULL))
            continue;
        if (used->len < NAMES_SHOWN) {
            g_autofree char *shown = cordon_text_escape(path);

            g_string_append_printf(names, "%s%s", used->len > 0 ? ", " : "", shown);
        }
        g_ptr_array_add(used, g_strdup(path));
    }
    if (used->len > NAMES_SHOWN)
        g_string_append_printf(names, " and %u more", used->len - NAMES_SHOWN);
    if (used->len > 0)
        cordon_tell("Approved in advance by your config.yaml: %s", names->str);
}
