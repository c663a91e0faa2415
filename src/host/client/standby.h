/*
 * --standby: resumed machines, never given a project, kept paused for the next runs.
 *
 * Each is a workspace in one of a few slots with fixed names, so their locks bound the pool, and
 * `ls` and `rm` know them. A run that adopts one gets its supervisor, gateway and scratch disk for
 * good. Every run leaves one behind, so the pool grows to the number of runs that overlap. Runs
 * take the lowest slot, so what is not needed expires.
 */
#pragma once

#include "control/control.h"

gboolean cordon_is_standby(const CordonWorkspace *workspace);

/* Fails if @name, which may be NULL, is a slot's. */
gboolean cordon_standby_check_name(const char *name, GError **error);

/* Returns: a lock to hold while a run lasts, so that the pool refills after it; or -1. */
int cordon_standby_join(void);

/* Starts a standby with the machine of @model, if there is room. Does not wait, or complain. */
void cordon_standby_offer(const CordonWorkspace *model);

/*
 * Makes a standby the machine of @workspace, whose @lock it shares; @unwanted is as for "boot".
 * Returns: the line to its supervisor, ready for "setup", or -1 if none of that shape is there.
 */
int cordon_standby_adopt(const CordonWorkspace *workspace, int lock, const char *unwanted);

/* Ends every standby. */
void cordon_standby_dismiss(void);
