/* What turns any image into a working system: a user, /etc, /dev, limits, time and chance. */
#include "init.h"

#include "wire/sandbox.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/random.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)
#define USER CORDON_GUEST_USER
#define USER_ENTRY USER ":x:" NUMBER(CORDON_GUEST_UID) ":"

#define MAX_USER_PROCESSES 4096

static int random_device = -1;

static const struct {
    const char *path, *value;
} settings[] = {
    { "/proc/sys/kernel/modprobe", MODPROBE },
    /* Each command is a session, so a fork bomb in one leaves the others their share. */
    { "/proc/sys/kernel/sched_autogroup_enabled", "1" },
    /* With the journal's commit=1, a write is on the disk within two seconds. */
    { "/proc/sys/vm/dirty_expire_centisecs", "50" },
    { "/proc/sys/vm/dirty_writeback_centisecs", "50" },
    { "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0" },
    { "/proc/sys/net/ipv4/ping_group_range", "0 2147483647" },
    { "/proc/sys/fs/inotify/max_user_watches", "524288" },
    /* Periodic housekeeping would keep waking an idle guest, and touching pages that it shares. */
    { "/proc/sys/vm/stat_interval", "60" },
    { "/proc/sys/vm/compaction_proactiveness", "0" },
    /* The longest path from which a folder of the image or the project can be renamed. */
    { "/sys/module/overlay/parameters/redirect_max", "4095" },
    /* Free pages go back to the host in blocks of 128 KiB and up, rather than 2 MiB. */
    { "/sys/module/page_reporting/parameters/page_reporting_order", "5" },
};

static const struct {
    const char *path, *target;
} links[] = {
    { "/dev/fd", "/proc/self/fd" },           { "/dev/stdin", "/proc/self/fd/0" },
    { "/dev/stdout", "/proc/self/fd/1" },     { "/dev/stderr", "/proc/self/fd/2" },
    { "/etc/mtab", "/proc/self/mounts" },     { "/etc/hostname", "/proc/sys/kernel/hostname" },
    { "/usr/local/sbin/modprobe", MODPROBE }, { CORDON_SANDBOX_HELPER, MODPROBE },
};

/* Opening one of these loads its module, which is why the kernel has not made the node yet. */
static const struct {
    const char *path;
    unsigned minor;
    mode_t mode;
} misc_devices[] = {
    { "/dev/fuse", 229, 0666 },
    { "/dev/net/tun", 200, 0666 },
    { "/dev/loop-control", 237, 0600 },
};

const char *system_shell(void)
{
    return access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
}

static bool has_line(const char *text, const char *start)
{
    autofree char *inner = format("\n%s", start);

    return starts_with(text, start) || strstr(text, inner) != NULL;
}

/* The line goes first, and so wins, if the image has another use for its name or number. */
static void add_account_line(const char *path, const char *start, const char *rest)
{
    autofree char *old = read_text(path);

    if (has_line(old, start))
        return;

    bool clash = has_line(old, USER ":") || strstr(old, ":" NUMBER(CORDON_GUEST_UID) ":") != NULL;
    bool ended = old[0] == '\0' || old[strlen(old) - 1] == '\n';
    autofree char *new = clash ? format("%s%s\n%s", start, rest, old)
                               : format("%s%s%s%s\n", old, ended ? "" : "\n", start, rest);
    if (!write_text(path, O_TRUNC, new))
        die("cannot write %s", path);
}

static void add_user(void)
{
    autofree char *account =
        format("%d::%s:%s", CORDON_GUEST_GID, CORDON_GUEST_HOME, system_shell());
    autofree char *runtime = format("/run/user/%d", CORDON_GUEST_UID);
    static const char sudoers[] =
        "Defaults env_keep += \"SSL_CERT_FILE *_CA_BUNDLE *_CAINFO PIP_CERT DENO_CERT\"\n"
        "Defaults env_keep += \"NODE_EXTRA_CA_CERTS JAVA_TOOL_OPTIONS GRPC_DEFAULT_SSL_*\"\n"
        "Defaults !use_pty, !fqdn\n" USER " ALL=(ALL:ALL) NOPASSWD: ALL\n";

    add_account_line("/etc/passwd", "root:", "x:0:0::/root:/bin/sh");
    add_account_line("/etc/passwd", USER_ENTRY, account);
    add_account_line("/etc/group", "root:", "x:0:");
    add_account_line("/etc/group", USER ":x:" NUMBER(CORDON_GUEST_GID) ":", "");
    if (exists("/etc/shadow"))
        add_account_line("/etc/shadow", USER ":", "*:20000::::::");
    add_account_line("/etc/subuid", USER ":", "200000:65536");
    add_account_line("/etc/subgid", USER ":", "200000:65536");

    /* Written even for an image without sudo, in case it is installed later. */
    make_folders("/etc/sudoers.d", 0);
    write_file("/etc/sudoers.d/cordon", O_TRUNC, 0440, sudoers, strlen(sudoers));

    if (chown(CORDON_GUEST_HOME, CORDON_GUEST_UID, CORDON_GUEST_GID) < 0 ||
        !make_folders("/run/user", 0) || !make_folders(runtime, CORDON_GUEST_UID) ||
        chmod(runtime, 0700) < 0)
        die("cannot make the user's folders");
}

