/*
 * --standby: one resumed machine, never given a project, kept paused for the next run.
 *
 * It is a workspace with a name of its own, so its lock makes it the only one, and `ls` and `rm`
 * know it. A run that adopts it gets its supervisor, gateway and scratch disk for good.
 */
#pragma once

#include "control/control.h"

/* Fails if @name, which may be NULL, is the standby's: `rm` and `prune` end that unasked. */
gboolean cordon_standby_check_name(const char *name, GError **error);

/* Starts a standby with the machine of @model, unless there is one. Does not wait, or complain. */
void cordon_standby_offer(const CordonWorkspace *model);

/*
 * Makes the standby the machine of @workspace, whose @lock it shares; @unwanted is as for "boot".
 * Returns: the line to its supervisor, ready for "setup", or -1 if no standby of that shape is
 * there. One of another shape ends.
 */
int cordon_standby_adopt(const CordonWorkspace *workspace, int lock, const char *unwanted);

/* Ends the standby, if there is one. */
void cordon_standby_dismiss(void);
