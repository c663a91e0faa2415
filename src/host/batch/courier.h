/*
 * Takes the user's environment, keys and all, to the nodes of a cluster without the scheduler
 * seeing it. It is split in two: a random pad, which goes in the job's script, and a file of it XOR
 * that pad. Neither Slurm's records nor a backup of the file then says more than its length.
 */
#pragma once

#include <glib.h>

/* Writes the file @path. Returns: the pad, in base64. */
char *cordon_courier_send(const char *path, GError **error);

/* Returns: the environment that was sent, with this host's own values for what describes a host. */
GStrv cordon_courier_receive(const char *path, const char *pad, GError **error);
