/* QEMU's command line. */
#pragma once

#include "vm/shape.h"

/* Large enough for any pack: a slot's size is fixed when the template boots. */
#define CORDON_PACK_SLOT_BYTES (1ULL << 40)

/* Appends the virtual hardware. A saved machine can be loaded only into the same. */
void cordon_qemu_add_hardware(GPtrArray *argv, const CordonMachine *machine);

/* Appends the monitor and the channel, on the descriptors of messages/jail.h. */
void cordon_qemu_add_backends(GPtrArray *argv);

/* Appends the memory: anonymous if @path is NULL, else written through or copied on write. */
void cordon_qemu_add_memory(GPtrArray *argv, const CordonMachine *machine, const char *path,
                            gboolean shared);

/* These append what stands behind a slot or port; @fd is the number that QEMU will see. */
void cordon_qemu_add_scratch(GPtrArray *argv, int fd, gboolean durable);
void cordon_qemu_add_read_only(GPtrArray *argv, guint slot, int fd);
void cordon_qemu_add_placeholder(GPtrArray *argv, guint slot);
void cordon_qemu_add_console(GPtrArray *argv, int fd);

/* The kernel's command line, apart from what is measured at boot. (transfer full) */
char *cordon_qemu_kernel_line(const CordonMachine *machine);
void cordon_qemu_add_boot(GPtrArray *argv, const CordonMachine *machine, const char *kernel,
                          const char *initramfs);

/* Instead of booting: wait to be given a saved state. */
void cordon_qemu_add_incoming(GPtrArray *argv);

/* The file that $CORDON_CONSOLE names for the guest's kernel messages, or NULL. */
const char *cordon_qemu_console_path(void);
