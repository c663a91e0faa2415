/* The guest kernel. Every image runs on the one that was fetched with the default image. */
#pragma once

#include <glib.h>

/* A kernel's folder never changes once made, so its path identifies its content. */
typedef struct {
    char *folder;
    char *release;      /* as `uname -r` prints it */
    char *vmlinuz;      /* a bzImage */
    GStrv boot_modules; /* paths of NN-name.ko.xz for the initramfs, in the order of loading */
    char *modules_disk; /* EROFS for /lib/modules: RELEASE/{modules.dep,modules.alias,kernel/} */
} CordonKernel;

/* Returns: (transfer full): the kernel in @folder, or NULL if a part of it is missing. */
CordonKernel *cordon_kernel_open(const char *folder, GError **error);
void cordon_kernel_free(CordonKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CordonKernel, cordon_kernel_free)
