/*
 * Every call that differs between host systems. Like system calls, these return -1 and set errno
 * when they fail. Every new descriptor is closed on exec.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#ifdef __linux__
/* For open(): a descriptor that only stands for a file, and needs no right to read it. */
#define CORDON_O_PATH O_PATH
/* Where a process finds its own descriptors by number. */
#define CORDON_FD_FOLDER "/proc/self/fd"
#endif

/* Files */

/* Follows no link in any component, and does not leave @dir. May fail with ENOSYS. */
int cordon_os_open_beneath(int dir, const char *path, int flags, mode_t mode);
/* A nameless, empty file. Once sealed, nobody can change it. */
int cordon_os_memory_file(void);
int cordon_os_seal(int fd);
/* Makes @to share all the blocks of @from, which few file systems can. */
int cordon_os_clone(int from, int to);
/* Copies inside the kernel, which declines pipes, sockets and most pairs of file systems. */
ssize_t cordon_os_copy_range(int from, off_t offset, size_t size, int to);
/* Swaps two names in one step. EINVAL: this file system cannot. */
int cordon_os_exchange(const char *one, const char *other);

/* Each waits until a power cut would lose nothing of: a file, its bytes, its whole file system. */
int cordon_os_sync(int fd);
int cordon_os_sync_data(int fd);
int cordon_os_sync_file_system(int fd);

/* Like flock(LOCK_EX | LOCK_NB), but another process can test for it without taking it. */
int cordon_os_lock(int fd);
bool cordon_os_is_locked(int fd);

/* Whether a process has the file that @fd reads open for writing; false if that is not known. */
bool cordon_os_is_being_written(int fd);

struct timespec cordon_os_atime(const struct stat *status);
struct timespec cordon_os_mtime(const struct stat *status);
struct timespec cordon_os_ctime(const struct stat *status);

/* A descriptor that never blocks, and has bytes to read after a change in a watched folder. */
int cordon_os_watcher(void);
/* Returns: the folder's number. A folder that was not yet watched gets the highest so far. */
int cordon_os_watch(int watcher, const char *folder);

/* Pipes and sockets. @flags is O_NONBLOCK or 0. */

int cordon_os_pipe(int ends[2], int flags);
int cordon_os_stream_socket(int family, int flags);
/* Has TCP probe the peer whenever it has been silent for so long. */
void cordon_os_keep_alive(int socket, int seconds);
int cordon_os_stream_pair(int ends[2]);
/* Local, connected sockets that keep the bounds of each message. */
int cordon_os_packet_socket(void);
int cordon_os_packet_pair(int ends[2]);
int cordon_os_accept(int listener);
/* recvmsg(), for a message that may bring descriptors. */
ssize_t cordon_os_receive(int socket, struct msghdr *message);
int cordon_os_peer_user(int socket, uid_t *user);
/* Names the socket @name in the open @folder, however long that folder's path is. */
int cordon_os_socket_address(int folder, const char *name, struct sockaddr_un *address);

/* A descriptor that is readable from the moment it is raised. */
int cordon_os_event(void);
void cordon_os_event_raise(int event);
/* It must have been raised. */
void cordon_os_event_lower(int event);

/* Processes */

/* Asks for @signal when the thread that started this process ends. */
int cordon_os_end_with_parent(int signal);
/* No core file, and no debugger of the same user, gets this process's memory. */
int cordon_os_hide_memory(void);
/* These two act on every descriptor from @first up. */
void cordon_os_close_from(int first);
int cordon_os_close_on_exec_from(int first);
/* The umask, read without setting it, which other threads would notice. 077 if it is not known. */
mode_t cordon_os_umask(void);
/* Keeps many threads from each reserving a heap of their own. */
void cordon_os_limit_heaps(int count);

/* Fills @bytes, of at most 256, with what is fit for a key. */
int cordon_os_random(void *bytes, size_t size);
/* Zeroes memory, even if nothing reads it afterwards. */
void cordon_os_wipe(void *bytes, size_t size);
/* free(), after zeroing the whole block. */
void cordon_os_free_wiped(void *block);

/* The running executable. Free it. */
char *cordon_os_self_path(void);
/* A line that is different after each boot, or NULL. Free it. */
char *cordon_os_boot_id(void);
/* The same for two processes that see the same network; 0 if that is not known. */
uint64_t cordon_os_network_id(void);

/* The host */

/* A line that stays the same through boots and a change of name, or NULL. Free it. */
char *cordon_os_machine_id(void);
/* 1 if @path is on a file system of this host's own; 0 if it is, or may be, a network's. */
int cordon_os_is_local(const char *path);

typedef struct {
    uint64_t memory; /* bytes */
    uint64_t cpus;   /* at least 1 */
} CordonAllowance;

/* What this process and its children may use: the host's, less any limit that they are under. */
CordonAllowance cordon_os_allowance(void);

/* Confinement. Use cordon_confine() of base/confine.h, which takes these steps in order. */

typedef enum {
    /* Memory, threads, clocks, and I/O on open descriptors, sendmsg() and recvmsg() included. */
    CORDON_CONFINE_WORKER,
    /* The same, plus making files, and running programs that stay in its process group. */
    CORDON_CONFINE_FILES,
    /* A worker, plus execve() and what QEMU needs to run a guest. */
    CORDON_CONFINE_VMM,
    /* A worker without sendmsg() and setsockopt(): it cannot hand cordon a descriptor, nor make one
     * linger when cordon closes it. */
    CORDON_CONFINE_PUMP,
} CordonConfineRole;

typedef struct {
    CordonConfineRole role;
    const char *const *read;    /* files or trees to read (and, unless a worker, to run); or NULL */
    const char *const *devices; /* device files to read, write and control; or NULL */
    const char *write;          /* a folder in which anything goes; or NULL */
    const char *outer_root;     /* set if a mount namespace already hides every other path */
} CordonConfinement;

bool cordon_os_has_seccomp(void);
/* The kernel's Landlock ABI version; 0 when it has none. */
int cordon_os_landlock_abi(void);

/* No program that is run afterwards gains a right by it. */
int cordon_os_forbid_new_privileges(void);
/* Needs Landlock. If one of the paths is what fails, @culprit is set to it. */
int cordon_os_restrict_paths(const CordonConfinement *confinement, const char **culprit);
int cordon_os_drop_capabilities(void);
int cordon_os_restrict_calls(CordonConfineRole role, bool opens_files);
