/* Changing what a workspace may reach while it runs, and what its project's later runs may. */
#pragma once

#include "policy/policy.h"
#include "store/workspace.h"

/* Vectors of rules, as for --allow and --deny. Either may be NULL. */
typedef struct {
    const char *const *allow, *const *deny;
} CordonGrants;

/* Each of these changes nothing unless every rule is sound, and tells of each as it is made. */
gboolean cordon_grants_add(const CordonWorkspace *workspace, const CordonGrants *grants,
                           GError **error);
gboolean cordon_grants_save(const char *project, const CordonGrants *grants, GError **error);

/* Returns: the project's only running workspace. With none, the code is CORDON_ERROR_NOT_FOUND. */
CordonWorkspace *cordon_grants_find_running(const char *project, GError **error);

/*
 * Returns: [{"rule", "target", "count"}], the latest first: the rules that would let the running
 * workspace @name do what it was refused. Each is the guest's choice, and is not escaped.
 */
json_t *cordon_grants_wanted(const char *name, GError **error);

/* Sets "granted" in each of the @refusals of workspace @name whose rule it has been given since. */
void cordon_grants_mark_given(const char *name, json_t *refusals);

/* Tells what the @earlier run of a workspace could reach, and one under @policy cannot. */
void cordon_grants_tell_lapsed(const CordonPolicy *earlier, const CordonPolicy *policy);
