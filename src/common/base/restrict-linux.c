#include "base/restrict.h"

#include "base/error.h"

static gboolean restrict_paths(const CordonConfinement *confinement, GError **error)
{
    const char *culprit = NULL;

    if (cordon_os_restrict_paths(confinement, &culprit) == 0)
        return TRUE;
    return culprit != NULL ? cordon_fail_errno(error, "cannot open %s", culprit)
                           : cordon_fail_errno(error, "cannot apply Landlock");
}

gboolean cordon_restrict(const CordonConfinement *confinement, GError **error)
{
    gboolean opens_files =
        confinement->read != NULL || confinement->devices != NULL || confinement->write != NULL;
    gboolean landlock = cordon_os_landlock_abi() > 0;

    if (!landlock && opens_files && confinement->outer_root == NULL)
        return cordon_fail(error, "this host offers neither Landlock nor bubblewrap; install "
                                  "bubblewrap, or add landlock to the kernel's lsm= list");
    if (cordon_os_forbid_new_privileges() < 0)
        return cordon_fail_errno(error, "cannot give up new privileges");
    if (landlock && !restrict_paths(confinement, error))
        return FALSE;
    if (cordon_os_drop_capabilities() < 0)
        return cordon_fail_errno(error, "cannot drop capabilities");
    if (cordon_os_restrict_calls(confinement->role, opens_files) < 0)
        return cordon_fail(error, "cannot apply a seccomp filter; cordon needs a kernel with "
                                  "CONFIG_SECCOMP_FILTER");
    return TRUE;
}
