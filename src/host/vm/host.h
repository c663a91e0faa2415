/* What the host offers a virtual machine. */
#pragma once

#include <glib.h>

/* QEMU's real path, or NULL with an error that says what to install. */
char *cordon_host_find_qemu(GError **error);

/* Bytes of memory. */
guint64 cordon_host_memory(void);

/* A process's share of it, with shared pages divided among their users; 0 if unknown. */
guint64 cordon_host_memory_of(GPid pid);

/* The rate of the processor's time stamp counter. Takes a twentieth of a second to measure. */
guint cordon_host_counter_khz(void);

/* The processor and the kernel, which decide what a saved guest believes about its own CPU. */
char *cordon_host_describe(void);

/* Why this user cannot use KVM, with the fix, or NULL. (transfer full) */
char *cordon_host_kvm_problem(void);
