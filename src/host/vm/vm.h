/*
 * The virtual machine monitor, as the rest of cordon sees it. Calls block, for milliseconds as a
 * rule. The monitor dies with the thread that started it.
 *
 * A machine keeps its files in a folder of the caller's: "scratch" always, "memory" when it is
 * lasting, and "state" while it is saved.
 */
#pragma once

#include "vm/machine.h"

typedef struct CordonVm CordonVm;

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

/* Kills the monitor and waits until it has gone. The folder is left as it is. */
void cordon_vm_free(CordonVm *vm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonVm, cordon_vm_free)

/* For cordon_channel_new(). The machine owns it. It hangs up when the guest's channel closes. */
int cordon_vm_channel_fd(const CordonVm *vm);

/* Puts the packs in their slots, once per start, before the guest reads them. Either may be NULL.
 */
gboolean cordon_vm_attach_packs(CordonVm *vm, const char *cached, const char *run, GError **error);

/*
 * Call cordon_vm_check() when this descriptor is readable. It does not block, and fails, saying
 * why, once the machine is of no more use: a panic, a power-off, a full host disk, a dead monitor
 * or cordon-channel.
 */
int cordon_vm_event_fd(const CordonVm *vm);
gboolean cordon_vm_check(CordonVm *vm, GError **error);

/* For when the channel has closed: waits briefly for the reason and sets it as the error. */
void cordon_vm_explain_end(CordonVm *vm, GError **error);

/* The monitor's share of the host's memory in bytes, the guest's included; 0 if unknown. */
guint64 cordon_vm_memory_used(const CordonVm *vm);

gboolean cordon_vm_pause(CordonVm *vm, GError **error);

/* Also deletes the folder's saved state, which stops matching memory and disk from here on. */
gboolean cordon_vm_continue(CordonVm *vm, GError **error);

/* Moves the files of a running machine that is not lasting to a folder on the same disk. */
gboolean cordon_vm_move(CordonVm *vm, const char *folder, GError **error);

/* Pauses a lasting machine, whose guest is quiesced, and saves it. Then free or continue it. */
gboolean cordon_vm_save(CordonVm *vm, GError **error);

/* Whether the folder holds a machine that CORDON_VM_RESTORE can start. */
gboolean cordon_vm_is_saved(const char *folder);

/* Copies a saved machine into an existing folder, replacing any there: snapshot, rollback, fork. */
gboolean cordon_vm_copy_saved(const char *from, const char *to, GError **error);
