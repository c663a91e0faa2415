/*
 * The file systems. The root is an overlay of the image and its layers; the project is one of
 * the two packs over the layers' project folders. Both write to the scratch disk.
 */
#include "init.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define STAGING "/disks"
/* Room that is freed at the next boot, so that a guest can be recovered from a full disk. */
#define RESERVE SCRATCH "/reserve"
#define RESERVE_SIZE (8UL * 1024 * 1024)

/* The layers' project folders as a tail for lowerdir=, top first. */
static char *prepared_folders;
static char *project;

static const struct {
    const char *type, *target;
    unsigned long flags;
    const char *options;
} kernel_mounts[] = {
    { "proc", "/proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL },
    { "sysfs", "/sys", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL },
    { "cgroup2", "/sys/fs/cgroup", MS_NOSUID | MS_NODEV | MS_NOEXEC, "nsdelegate" },
    { "devtmpfs", "/dev", MS_NOSUID, NULL },
    { "devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666" },
    { "tmpfs", "/dev/shm", MS_NOSUID | MS_NODEV, "mode=1777" },
    { "mqueue", "/dev/mqueue", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL },
    { "tmpfs", "/run", MS_NOSUID | MS_NODEV, "mode=755" },
};

/* Containers keep overlays here, and an overlay cannot be the upper layer of another. */
static const struct {
    const char *path;
    uid_t owner;
} container_storage[] = {
    { "/var/lib/containers", 0 },
    { "/var/lib/containerd", 0 },
    { "/var/lib/docker", 0 },
    { CORDON_GUEST_HOME "/.local/share/containers", CORDON_GUEST_UID },
};

/* Gives each disk a node named "diskSLOT", which the guest's own /dev has no say over. */
static void find_disks(void)
{
    glob_t disks;

    if (glob("/sys/block/vd*", 0, NULL, &disks) != 0)
        die("the guest has no disks");
    for (size_t i = 0; i < disks.gl_pathc; i++) {
        autofree char *serial_path = format("%s/serial", disks.gl_pathv[i]);
        autofree char *serial = read_text(serial_path);
        autofree char *device = format("/dev/%s", last_name(disks.gl_pathv[i]));
        autofree char *node = format("disk%s", serial);
        autofree char *throttle = format("%s/queue/wbt_lat_usec", disks.gl_pathv[i]);
        struct stat info;

        if (stat(device, &info) < 0 || mknod(node, S_IFBLK | 0600, info.st_rdev) < 0)
            die("cannot identify %s", device);
        /* The host schedules the real disk. */
        write_text(throttle, O_TRUNC, "0");
    }
    globfree(&disks);
}

static void mount_read_only(unsigned slot, const char *target)
{
    autofree char *node = format("disk%u", slot);

    must_mount(node, target, "erofs", MS_RDONLY, NULL);
}

static void mount_overlay(const char *target, const char *lower, const char *upper,
                          const char *more)
{
    autofree char *options =
        format("lowerdir=%s,upperdir=%s,workdir=%s.work,xino=on,redirect_dir=on,%s", lower, upper,
               upper, more);

    must_mount("overlay", target, "overlay", MS_RELATIME, options);
}

static void mount_scratch(void)
{
    autofree char *node = format("disk%u", CORDON_DISK_SCRATCH);

    /*
     * Committing every second bounds what a crash loses; discard gives the host its space back.
     * The rest keeps ext4 from starting on background work that every resumed guest would repeat.
     */
    must_mount(node, SCRATCH, "ext4", MS_NOATIME,
               "commit=1,discard,noinit_itable,no_prefetch_block_bitmaps");
    unlink(RESERVE);
    if (!make_folders(ROOT_UPPER, 0) || !make_folders(ROOT_UPPER ".work", 0) ||
        !make_folders(PROJECT_UPPER, CORDON_GUEST_UID) || !make_folders(PROJECT_UPPER ".work", 0))
        die("cannot write to the scratch disk");
}

static void push_if_present(char **list, const char *layer, const char *folder)
{
    autofree char *path = format("%s/%s", layer, folder);
    char *longer = exists(path) ? format(":%s%s", path, *list) : NULL;

    if (longer != NULL) {
        free(*list);
        *list = longer;
    }
}

static void mount_root(void)
{
    const char *count = getenv("cordon_layers");
    unsigned long n_layers = count != NULL ? strtoul(count, NULL, 10) : 1;
    autofree char *roots = format(":image");

    prepared_folders = format("%s", "");
    mount_read_only(CORDON_DISK_IMAGE, "image");
    for (unsigned i = 1; i < n_layers; i++) {
        autofree char *layer = format("layer%u", i);

        mount_read_only(CORDON_DISK_IMAGE + i, layer);
        push_if_present(&roots, layer, "root");
        push_if_present(&prepared_folders, layer, "project");
    }
    /* The index keeps a file's names together when one of them is written to. */
    mount_overlay(ROOT_VIEW, roots + 1, ROOT_UPPER, "index=on");
}

static void bind_container_storage(void)
{
    for (size_t i = 0; i < LENGTH(container_storage); i++) {
        autofree char *source = format(SCRATCH "/containers%zu", i);
        const char *target = container_storage[i].path;
        uid_t owner = container_storage[i].owner;

        if (make_folders(source, owner) && make_folders(target, owner))
            must_mount(source, target, NULL, MS_BIND, NULL);
    }
}

void disks_switch_root(void)
{
    if (!make_folders(STAGING, 0) || chdir(STAGING) < 0 || rename("/init", "init") < 0)
        die("cannot arrange the initramfs");
    find_disks();
    mount_scratch();
    mount_root();
    /* Made now, since the template has time to spare. */
    mkdir(CACHED_PACK, 0755);
    mkdir(RUN_PACK, 0755);
    mkdir(PROJECT_VIEW, 0755);

    autofd int staging = open(".", O_RDONLY | O_CLOEXEC);
    if (chdir(ROOT_VIEW) < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0 ||
        fchdir(staging) < 0)
        die("cannot switch to the image");
    must_mount("/", ROOT_VIEW, NULL, MS_BIND, NULL);

    /* From here on the image's symlinks lead where they would for anyone else. */
    for (size_t i = 0; i < LENGTH(kernel_mounts); i++)
        must_mount(kernel_mounts[i].type, kernel_mounts[i].target, kernel_mounts[i].type,
                   kernel_mounts[i].flags, kernel_mounts[i].options);
    mount_read_only(CORDON_DISK_MODULES, "/lib/modules");
    make_folders("/home", 0);
    bind_container_storage();
    if (!make_folders(RUNTIME, 0) || !write_text(MODPROBE, O_TRUNC, ""))
        die("cannot write to " RUNTIME);
    must_mount("init", MODPROBE, NULL, MS_BIND, NULL);
    /* Container engines expect it. */
    must_mount("none", "/", NULL, MS_REC | MS_SHARED, NULL);
}

void disks_keep_reserve(void)
{
    autofd int fd = open(RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct statvfs disk;

    if (fstatvfs(fd, &disk) == 0 && disk.f_bavail * disk.f_frsize > 2 * RESERVE_SIZE)
        fallocate(fd, 0, 0, RESERVE_SIZE);
}

static void make_mount_point(const char *path)
{
    if (!make_folders(path, CORDON_GUEST_UID))
        die("cannot make the folder %s", path);
}

static void mount_project(void)
{
    autofree char *lower = format(RUN_PACK "/project:" CACHED_PACK "/project%s", prepared_folders);

    /* Collection reads the upper folder, where an index would show a change under one name only. */
    mount_overlay(PROJECT_VIEW, lower, PROJECT_UPPER, "index=off");
    make_mount_point(project);
    must_mount(PROJECT_VIEW, project, NULL, MS_BIND, NULL);
}

/* Mounts the read-only folders that are inside the project, or those that are not. */
static void mount_read_only_folders(const char *const *paths, bool inside)
{
    for (size_t i = 0; paths[i] != NULL; i++) {
        autofree char *options =
            format("lowerdir=" RUN_PACK "/ro/%zu:" CACHED_PACK "/ro/%zu,xino=on", i, i);

        if (is_within(paths[i], project) != inside)
            continue;
        make_mount_point(paths[i]);
        must_mount("overlay", paths[i], "overlay", MS_RDONLY, options);
    }
}

void disks_mount_packs(const CordonSetup *setup)
{
    if (setup->project[0] == '\0')
        return;
    project = format("%s", setup->project);
    mount_read_only(CORDON_DISK_CACHED_PACK, CACHED_PACK);
    mount_read_only(CORDON_DISK_RUN_PACK, RUN_PACK);
    git_install();
    mount_read_only_folders(setup->read_only, false);
    mount_project();
    mount_read_only_folders(setup->read_only, true);
}

void disks_rehearse(void)
{
    static const char *const files[] = { "/tmp/rehearsal/file", RUNTIME "/rehearsal" };
    autofree char *pack = format("disk%u", CORDON_DISK_RUN_PACK);

    /* The slot is still empty, so this gets as far as reading it, and fails. */
    mount(pack, RUN_PACK, "erofs", MS_RDONLY, NULL);
    mount_read_only(CORDON_DISK_MODULES, CACHED_PACK);
    make_folders(SCRATCH "/rehearsal", 0);
    make_folders(SCRATCH "/rehearsal.work", 0);
    mount_overlay(PROJECT_VIEW, CACHED_PACK ":image", SCRATCH "/rehearsal", "index=off");
    make_mount_point("/tmp/rehearsal");
    must_mount(PROJECT_VIEW, "/tmp/rehearsal", NULL, MS_BIND, NULL);
    for (size_t i = 0; i < LENGTH(files); i++) {
        write_text(files[i], O_APPEND, "\n");
        unlink(files[i]);
    }
    free(read_text("/tmp/rehearsal/etc/login.defs"));
    if (umount("/tmp/rehearsal") < 0 || rmdir("/tmp/rehearsal") < 0 || umount(PROJECT_VIEW) < 0 ||
        umount(CACHED_PACK) < 0)
        die("cannot clear the rehearsal away");
}

const char *project_path(void)
{
    return project;
}

bool project_is_clean(void)
{
    DIR *upper = opendir(PROJECT_UPPER);

    if (upper == NULL)
        return false;

    bool clean = next_name(upper) == NULL;
    closedir(upper);
    return clean;
}