/* The project is a file system of its own, and pnpm would make a store at the top of that. */
static void place_pnpm_store(const char *home, uid_t owner)
{
    static const struct {
        const char *file, *key;
    } formats[] = { { "rc", "store-dir=" }, { "config.yaml", "storeDir: " } };
    autofree char *folder = format("%s/.config/pnpm", home);

    if (exists(folder) || !make_folders(folder, owner))
        return;
    for (size_t i = 0; i < LENGTH(formats); i++) {
        autofree char *path = format("%s/%s", folder, formats[i].file);
        autofree char *line = format("%s%s/.local/share/pnpm/store\n", formats[i].key, home);

        if (!write_text(path, O_EXCL, line) || chown(path, owner, owner) < 0)
            die("cannot write %s", path);
    }
}

static void replace_text(const char *path, const char *text)
{
    unlink(path);
    if (!write_text(path, O_TRUNC, text))
        die("cannot write %s", path);
}

static void make_files(void)
{
    static const char *const shared_folders[] = { "/tmp", "/var/tmp", "/run/lock" };

    for (size_t i = 0; i < LENGTH(shared_folders); i++) {
        make_folders(shared_folders[i], 0);
        chmod(shared_folders[i], 01777);
    }
    mkdir("/root", 0700);
    make_folders("/etc", 0);
    make_folders("/usr/local/sbin", 0);
    make_folders("/dev/net", 0);
    replace_text("/etc/resolv.conf", "nameserver 198.18.0.1\n");
    replace_text("/etc/hosts", "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n");

    for (size_t i = 0; i < LENGTH(links); i++) {
        if (!replace_link(links[i].path, links[i].target))
            die("cannot make %s", links[i].path);
    }
    for (size_t i = 0; i < LENGTH(misc_devices); i++) {
        mknod(misc_devices[i].path, S_IFCHR, makedev(10, misc_devices[i].minor));
        chmod(misc_devices[i].path, misc_devices[i].mode);
    }
}

/*
 * Process 1 is already immune to signals and to the OOM killer. It also has to be scheduled
 * while thousands of others want to be, and the user must not take every process there is.
 */
static void set_limits(void)
{
    struct rlimit processes;

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 65536, 1048576 });
    if (getrlimit(RLIMIT_NPROC, &processes) == 0 && processes.rlim_max > MAX_USER_PROCESSES)
        setrlimit(RLIMIT_NPROC, &(struct rlimit){ MAX_USER_PROCESSES, MAX_USER_PROCESSES });
    setpriority(PRIO_PROCESS, 0, -20);
}

void system_prepare(void)
{
    for (size_t i = 0; i < LENGTH(settings); i++)
        write_text(settings[i].path, O_TRUNC, settings[i].value);
    make_files();
    add_user();
    place_pnpm_store(CORDON_GUEST_HOME, CORDON_GUEST_UID);
    place_pnpm_store("/root", 0);
    set_limits();
    random_device = open("/dev/urandom", O_WRONLY | O_CLOEXEC);
}

void system_wake(const CordonWakeup *wakeup, const char *hostname)
{
    struct {
        int bits, size;
        uint8_t bytes[CORDON_SEED_SIZE];
    } entropy = { 8 * CORDON_SEED_SIZE, CORDON_SEED_SIZE, { 0 } }; /* a rand_pool_info */

    clock_set(wakeup);
    memcpy(entropy.bytes, wakeup->seed, sizeof entropy.bytes);
    if (ioctl(random_device, RNDADDENTROPY, &entropy) < 0 ||
        ioctl(random_device, RNDRESEEDCRNG) < 0)
        die("cannot reseed the random generator");
    if (hostname[0] != '\0' && sethostname(hostname, strnlen(hostname, HOST_NAME_MAX)) < 0)
        die("cannot set the host name");
}
