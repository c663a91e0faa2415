#include "vm/programs.h"

#include "base/dirs.h"
#include "base/error.h"

#include <stdlib.h>
#include <unistd.h>

char *cordon_vm_find_qemu(CordonArch arch, GError **error)
{
    g_autofree char *found =
        cordon_find_program(cordon_arch_qemu(arch), cordon_arch_qemu_package(arch), error);
    char *real = found != NULL ? realpath(found, NULL) : NULL;

    if (found != NULL && real == NULL)
        cordon_fail_errno(error, "cannot resolve %s", found);
    return real;
}

char *cordon_vm_find_init(CordonArch arch, GError **error)
{
    gboolean own = arch == CORDON_ARCH_HOST;
    g_autofree char *name =
        g_strconcat("cordon-init", own ? NULL : "-", cordon_arch_name(arch), NULL);
    g_autofree char *path = cordon_helper_path(name);

    if (access(path, R_OK) == 0)
        return g_steal_pointer(&path);
    if (own)
        cordon_fail(error, "%s is missing; install cordon again", path);
    else
        cordon_fail(error,
                    "this cordon was built without %s, which %s guests need; install "
                    "%s-linux-gnu-gcc and its C library, then `make clean` and build again",
                    name, cordon_arch_name(arch), cordon_arch_uname(arch));
    return NULL;
}
