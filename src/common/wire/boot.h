/* What the host must prepare for cordon-init to boot. */
#pragma once

/*
 * The initramfs holds /init and, in /modules/, the drivers that data/bootstrap.sh picks. They may
 * be compressed, and are loaded in the order of their file names.
 */

/* For the kernel command line. %u is the number of disks from CORDON_DISK_IMAGE on. */
#define CORDON_BOOT_ARGUMENTS "cordon_layers=%u"

/* The channel is the guest's only virtio-serial port, and has this name. */
#define CORDON_CHANNEL_NAME "cordon"

/*
 * Each virtio-blk device has its number here, in decimal, as its serial, so the order of
 * probing does not matter. All but the scratch disk are read-only EROFS.
 */
typedef enum {
    CORDON_DISK_SCRATCH,     /* ext4, empty or left by an earlier boot */
    CORDON_DISK_MODULES,     /* as /lib/modules: RELEASE/{modules.dep,modules.alias,kernel/} */
    CORDON_DISK_CACHED_PACK, /* project/ and ro/N/; first read at SETUP */
    CORDON_DISK_RUN_PACK,    /* the same, laid over the cached pack */
    CORDON_DISK_IMAGE,       /* a root tree; then layers, bottom first, with root/ and project/ */
} CordonDiskSlot;

#define CORDON_MAX_LAYERS 16 /* the image included */

/* The ordinary user that init adds to every image. Files in packs should belong to it. */
#define CORDON_GUEST_UID 1000
#define CORDON_GUEST_GID 1000
#define CORDON_GUEST_USER "user"
#define CORDON_GUEST_HOME "/home/user"

/* A command's PATH, unless its request brings one. */
#define CORDON_GUEST_ROOT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define CORDON_GUEST_USER_PATH CORDON_GUEST_USER_PROGRAMS ":" CORDON_GUEST_ROOT_PATH
/* Where pip and uv, Cargo, Go, RubyGems and pnpm put what the user installs. */
#define CORDON_GUEST_USER_PROGRAMS \
    CORDON_GUEST_HOME "/.local/bin:" CORDON_GUEST_HOME "/.cargo/bin:" CORDON_GUEST_HOME \
                      "/go/bin:" CORDON_GUEST_HOME "/.gem/bin:" CORDON_GUEST_HOME \
                      "/.local/share/pnpm"

/*
 * With an agent's name, where that is installed: a prefix of its own, so that layers built without
 * the agent can be stacked above it.
 */
#define CORDON_GUEST_AGENT_PREFIX "/opt/cordon-"
