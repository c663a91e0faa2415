/* Slurm's own commands. sbatch stores its environment, so they get only what is named here. */
#pragma once

#include <glib.h>

/* @env (NAME=VALUE) and @input are nullable. Returns: its output; its complaint is the error. */
char *cordon_slurm_call(const char *const *argv, const char *const *env, const char *input,
                        GError **error);

/* Returns: how many elements a batch may submit, or 0. */
guint cordon_slurm_array_limit(GError **error);

/*
 * Sets whether any job called @name is still @queued or running, and @obstacle (nullable) to
 * Slurm's reason for one that waits for more than its turn.
 */
gboolean cordon_slurm_look(const char *name, gboolean *queued, char **obstacle, GError **error);
