#include "client/load-policy.h"

#include "base/error.h"
#include "base/notice.h"
#include "base/process.h"
#include "client/continue.h"
#include "discover/project.h"
#include "policy/settings.h"
#include "project/hide.h"

void cordon_load_policy_tell(const CordonPolicy *policy)
{
    for (guint i = 0; i < policy->notices->len; i++)
        cordon_tell("%s", (const char *)policy->notices->pdata[i]);
}

CordonPolicy *cordon_load_policy_for_run(const CordonFlag *flags, GError **error)
{
    g_autofree char *project = cordon_project_find_root(NULL, error);
    g_autoptr(CordonPolicy) policy =
        project != NULL ? cordon_policy_load(flags, project, NULL, error) : NULL;

    if (policy == NULL || !cordon_hide_check(policy, error))
        return NULL;
    cordon_load_policy_tell(policy);
    return cordon_continue_prepare(policy, NULL, error) ? g_steal_pointer(&policy) : NULL;
}

/* Naming the file is the user's consent. The flags go on again, to have the last word. */
static gboolean apply_file(CordonPolicy *policy, const char *file, const CordonFlag *flags,
                           GError **error)
{
    g_autoptr(CordonYaml) settings = cordon_yaml_load(file, error);

    if (settings == NULL ||
        !cordon_policy_apply_file(policy, settings, CORDON_AUTHOR_PROJECT, FALSE, error))
        return FALSE;
    for (const CordonFlag *flag = flags; flag->name != NULL; flag++) {
        if (g_strv_contains(CORDON_STRV("image", "memory", "disk", "timeout"), flag->name) &&
            !cordon_policy_set(policy, flag->name, flag->value, error))
            return FALSE;
    }
    return TRUE;
}

CordonPolicy *cordon_load_policy_for_build(const CordonFlag *flags, const char *file,
                                           GError **error)
{
    g_autofree char *project = file == NULL ? cordon_project_find_root(NULL, NULL) : NULL;
    g_autoptr(CordonPolicy) policy = cordon_policy_load(flags, project, NULL, error);

    if (policy == NULL || (file != NULL && !apply_file(policy, file, flags, error)))
        return NULL;
    /* Without the project's own settings, its hidden files would go into the build. */
    if (policy->build.dockerfile != NULL && project == NULL) {
        cordon_fail(error, "a Dockerfile is built with a project's settings; in that project, run: "
                           "cordon image build --dockerfile PATH");
        return NULL;
    }
    if (policy->build.dockerfile != NULL && !cordon_hide_check(policy, error))
        return NULL;
    cordon_load_policy_tell(policy);
    return g_steal_pointer(&policy);
}
