/*
 * Every call that differs between host systems. Like system calls, these return -1 and set errno
 * when they fail. Every new descriptor is closed on exec.
 *
 * x-linux.c and x-macos.c are for one system each. x-posix.c does without what only Linux has: it
 * is for macOS, and takes the place of x-linux.c under -Dportable=true, so that it can be tested.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
/* For open(): a descriptor that only stands for a file, and needs no right to read it. */
#define CORDON_O_PATH O_PATH
/* The same, and for a link it stands for the link itself. */
#define CORDON_O_LINK (O_PATH | O_NOFOLLOW)
/* For send(): fail rather than wait. */
#define CORDON_SEND_NOW MSG_DONTWAIT
#else
/* These do need the right to read. */
#define CORDON_O_PATH (O_EVTONLY | O_NONBLOCK | O_NOCTTY)
#define CORDON_O_LINK (CORDON_O_PATH | O_SYMLINK)
/* macOS waits for room in spite of MSG_DONTWAIT. The other flag is its kernel's MSG_NBIO. */
#define CORDON_SEND_NOW (MSG_DONTWAIT | 0x20000)

#define TEMP_FAILURE_RETRY(call) \
    __extension__({ \
        long result_; \
        do \
            result_ = (long)(call); \
        while (result_ == -1 && errno == EINTR); \
        result_; \
    })
extern char **environ;
#endif

/* Files */

/* Follows no link in any component, and does not leave @dir. */
int cordon_os_open_beneath(int dir, const char *path, int flags, mode_t mode);
/* readlink(), of what was opened with CORDON_O_LINK. */
ssize_t cordon_os_read_link(int link, char *target, size_t size);
/*
 * Makes the private file @path, and opens it for writing. It is empty, or else @cloned, and shares
 * all the blocks of @from.
 */
int cordon_os_create_copy(int from, const char *path, bool *cloned);
/* Copies some of @size bytes to where @to stands, inside the kernel if it can. */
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

/* Files that last no longer than their use */

/* Whether they are in memory. If not, they are made in the following folder. */
bool cordon_os_has_memory_files(void);
/* $TMPDIR, or /tmp if that is gone or closed, as after the shell that made it. Free it. */
char *cordon_os_temporary_folder(void);
/* A nameless, empty file. */
int cordon_os_memory_file(void);
/* A nameless file of @bytes, which nobody can change. */
int cordon_os_fixed_file(const void *bytes, size_t size);

/* Bytes that another program can open by a name, as often as it likes. */
typedef struct {
    char *path;
    int fd; /* for that program to inherit; or -1 */
} CordonOsNamedFile;

/* @number is what its descriptor will be in that program. */
int cordon_os_named_file(CordonOsNamedFile *file, const void *bytes, size_t size, int number);
/* Also takes one that is all zero. */
void cordon_os_named_file_clear(CordonOsNamedFile *file);

/* Pipes and sockets. @flags is O_NONBLOCK or 0. */

int cordon_os_pipe(int ends[2], int flags);
int cordon_os_stream_socket(int family, int flags);
/* Has TCP probe the peer whenever it has been silent for so long. */
void cordon_os_keep_alive(int socket, int seconds);
int cordon_os_stream_pair(int ends[2]);
/* The new socket blocks, whatever the listener does. */
int cordon_os_accept(int listener);
int cordon_os_peer_user(int socket, uid_t *user);
int cordon_os_peer_process(int socket, pid_t *pid);
/* For the socket @name in the open @folder, however long that folder's path is. */
int cordon_os_bind_at(int socket, int folder, const char *name);
int cordon_os_connect_at(int socket, int folder, const char *name);
/* Shuts down both directions. What has arrived here and is still unread may be lost. */
void cordon_os_hang_up(int socket);
/* Makes the peer's writes fail. Returns: false, having done nothing, where only closing can. */
bool cordon_os_refuse_input(int socket);
/* Whether the peer has gone. One that has only finished sending may count too. */
bool cordon_os_is_hung_up(int socket);
/*
 * poll(), as Linux has it: for any device, and with POLLHUP, asked for or not, when both directions
 * of a socket have ended. poll() itself only does for reading and writing pipes and sockets.
 */
