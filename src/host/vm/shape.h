/* The shape of a virtual machine: all that a template depends on, and nothing of the user's. */
#pragma once

#include "base/arch.h"

typedef enum {
    CORDON_ACCEL_AUTO,
    CORDON_ACCEL_KVM,
    CORDON_ACCEL_HVF,
    CORDON_ACCEL_TCG,
} CordonAccel;

/* "auto", "kvm", "hvf" or "tcg". */
const char *cordon_accel_name(CordonAccel accel);
gboolean cordon_accel_parse(const char *name, CordonAccel *accel, GError **error);

/* For a sentence: "KVM", "HVF" or "emulation". */
const char *cordon_accel_title(CordonAccel accel);

/*
 * The kernel folder holds:
 *   vmlinuz        a bzImage, or for arm64 an Image
 *   modules.erofs  the modules disk
 *   boot/          modules for the initramfs, such as 03-erofs.ko.xz, loaded in name order
 *
 * The strings are borrowed.
 */
typedef struct {
    CordonArch arch;
    CordonAccel accel;
    guint cpus;                /* 0: one under emulation, up to four without */
    guint64 memory;            /* bytes; 0: the default */
    guint64 disk;              /* bytes of scratch; 0: the default */
    const char *kernel;        /* the kernel folder */
    const char *const *images; /* the image, then its layers, bottom first; NULL-terminated */
    gboolean impatient;        /* give up sooner on a boot, for there is something else to try */
} CordonMachine;
