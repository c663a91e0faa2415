/* What differs between the machines of the two architectures, in QEMU's and the kernel's words. */
#pragma once

#include "base/arch.h"

typedef struct {
    const char *machine;
    const char *firmware; /* or NULL */
    const char *native_cpu, *emulated_cpu;
    const char *kernel_line, *emulated_kernel_line; /* the second adds to the first */
    gboolean needs_counter_rate;                    /* its kernel does, under emulation */
    struct {
        const char *option, *value; /* what joins a serial port to the chardev "console" */
        const char *kernel_line;
    } console;
} CordonBoard;

const CordonBoard *cordon_board(CordonArch arch);
