/* What the host offers a virtual machine. */
#pragma once

#include "vm/shape.h"

typedef struct {
    CordonAccel accel;         /* its hypervisor, for guests of its own architecture */
    gboolean has_seccomp;      /* and so QEMU has -sandbox */
    gboolean takes_pages_back; /* QEMU can free what the guest reports as unused */
    gboolean preloads;         /* QEMU maps a template through cordon-preload.so */
} CordonHostTraits;

extern const CordonHostTraits cordon_host;

/* Bytes of memory. */
guint64 cordon_host_memory(void);

/* A process's share of it, with shared pages divided among their users; 0 if unknown. */
guint64 cordon_host_memory_of(GPid pid);

/* The processor and the kernel, which decide what a saved guest believes about its own CPU. */
char *cordon_host_describe(void);

/* Why this user cannot use the hypervisor, with the fix, or NULL. (transfer full) */
char *cordon_host_accel_problem(void);
