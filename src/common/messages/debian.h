/* What cordon takes from Debian, on which the host and cordon-unpack agree. */
#pragma once

#include <glib.h>

#define CORDON_DEBIAN_SUITE "trixie"

typedef enum {
    CORDON_DEBIAN_MAIN,
    CORDON_DEBIAN_SECURITY,
    CORDON_DEBIAN_ARCHIVES
} CordonDebianArchive;

static inline const char *cordon_debian_suite(CordonDebianArchive archive)
{
    return archive == CORDON_DEBIAN_MAIN ? CORDON_DEBIAN_SUITE : CORDON_DEBIAN_SUITE "-security";
}

/* A file of an archive, as a signed index describes it. */
typedef struct {
    CordonDebianArchive archive;
    char *path, *sha256;
    guint64 size;
} CordonPoolFile;

static inline void cordon_pool_file_clear(CordonPoolFile *file)
{
    g_free(file->path);
    g_free(file->sha256);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CordonPoolFile, cordon_pool_file_clear)

/* The default image: these, apt, and what Debian calls essential. */
#define CORDON_DEBIAN_PACKAGES \
    "git,python3,python3-pip,python3-venv,python-is-python3,nodejs,npm,curl," \
    "ca-certificates,gcc,g++,libc6-dev,make,patch,sudo,ripgrep,less,nano,openssh-server,kmod," \
    "iproute2,procps,netbase,ncurses-term,xz-utils,unzip,zip,jq,gh,locales-all,p11-kit-modules"

/* With an architecture after it, the package that depends on the newest kernel. */
#define CORDON_DEBIAN_KERNEL "linux-image-cloud-"

/* What init needs before it can read a disk. */
#define CORDON_DEBIAN_BOOT_MODULES \
    "virtio_mmio virtio_blk virtio_console virtio_balloon crc32c_generic erofs ext4 overlay"

/* Unpacked and not installed, to learn where Maven fetches from. */
#define CORDON_DEBIAN_MAVEN "libmaven3-core-java"

/* Where a seed has its packages, as an archive that apt can read. */
#define CORDON_DEBIAN_POOL "/pool"
