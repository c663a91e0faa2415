#include "intake/judge.h"

#include "changes/manifest.h"
#include "intake/compare.h"
#include "intake/diff.h"
#include "intake/held-login.h"
#include "intake/held.h"
#include "intake/renames.h"

static gboolean measure(CordonChanges *changes, const char *scratch, GError **error)
{
    return cordon_compare_lay_out(changes, scratch, error) &&
           cordon_diff_count_lines(changes, scratch, error) &&
           cordon_renames_find(changes, scratch, error);
}

static gboolean finish(const CordonTask *task, CordonChanges *changes, GError **error)
{
    g_autofree char *workspace = cordon_task_text(task, "workspace");

    if (!cordon_held_judge_logins(changes, workspace, error))
        return FALSE;

    g_autoptr(json_t) manifest = cordon_manifest_new(changes);
    g_autofree char *text = json_dumps(manifest, JSON_COMPACT);
    return cordon_task_write(text, strlen(text), error);
}

gboolean cordon_task_judge(CordonTask *task, GError **error)
{
    g_autofree char *workspace = cordon_task_text(task, "workspace");
    g_auto(GStrv) journals = cordon_json_to_strv(json_object_get(task->arguments, "journals"));
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);
    g_autoptr(CordonBase) base = NULL;

    if (changes == NULL)
        return FALSE;
    if (cordon_json_bool(task->arguments, "new") &&
        ((base = cordon_base_load(workspace, error)) == NULL ||
         !measure(changes, task->folder, error)))
        return FALSE;
    return cordon_held_judge(changes, base, (const char *const *)journals,
                             cordon_json_bool(task->arguments, "live"), error) &&
           finish(task, changes, error);
}

gboolean cordon_task_look_over(CordonTask *task, GError **error)
{
    g_autoptr(CordonChanges) changes = cordon_task_set(task, error);

    return changes != NULL && cordon_compare_lay_out(changes, task->folder, error) &&
           cordon_diff_count_lines(changes, task->folder, error) && finish(task, changes, error);
}
