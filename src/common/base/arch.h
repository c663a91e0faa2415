/* The processor architectures of guests and hosts, and what others call them. */
#pragma once

#include <glib.h>
#include <jansson.h>

typedef enum {
    CORDON_ARCH_AMD64,
    CORDON_ARCH_ARM64,
} CordonArch;

enum {
    CORDON_ARCH_COUNT = CORDON_ARCH_ARM64 + 1
};

#if defined(__x86_64__)
#define CORDON_ARCH_HOST CORDON_ARCH_AMD64
#elif defined(__aarch64__)
#define CORDON_ARCH_HOST CORDON_ARCH_ARM64
#else
#error "cordon runs on amd64 and arm64"
#endif

/* "amd64" or "arm64": cordon's name, which is also Debian's and OCI's. */
const char *cordon_arch_name(CordonArch arch);
gboolean cordon_arch_parse(const char *name, CordonArch *arch, GError **error);

/* "x86_64" or "aarch64", as `uname -m` says in the guest. */
const char *cordon_arch_uname(CordonArch arch);

/* The QEMU that runs such a guest, and the Debian package that has it. */
const char *cordon_arch_qemu(CordonArch arch);
const char *cordon_arch_qemu_package(CordonArch arch);

/* The "arch" of a stored machine, image or layer. One that has none is amd64. */
gboolean cordon_arch_from_json(const json_t *object, CordonArch *arch, GError **error);
