/* Templates: machines booted once and saved before any user data is attached. */
#pragma once

#include "vm/shape.h"

/*
 * Returns the folder of the machine's template, a saved machine, building it if it is missing or
 * damaged.
 */
char *cordon_template_ensure(const CordonMachine *machine, GError **error);

/*
 * Keeps a template from being replaced or deleted until the returned descriptor is closed: the
 * disk of one build under the memory of another would be a corrupt file system.
 */
int cordon_template_hold(const char *folder, GError **error);

/* Marks a template as damaged, so that the next use builds it again. */
void cordon_template_discard(const char *folder);

/* Deletes templates not used for that many seconds (0: all). Returns the bytes freed. */
guint64 cordon_template_prune(gint64 unused_seconds);
