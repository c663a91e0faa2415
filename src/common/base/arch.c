#include "base/arch.h"

#include "base/error.h"

static const struct {
    const char *name, *uname, *qemu, *qemu_package;
} names[CORDON_ARCH_COUNT] = {
    [CORDON_ARCH_AMD64] = { "amd64", "x86_64", "qemu-system-x86_64", "qemu-system-x86" },
    [CORDON_ARCH_ARM64] = { "arm64", "aarch64", "qemu-system-aarch64", "qemu-system-arm" },
};

const char *cordon_arch_name(CordonArch arch)
{
    return names[arch].name;
}

gboolean cordon_arch_parse(const char *name, CordonArch *arch, GError **error)
{
    for (int i = 0; i < CORDON_ARCH_COUNT; i++) {
        if (g_strcmp0(name, names[i].name) == 0) {
            *arch = (CordonArch)i;
            return TRUE;
        }
    }
    return cordon_fail(error, "expected amd64 or arm64");
}

const char *cordon_arch_uname(CordonArch arch)
{
    return names[arch].uname;
}

const char *cordon_arch_qemu(CordonArch arch)
{
    return names[arch].qemu;
}

const char *cordon_arch_qemu_package(CordonArch arch)
{
    return names[arch].qemu_package;
}

gboolean cordon_arch_from_json(const json_t *object, CordonArch *arch, GError **error)
{
    const json_t *name = json_object_get(object, "arch");

    *arch = CORDON_ARCH_AMD64;
    return name == NULL || cordon_arch_parse(json_string_value(name), arch, NULL) ||
           cordon_fail(error, "the stored architecture is neither amd64 nor arm64; use the cordon "
                              "that stored it");
}
