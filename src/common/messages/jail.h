/* The descriptors that QEMU starts with. */
#pragma once

enum {
    CORDON_JAIL_FD_MONITOR = 3,
    CORDON_JAIL_FD_CHANNEL,
    CORDON_JAIL_FD_MEMORY, /* a template's, if it maps one */
    CORDON_JAIL_FD_FIRST_FREE,
};

/* No such file exists: preload.c answers for it with CORDON_JAIL_FD_MEMORY. */
#define CORDON_JAIL_MEMORY_PATH "/dev/null/cordon-memory"
