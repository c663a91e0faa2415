/*
 * cordon-init: process 1 of the guest.
 *
 * Its working directory never changes. It is a folder of the initramfs, out of sight once the
 * root has been switched, where the disks are mounted: that is what relative paths such as
 * SCRATCH mean in every file here. Absolute paths are the image's.
 */
#pragma once

#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "decode/mux.h"
#include "decode/packet.h"
#include "wire/boot.h"

#define SCRATCH "scratch"
#define ROOT_UPPER SCRATCH "/root"
/* Where overlayfs keeps the written files that have several names in the image. */
#define ROOT_INDEX ROOT_UPPER ".work/index"
#define PROJECT_UPPER SCRATCH "/project"
#define CACHED_PACK "cached"
#define RUN_PACK "run"
/* The overlays, free of whatever the guest mounts on or in them. */
#define ROOT_VIEW "root"
#define PROJECT_VIEW "project"

#define RUNTIME "/run/cordon"
#define MODPROBE RUNTIME "/modprobe"
#define CA_FILE RUNTIME "/ca.pem"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* The files, lowest first: each calls only those before it. */

/* channel.c */
extern CordonLoop *loop;
extern CordonMux *mux;
/* Makes the loop too. */
void channel_open(void);
/* Makes the mux, and tells the host that the guest is ready. */
void channel_announce(const CordonMuxEvents *events);
/* Tells the host why the guest cannot go on, with errno's text, and powers off. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* util.c */
void close_fd(int *fd);
void free_pointer(void *pointer);
#define autofd __attribute__((cleanup(close_fd)))
#define autofree __attribute__((cleanup(free_pointer)))
char *format(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool starts_with(const char *string, const char *prefix);
/* Whether @path is @folder or lies beneath it. */
bool is_within(const char *path, const char *folder);
bool exists(const char *path);
/* The next entry other than . and .., or NULL. */
const char *next_name(DIR *folder);
/* Steps through strings that lie end to end in @list, from NULL to NULL. */
char *next_string(const CordonBuffer *list, const char *previous);
/* Appends the file to @bytes. */
bool read_file(const char *path, CordonBuffer *bytes);
/* Returns the file's text, which is empty if it cannot be read. */
char *read_text(const char *path);
/* @flags is O_TRUNC or O_APPEND. */
bool write_file(const char *path, int flags, mode_t mode, const void *bytes, size_t count);
bool write_text(const char *path, int flags, const char *text);
bool replace_link(const char *path, const char *target);
/* Makes @path and its parents. New ones belong to @owner, and anyone may pass through all. */
bool make_folders(const char *path, uid_t owner);
void must_mount(const char *source, const char *target, const char *type, unsigned long flags,
                const char *options);

/* libc.c */
/* What follows the last slash. */
const char *last_name(const char *path);
/* glob(), with the shell's braces, which must pair up. Free it with globfree(). */
glob_t find_paths(const char *pattern, int flags);
/* execvp(), which gives a script with no #! line to the shell. */
void run_program(const char *program, const char *const *argv);

/* modules.c */
void modules_load_boot(void);
int modprobe_main(char **argv);

/* disks.c */
void disks_switch_root(void);
void disks_keep_reserve(void);
/* Mounts the project and the read-only folders. */
void disks_mount_packs(const CordonSetup *setup);
/* Runs the kernel code that doing so needs, so that an emulator has it translated. */
void disks_rehearse(void);
/* NULL when there is none. */
const char *project_path(void);
bool project_is_clean(void);

/* clock.c */
/* Sets the time, and from then on keeps it. */
void clock_set(const CordonWakeup *wakeup);

/* system.c */
void system_prepare(void);
void system_wake(const CordonWakeup *wakeup, const char *hostname);
const char *system_shell(void);

/* locale.c */
void locale_prepare(void);
void locale_install(const CordonSetup *setup);
/* @chosen are the variables that the command is about to get. */
void locale_set_variables(const char *const *chosen);

/* installs.c */
void installs_prepare(void);
void installs_set_variables(void);
/* Notes the PATH, for a login shell to restore. */
void installs_remember_path(void);

/* sha1.c */
#define SHA1_SIZE 20
void sha1(const uint8_t *bytes, size_t count, uint8_t digest[SHA1_SIZE]);

/* java.c */
/* Finds the image's stores, and takes any workspace's CA out of them. */
void java_clear_stores(void);
/* @certificate is in DER. @by_option also names a store in JAVA_TOOL_OPTIONS. */
void java_trust(const CordonBuffer *certificate, bool by_option);
void java_set_variables(void);

/* python.c */
void python_prepare(void);

/* trust.c */
void trust_prepare(void);
void trust_install(const char *ca, bool java);
/* Does what no program needs before its first connection, and so no other run should wait for. */
void trust_complete(void);
/* Takes the workspace's CA out of the stores again, before the root is saved as a layer. */
void trust_remove(void);
/* Adds the CA to the variables as they stand, in a process that is about to become a command. */
void trust_set_variables(void);

/* git.c */
void git_prepare(void);
void git_install(void);

/* resolver.c */
#define STAND_IN_NETWORK 0xc6120000u /* 198.18.0.0/15, reserved for benchmarks */
#define STAND_IN_MASK 0xfffe0000u
#define INIT_ADDRESS (STAND_IN_NETWORK + 1)
#define FIRST_STAND_IN (STAND_IN_NETWORK + 0x10000)
void resolver_start(void);
/* The name that @address, in host order, stands for, or NULL. */
const char *resolver_name_of(uint32_t address);

/* network.c */
void network_start(void);
void network_forward(uint16_t port);
void network_dial(uint32_t stream, uint16_t port);

/* account.c */
typedef struct {
    const char *name, *home;
    uid_t uid;
    gid_t gid;
    bool with_groups; /* those that list it in /etc/group */
} Account;
extern const Account account_root, account_user;
/* @name may be a number. For a process that is about to exec: nothing is freed. */
bool account_find(const char *name, Account *account);
bool account_become(const Account *account);

/* spawn.c */
/* Takes nothing. Returns -1 with errno set if there can be no new process. */
pid_t spawn(const CordonExecRequest *request, const int stdio[3]);
/* Returns once they are gone. The main thread has to pass a function that reaps them. */
void kill_everything(void (*reap)(void));

/* kept.c: the terminal session that outlives its client */
/* Its process, or 0. */
pid_t kept_process(void);
int kept_terminal(void);
/* Takes @terminal. */
void kept_begin(pid_t pid, int terminal);
/* Sends @stream what was written while nobody was attached. */
void kept_attach(uint32_t stream);
void kept_detach(void);
void kept_end(void);

/* sandbox.c */
int sandbox_main(void);

/* exec.c */
void exec_start(void);
/* @stream is the first of the three. */
void exec_open(uint32_t stream);
/* The streams are gone with the host that had them; the commands run on. */
void exec_disown_all(void);

/* workers.c, which runs the services of tree.h */
void workers_start(void);
void workers_open(CordonService service, uint32_t stream);
