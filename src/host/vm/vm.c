#include "vm/vm.h"

#include "base/error.h"
#include "base/file.h"
#include "os/os.h"
#include "vm/template.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static gboolean copy_part(const char *from, const char *to, const char *name, const char *new_name,
                          GError **error)
{
    g_autofree char *source = g_build_filename(from, name, NULL);
    g_autofree char *target = g_build_filename(to, new_name, NULL);

    return cordon_remove_tree(target, error) && cordon_copy_file(source, target, error);
}

static CordonVm *resume(const CordonMachine *machine, const char *folder, gboolean lasting,
                        GError **error)
{
    for (gboolean rebuilt = FALSE;; rebuilt = TRUE) {
        g_autofree char *template = cordon_template_ensure(machine, error);
        cordon_autofd int held = template != NULL ? cordon_template_hold(template, error) : -1;
        g_autoptr(CordonVm) vm = NULL;
        g_autoptr(GError) failure = NULL;

        if (held < 0 || !copy_part(template, folder, "scratch", "scratch", error) ||
            (lasting && !copy_part(template, folder, "memory", "memory", error)))
            return NULL;
        vm = cordon_qemu_start(machine, folder, template, lasting, &failure);
        if (vm != NULL)
            return cordon_vm_continue(vm, error) ? g_steal_pointer(&vm) : NULL;
        /* Other runs share the template, and most failures say nothing against it. */
        if (rebuilt || cordon_error_code(failure) != CORDON_ERROR_UNLOADABLE) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        cordon_template_discard(template);
    }
}

CordonVm *cordon_vm_start(const CordonMachine *machine, const char *folder, CordonVmStart how,
                          gboolean lasting, GError **error)
{
    if (how == CORDON_VM_BOOT)
        return cordon_qemu_boot(machine, folder, lasting, error);
    if (how == CORDON_VM_RESTORE)
        return cordon_qemu_start(machine, folder, folder, TRUE, error);
    return resume(machine, folder, lasting, error);
}

gboolean cordon_vm_is_saved(const char *folder)
{
    g_autofree char *state = g_build_filename(folder, "state", NULL);

    return !cordon_is_missing(state);
}

/* All is copied before anything is replaced, so that a full disk leaves the old machine whole. */
static gboolean replace_parts(const char *from, const char *to, int dir, GError **error)
{
    static const char *const names[] = { CORDON_SAVED_FILES };

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *copy = g_strconcat("incoming/", names[i], NULL);

        if (!copy_part(from, to, names[i], copy, error))
            return FALSE;

        cordon_autofd int fd = openat(dir, copy, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || cordon_os_sync_data(fd) < 0)
            return cordon_fail_errno(error, "cannot copy the machine to %s", to);
    }
    unlinkat(dir, "state", 0);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *copy = g_strconcat("incoming/", names[i], NULL);

        if (renameat(dir, copy, dir, names[i]) < 0)
            return cordon_fail_errno(error, "cannot replace the machine in %s", to);
    }
    return cordon_sync_path(to) || cordon_fail_errno(error, "cannot sync %s", to);
}

gboolean cordon_vm_copy_saved(const char *from, const char *to, GError **error)
{
    g_autofree char *incoming = g_build_filename(to, "incoming", NULL);
    cordon_autofd int dir = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    gboolean copied;

    if (dir < 0)
        return cordon_fail_errno(error, "cannot open %s", to);
    copied = cordon_make_dir(incoming, error) && replace_parts(from, to, dir, error);
    cordon_remove_tree(incoming, NULL);
    return copied;
}
