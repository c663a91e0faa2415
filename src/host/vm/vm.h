/*
 * The ways to start a machine, and its files. vm/qemu.h has the calls on one that runs.
 *
 * A machine keeps its files in a folder of the caller's: "scratch" always, "memory" when it is
 * lasting, and "state" while it is saved.
 */
#pragma once

#include "vm/machine.h"
#include "vm/qemu.h"

typedef enum {
    /* From the template, on a fresh scratch disk. The guest waits for SETUP. */
    CORDON_VM_RESUME,
    /* Boots the kernel on the folder's scratch disk, made if missing. The guest sends READY. */
    CORDON_VM_BOOT,
    /*
     * From what cordon_vm_save() left in the folder. The machine is paused: attach its packs,
     * then call cordon_vm_continue(). A failure leaves the folder as it was; its code is
     * CORDON_ERROR_UNLOADABLE if trying again would not help.
     */
    CORDON_VM_RESTORE,
} CordonVmStart;

/*
 * The machine has been through cordon_machine_prepare(). A lasting one keeps its memory in a file
 * of its own, so that it can be saved. A template found damaged is rebuilt.
 */
CordonVm *cordon_vm_start(const CordonMachine *machine, const char *folder, CordonVmStart how,
                          gboolean lasting, GError **error);

/* Whether the folder holds a machine that CORDON_VM_RESTORE can start. */
gboolean cordon_vm_is_saved(const char *folder);

/* Copies a saved machine into an existing folder, replacing any there: snapshot, rollback, fork. */
gboolean cordon_vm_copy_saved(const char *from, const char *to, GError **error);
