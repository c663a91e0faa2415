/* Failures as E2B's clients tell them apart. An error of any other domain counts as FAILED. */
#pragma once

#include "wire/sandbox.h"

#include <glib.h>

/* Returns FALSE. */
gboolean cordon_refuse(GError **error, CordonFault fault, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

CordonFault cordon_fault_of(const GError *error);
guint cordon_fault_status(CordonFault fault);
/* Its code in the Connect protocol. */
const char *cordon_fault_name(CordonFault fault);
