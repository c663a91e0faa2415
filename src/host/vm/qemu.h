/* The QEMU back end, for src/vm alone. It also implements the calls of vm.h on a running machine.
 */
#pragma once

#include "vm/vm.h"

/* The files of a saved machine. The state comes last: it marks the others as complete. */
#define CORDON_SAVED_FILES "memory", "scratch", "state"

/*
 * Starts QEMU on the scratch disk in @folder. With @saved NULL it boots; otherwise it loads the
 * state in that folder and stays paused. A lasting machine writes to the memory in @folder, and
 * any other maps that of @saved privately.
 */
CordonVm *cordon_qemu_start(const CordonMachine *machine, const char *folder, const char *saved,
                            gboolean lasting, GError **error);

/* Prepares the folder's scratch disk and memory for a cold boot, and boots. */
CordonVm *cordon_qemu_boot(const CordonMachine *machine, const char *folder, gboolean lasting,
                           GError **error);
