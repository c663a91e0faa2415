/* Telling when the user has checked out a workspace's own commits, to look at them. */
#pragma once

#include "changes/base.h"
#include "git/project.h"

/*
 * Fails with CORDON_ERROR_REFUSED if the HEAD of @project is on the work of the workspace @name,
 * whose base is @base.
 */
gboolean cordon_visit_check(const CordonProject *project, const char *name, const CordonBase *base,
                            GError **error);
/* The same for a HEAD that was read earlier. @branch and @commit may be NULL. */
gboolean cordon_visit_check_head(const CordonProject *project, const char *branch,
                                 const char *commit, const char *name, const CordonGiven *given,
                                 GError **error);