int cordon_os_poll(struct pollfd *fds, nfds_t count, int timeout_ms);

/* Bytes with descriptors. @flags are those of send() and recv(). None raises SIGPIPE. */

enum {
    CORDON_OS_FDS_MAX = 16,
    CORDON_OS_PACKET_MAX = 128 * 1024,
};

typedef struct {
    int *fds;
    unsigned room, count; /* any more than there is room for are dropped */
    bool cut;             /* bytes or descriptors were dropped */
} CordonOsArrival;

ssize_t cordon_os_send(int socket, const void *bytes, size_t size, const int *fds, unsigned n_fds,
                       int flags);
ssize_t cordon_os_receive(int socket, void *bytes, size_t size, CordonOsArrival *arrival,
                          int flags);

/* Local, connected sockets that keep the bounds of each packet. Nothing else may read or write. */
int cordon_os_packet_socket(void);
int cordon_os_packet_pair(int ends[2]);
/* Sends all or nothing. Threads may share a socket. */
int cordon_os_packet_send(int socket, const void *bytes, size_t size, const int *fds,
                          unsigned n_fds, int flags);
ssize_t cordon_os_packet_receive(int socket, void *bytes, size_t size, CordonOsArrival *arrival,
                                 int flags);

/* A descriptor that is readable from the moment it is raised. */
int cordon_os_event(void);
void cordon_os_event_raise(int event);
/* It must have been raised. */
void cordon_os_event_lower(int event);

/* Processes */

/* fork(), for a child that may make the next call. */
pid_t cordon_os_fork(void);
/* Asks for @signal when the parent ends, or on Linux the thread of it that forked. */
int cordon_os_end_with_parent(int signal);
/* waitpid(), for such a child. */
pid_t cordon_os_reap(pid_t pid, int *status);
/* Says that this process and its children are all ended by whoever started it. */
void cordon_os_children_are_minded(void);
/* setsid(). A child that is minded stays in its group instead. */
int cordon_os_new_session(void);

/* No core file, and no debugger of the same user, gets this process's memory. */
int cordon_os_hide_memory(void);
/* These two act on every descriptor from @first up. */
void cordon_os_close_from(int first);
int cordon_os_close_on_exec_from(int first);
/* Raises the limit on descriptors to @count, or as near to it as the system lets. */
int cordon_os_allow_descriptors(rlim_t count);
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
/* Of another process of the user's; NULL if it is not known. Free them. */
char *cordon_os_process_name(pid_t pid);
char *cordon_os_process_path(pid_t pid);
char **cordon_os_process_words(pid_t pid);
/* Whether its descriptor @number is a terminal, or cannot be looked at. */
bool cordon_os_process_may_have_terminal(pid_t pid, int number);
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

/* Confinement. Use cordon_confine() of base/confine.h. */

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
    const char *temporary;      /* a second, for want of memory files; or NULL */
    const char *outer_root;     /* set if a mount namespace already hides every other path */
} CordonConfinement;

/* Whether a process can limit its own paths. If not, it needs a mount namespace. */
bool cordon_os_can_restrict_paths(void);

#ifdef __linux__
bool cordon_os_has_seccomp(void);
/* The kernel's Landlock ABI version; 0 when it has none. */
int cordon_os_landlock_abi(void);

/* The steps, in order. After the first, no program that is run gains a right by it. */
int cordon_os_forbid_new_privileges(void);
/* Needs Landlock. If one of the paths is what fails, @culprit is set to it. */
int cordon_os_restrict_paths(const CordonConfinement *confinement, const char **culprit);
int cordon_os_drop_capabilities(void);
int cordon_os_restrict_calls(CordonConfineRole role, bool opens_files);
#else
/* @parameters are names and values in turn. On failure @complaint is set; free it. */
int cordon_os_enter_seatbelt(const char *profile, const char *const *parameters, char **complaint);
#endif
