/*
 * A running machine. Calls block, for milliseconds as a rule. Its processes die with the thread
 * that started them. Outside this folder, start one with cordon_vm_start().
 */
#pragma once

#include "vm/shape.h"

typedef struct CordonVm CordonVm;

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
