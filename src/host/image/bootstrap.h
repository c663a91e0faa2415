/* How mmdebstrap builds the default image, in a VM or on this host, and running it on this host. */
#pragma once

#include "image/sources.h"
#include "image/stage.h"
#include "messages/unpack.h"

/* Adds the options of mmdebstrap that make the image what it is, and its suite. */
void cordon_bootstrap_add_arguments(GStrvBuilder *argv, CordonArch arch);
/* Returns: the variables that those need, or NULL. Only if @logins may they hold a password. */
GStrv cordon_bootstrap_variables(CordonArch arch, gboolean logins, GError **error);

/* Whether this host has mmdebstrap, and the rights that it needs to build for @arch. */
gboolean cordon_bootstrap_works_here(CordonArch arch);
/* Leaves the image and its kernel in @stage. */
CordonUnpackReport *cordon_bootstrap_here(const CordonStage *stage, const CordonSources *sources,
                                          GError **error);
