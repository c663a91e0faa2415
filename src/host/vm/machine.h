/* Settling a machine's sizes and accelerator. */
#pragma once

#include "vm/shape.h"

/* Why AUTO comes to emulation here, with the fix, or NULL if it does not. (transfer full) */
char *cordon_accel_problem(void);

gboolean cordon_machine_check_sizes(const CordonMachine *machine, GError **error);

/* Whether this host has what such a guest needs. Worth knowing before an image is built for it. */
gboolean cordon_machine_check_host(CordonArch arch, CordonAccel accel, GError **error);

/*
 * Checks the sizes, replaces AUTO and the zeros, and makes sure that the machine's template
 * exists, building it if need be. Call it where the user can see it: it says so when it builds a
 * template, and when AUTO comes to emulation. Record the result, for a saved machine can be
 * restored only in the same shape.
 */
gboolean cordon_machine_prepare(CordonMachine *machine, GError **error);
