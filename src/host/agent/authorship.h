/* Whether a host file may be the work of a guest, or of the stranger whose @project is being run.
 */
#pragma once

#include <glib.h>

/*
 * Whether @path is in @project, or was changed in another since cordon first wrote to that. Only
 * its last name may be a link, and then the question is about the link.
 */
gboolean cordon_guest_could_write(const char *project, const char *path);

/* Whether such a link is among those that lead from @path to something outside @project. */
gboolean cordon_guest_could_redirect(const char *project, const char *path);
