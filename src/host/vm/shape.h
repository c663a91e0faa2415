/* The shape of a virtual machine: all that a template depends on, and nothing of the user's. */
#pragma once

#include <glib.h>

typedef enum {
    CORDON_ACCEL_AUTO,
    CORDON_ACCEL_KVM,
    CORDON_ACCEL_TCG,
} CordonAccel;

/*
 * The kernel folder holds:
 *   vmlinuz        a bzImage
 *   modules.erofs  the modules disk
 *   boot/          modules for the initramfs, such as 03-erofs.ko.xz, loaded in name order
 *
 * The strings are borrowed.
 */
typedef struct {
    CordonAccel accel;
    guint cpus;                /* 0: one under emulation, up to four with KVM */
    guint64 memory;            /* bytes; 0: the default */
    guint64 disk;              /* bytes of scratch; 0: the default */
    const char *kernel;        /* the kernel folder */
    const char *const *images; /* the image, then its layers, bottom first; NULL-terminated */
    gboolean impatient;        /* give up sooner on a boot, for there is something else to try */
} CordonMachine;
