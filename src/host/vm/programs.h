/* The two programs that a guest of each architecture needs. Errors say what to install. */
#pragma once

#include "base/arch.h"

/* QEMU's real path. */
char *cordon_vm_find_qemu(CordonArch arch, GError **error);

char *cordon_vm_find_init(CordonArch arch, GError **error);
